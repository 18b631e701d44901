// The functions of an axis that take numbers.

import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';

/** Enough that two of 100,000 drawn values are seldom equal, and few enough to read in a table. */
const DRAWN_DIGITS = 8;

/** A number exactly as typed: `digits` divided by 10 to the power of `places`. */
interface Decimal {
  digits: bigint;
  places: number;
  isWhole: boolean;
}

/** `range(stop)` or `range(start, stop[, step])`. It counts in decimal, so 0.1 steps give 0.3 and never reach `stop`. */
export function parseRange(inside: string, where: SourceLocation) {
  const shown = quoted(`range(${inside})`);
  const usage = 'Write range(START,STOP) or range(START,STOP,STEP). STOP is left out.';
  const given = readArguments(shown, inside, ['start', 'stop', 'step'], where, usage);
  const onlyStop = given.length === 1 && !inside.includes('=');
  const [first = '0', last, stride = '1'] = onlyStop ? [undefined, ...given] : given;
  if (last === undefined) throw where.error(`${shown} has no end.`, usage);

  const numbers = [first, last, stride].map(parseDecimal);
  const places = Math.max(0, ...numbers.map((number) => number.places));
  const [start = 0n, stop = 0n, step = 0n] = numbers.map((each) => each.digits * 10n ** BigInt(places - each.places));
  if (step === 0n) throw where.error(`${shown} has a step of 0.`, usage);
  const [distance, pace] = step > 0n ? [stop - start, step] : [start - stop, -step];
  if (distance <= 0n) {
    throw where.error(`${shown} is empty, so the sweep has no tasks.`, `${usage} To count down, give a negative STEP.`);
  }
  const count = Number((distance + pace - 1n) / pace);
  if (count > Number.MAX_SAFE_INTEGER) throw where.error(`${shown} has too many values to count.`, usage, 'too_large');

  const isWhole = numbers.every((number) => number.isWhole);
  const valueAt = (index: number) => {
    const digits = start + step * BigInt(index);
    return isWhole ? String(digits) : floatText(Number(`${digits}e-${places}`));
  };
  return { count, valueAt };
}

/** `uniform(low, high)`, which Hydra calls `interval`, or `loguniform(low, high)`. */
export function parseInterval(name: string, inside: string, where: SourceLocation) {
  const shown = quoted(`${name}(${inside})`);
  const isLog = name === 'loguniform';
  const usage = `Write ${name}(LOW,HIGH), such as ${name}(${isLog ? '1e-4,1e-1' : '0,0.5'}).`;
  const names = name === 'interval' ? ['start', 'end'] : ['low', 'high'];
  const [low = NaN, high = NaN] = readArguments(shown, inside, names, where, usage).map((text) => Number(text));
  if (!(low < high)) throw where.error(`${shown} needs two numbers, the lower one first.`, usage);
  if (isLog && low <= 0) throw where.error(`${shown} needs numbers above 0: the values, not their exponents.`, usage);

  // A narrow interval far from 0 needs more digits.
  const sharedDigits = Math.max(0, Math.floor(Math.log10(Math.max(-low, high) / (high - low))));
  const digits = Math.min(17, DRAWN_DIGITS + sharedDigits);
  const between = (from: number, to: number, fraction: number) => from * (1 - fraction) + to * fraction;
  const valueAt = (fraction: number) => {
    const exact = isLog ? Math.exp(between(Math.log(low), Math.log(high), fraction)) : between(low, high, fraction);
    return floatText(Math.min(high, Math.max(low, Number(exact.toPrecision(digits)))));
  };
  return { valueAt };
}

/** With a point, as Hydra writes it, so that a program does not get an integer for some tasks. */
const floatText = (value: number): string => String(value).replace(/^-?\d+$/, '$&.0');

const NUMBER = /^([-+]?)(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?(?:e([-+]?\d{1,2}))?$/i;

function parseDecimal(text: string): Decimal {
  const [, sign, whole, fraction, exponent] = NUMBER.exec(text) ?? [];
  return {
    digits: BigInt(`${sign}${whole}${fraction ?? ''}`),
    places: (fraction?.length ?? 0) - Number(exponent ?? 0),
    isWhole: fraction === undefined && exponent === undefined,
  };
}

/** Numbers, by position or by name as in `range(0,stop=5)`. They come back in the order of `names`. */
function readArguments(shown: string, inside: string, names: string[], where: SourceLocation, usage: string) {
  const given: (string | undefined)[] = [];
  for (const [position, argument] of inside.split(',').entries()) {
    const [name, typed] = argument.includes('=') ? argument.split(/=(.*)/s) : [undefined, argument];
    const index = name === undefined ? position : names.indexOf(name.trim());
    if (index < 0 || index >= names.length || given[index]) {
      throw where.error(`${shown} cannot take ${quoted(argument.trim())}.`, usage);
    }
    const number = (typed ?? '').trim().replace(/(?<=\d)_(?=\d)/g, '');
    if (!NUMBER.test(number)) {
      const hint = `${usage} If the job should get this text, write it as a list: choice(${shown}).`;
      throw where.error(`${quoted(number)} in ${shown} is not a number.`, hint);
    }
    given[index] = number;
  }
  return given;
}
