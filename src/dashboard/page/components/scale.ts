export interface Scale {
  ticks: number[];
  /** The value's position on the axis, from 0 to 1. */
  place(value: number): number;
}

/** Runs from a round number to a round number, in about four steps. */
function linearScale(low: number, high: number): Scale {
  if (low === high) return linearScale(low - (Math.abs(low) / 2 || 0), high + (Math.abs(high) / 2 || 1));
  // Multiples of a smaller step would not be exact.
  const rough = Math.max((high - low) / 4, Math.abs(high) * 1e-14);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step),
    place: (value) => (value / step - first) / (last - first),
  };
}

/** Logarithmic if the values span powers of ten and most are small, as learning rates are. Otherwise linear. */
export function scaleFor(values: readonly number[]): Scale {
  const sorted = values.toSorted((a, b) => a - b);
  const low = sorted[0] ?? 0;
  const median = sorted[Math.floor((sorted.length - 1) / 2)] ?? 0;
  const high = sorted.at(-1) ?? 0;
  const isLogarithmic = low > 0 && high / low >= 50 && median <= high / 4;
  return isLogarithmic ? logarithmicScale(low, high) : linearScale(low, high);
}

function logarithmicScale(low: number, high: number): Scale {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const step = Math.ceil((last - first) / 6);
  return {
    ticks: Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, at) => Number(`1e${first + at * step}`)),
    place: (value) => (Math.log10(value) - first) / (last - first),
  };
}
