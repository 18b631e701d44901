// An axis of a grid: a list of values, a range, or an interval to draw from.

import { didYouMean } from '../suggest.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';
import { checkTaskCount } from '../validation/task-count.js';
import { parseInterval, parseRange } from './numbers.js';
import type { Call } from './split-values.js';
import { asCall, splitItems, valueOfItem } from './split-values.js';

/** A range can be far longer than a sweep may be, so values are made only when they are asked for. */
export interface Choices {
  count: number;
  valueAt(index: number): string;
}

interface Interval {
  /** `fraction` is from 0 up to 1. */
  valueAt(fraction: number): string;
}

export type Axis = Choices | Interval;

export const isChoices = (axis: Axis): axis is Choices => 'count' in axis;

const FUNCTIONS = ['range', 'choice', 'uniform', 'loguniform', 'interval'];
const FUNCTIONS_HINT = 'The functions are range, choice, uniform and loguniform.';

const choicesOf = (values: readonly string[]): Choices => ({
  count: values.length,
  valueAt: (index) => values[index] as string,
});

/** The text after `--sweep NAME=`, as a job file would have it. */
export function axisFromFlag(text: string, where: SourceLocation): string | string[] {
  return asCall(text) ? text : valuesOf(text, where);
}

/** Whether a job file's single value needs a look from `readAxis`. Any other is a list of that one value. */
export const mayBeNotation = (text: string): boolean => text.includes(',') || asCall(text) !== undefined;

/** A list holds its values exactly as they are. A single text may be a function. */
export function readAxis(given: string | readonly string[], where: SourceLocation, note: (text: string) => void): Axis {
  if (typeof given !== 'string') {
    refuseSplitCall(given, where);
    const call = given.find((value) => FUNCTIONS.includes(asCall(value)?.name ?? ''));
    if (call) note(where.describe(`${quoted(call)} is passed on as text, because it is in a list or in quotes.`));
    return choicesOf(given);
  }
  const call = asCall(given);
  if (call) {
    const axis = evaluate(call, where);
    if (axis) return axis;
    const hint = didYouMean(call.name, FUNCTIONS) ?? FUNCTIONS_HINT;
    note(where.describe(`${quoted(given)} is passed on as one value, because sortie has no ${call.name}. ${hint}`));
    return choicesOf([given]);
  }
  // YAML has lists of its own, so text such as `hello, world` is one value. A row of lists cannot be meant as one.
  const isRowOfLists = /^[[{]/.test(given) && /[\]}]$/.test(given) && /[\]}] *, *[[{]/.test(given);
  if (isRowOfLists) return choicesOf(valuesOf(given, where));
  if (!/^[[{(]/.test(given) && given.split(',').every((word) => /^ ?\S+$/.test(word))) {
    const hint = 'For several values, write a list: [a, b]. For this one value and no note, write ["a,b"].';
    note(where.describe(`${quoted(given)} is one value. ${hint}`));
  }
  return choicesOf([given]);
}

/** Undefined for a function that sortie does not have. */
function evaluate({ name, inside }: Call, where: SourceLocation): Axis | undefined {
  if (name === 'choice') {
    if (!inside.trim()) throw where.error('choice() is empty, so the sweep has no tasks.', 'Give it values.');
    return choicesOf(valuesOf(inside.trim(), where, { canNest: false }));
  }
  if (name === 'range') return parseRange(inside, where);
  if (name === 'uniform' || name === 'interval' || name === 'loguniform') return parseInterval(name, inside, where);
  // Hydra's own way to write loguniform.
  const [, tagged] = (name === 'tag' && /^ *log *, *interval\((.*)\) *$/.exec(inside)) || [];
  return tagged === undefined ? undefined : parseInterval('loguniform', tagged, where);
}

/** The values between commas. A range among them stands for all of its values. */
function valuesOf(text: string, where: SourceLocation, { canNest = true } = {}): string[] {
  const values: string[] = [];
  for (const item of splitItems(text, where)) {
    const call = asCall(item);
    if (call?.name === 'choice' && !canNest) throw where.error('A choice cannot hold a choice.', 'Write one choice.');
    const axis = call && evaluate(call, where);
    if (!axis) {
      values.push(valueOfItem(item));
    } else if (isChoices(axis)) {
      checkTaskCount(values.length + axis.count, where);
      for (let index = 0; index < axis.count; index++) values.push(axis.valueAt(index));
    } else {
      const hint = `Give it an axis of its own. If the job should get this text, put it in quotes: "${item}".`;
      throw where.error(`${quoted(item)} cannot be one of several values.`, hint);
    }
  }
  return values;
}

/** Inside [ ] and { }, YAML splits `range(0,3)` at its comma. This finds the first half. */
export function refuseSplitCall(values: readonly string[], where: SourceLocation): void {
  const half = values.find((value, index) => {
    const [, name] = /^(\w*)\([^()]+$/.exec(value) ?? [];
    if (name === undefined) return false;
    return FUNCTIONS.includes(name) || values.slice(index + 1, index + 9).some((later) => /^[^()]+\)$/.test(later));
  });
  if (half === undefined) return;
  throw where.error(
    `The ( in ${quoted(half)} is not closed.`,
    'Inside [ ] and { }, YAML splits at every comma. Put the whole text in quotes, as in seed: "range(0,3)".',
  );
}
