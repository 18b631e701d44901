// Reads the values of flags. Each takes a flag that was left out, too.
import { SortieError } from '../errors.js';
import { parseDuration } from '../spec/units.js';

export const usage = (message: string, hint: string): SortieError => new SortieError('usage', message, { hint });

export function wholeNumber(flag: string, text: string | undefined, least = 0): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
  throw usage(`${flag}: ${JSON.stringify(text)} is not a whole number from ${least} up.`, `Write it like ${flag} 3.`);
}

export function duration(flag: string, text: string | undefined): string | undefined {
  parsed(flag, text, parseDuration);
  return text;
}

/** The parser's errors come to name the flag. */
export function parsed<T>(flag: string, text: string | undefined, parse: (text: string) => T): T | undefined {
  try {
    return text === undefined ? undefined : parse(text);
  } catch (error) {
    throw error instanceof SortieError ? usage(`${flag}: ${error.message}`, error.hint ?? '') : error;
  }
}

/** `given` maps what the user would type to its value. */
export function atMostOne(given: Record<string, unknown>): void {
  const present = Object.keys(given).filter((name) => given[name] !== undefined);
  if (present.length > 1) throw usage(`${present.join(' and ')} do not go together.`, 'Keep one of them.');
}
