export interface Scale {
  ticks: number[];
  /** From 0 to 1. */
  place(value: number): number;
}

/** From a round number to a round number, in about four steps. */
export function linearScale(low: number, high: number): Scale {
  if (low === high) return linearScale(low - (Math.abs(low) / 2 || 0), high + (Math.abs(high) / 2 || 1));
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step),
    place: (value) => (value / step - first) / (last - first),
  };
}

/** Logarithmic where the values crowd at the low end of powers of ten, as learning rates do. */
export function scaleFor(values: readonly number[]): Scale {
  const sorted = values.toSorted((a, b) => a - b);
  const [low = 0, middle = 0, high = 0] = [sorted[0], sorted[(sorted.length - 1) >> 1], sorted.at(-1)];
  if (low <= 0 || high / low < 50 || middle > high / 4) return linearScale(low, high);
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const step = Math.ceil((last - first) / 6);
  return {
    ticks: Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, at) => Number(`1e${first + at * step}`)),
    place: (value) => (Math.log10(value) - first) / (last - first),
  };
}
