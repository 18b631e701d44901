const FEWEST_DIGITS = 6;
/** With this many, no two numbers are the same. */
const MOST_DIGITS = 17;

/** Rounds to the fewest significant digits at which those of `numbers` that differ still look different. */
export function rounderFor(numbers: readonly number[]): (value: number) => number {
  const distinct = [...new Set(numbers)];
  const keepsApart = (digits: number) => new Set(distinct.map((each) => round(each, digits))).size === distinct.length;
  let digits = FEWEST_DIGITS;
  while (digits < MOST_DIGITS && !keepsApart(digits)) digits++;
  return (value) => round(value, digits);
}

/** No digit before the point is rounded away. */
function round(value: number, digits: number): number {
  if (Number.isInteger(value)) return value;
  return Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
}
