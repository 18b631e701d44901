// Reads and checks the values of flags. For a flag that was left out, each function returns undefined.

import { SortieError } from '../core/errors.js';
import { closest } from '../spec/suggest.js';
import { parseDuration } from '../spec/units.js';
import { RUN_STATES } from '../state/run-states.js';
import type { RunState } from '../state/types.js';
import { usageError } from './errors.js';

export const HIGHEST_PORT = 65_535;

export function wholeNumber(flag: string, text: string | undefined, minimum = 0): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,15}$/.test(text) && Number(text) >= minimum) return Number(text);
  throw usageError(
    `${flag}: ${JSON.stringify(text)} is not a whole number from ${minimum} up.`,
    `Write it like ${flag} 3.`,
  );
}

/** Returns the text as it is, since the library takes durations as text. */
export function checkedDuration(flag: string, text: string | undefined): string | undefined {
  parseFlag(flag, text, parseDuration);
  return text;
}

export function parseStates(texts: string[] | undefined): RunState[] | undefined {
  return texts
    ?.flatMap((text) => text.split(','))
    .map((word) => {
      const normalized = word.trim().toLowerCase().replace(/[ -]/g, '_');
      const state = RUN_STATES.find((each) => each === normalized);
      if (state) return state;
      const near = closest(word, RUN_STATES);
      throw usageError(
        `--state: ${JSON.stringify(word)} is not a state.`,
        near ? `Did you mean ${near}?` : `The states are ${RUN_STATES.join(', ')}.`,
      );
    });
}

/** Calls `parse`, and puts the flag's name in front of its error. */
export function parseFlag<T>(flag: string, text: string | undefined, parse: (text: string) => T): T | undefined {
  if (text === undefined) return undefined;
  try {
    return parse(text);
  } catch (error) {
    throw error instanceof SortieError ? usageError(`${flag}: ${error.message}`, error.hint ?? '') : error;
  }
}

/** Refuses flags that exclude each other. `values` maps each flag, as the user types it, to its value. */
export function allowAtMostOne(values: Record<string, unknown>): void {
  const given = Object.keys(values).filter((name) => values[name] !== undefined);
  if (given.length > 1) throw usageError(`${given.join(' and ')} do not go together.`, 'Keep one of them.');
}
