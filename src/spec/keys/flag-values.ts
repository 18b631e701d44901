// Notations that the values of several flags share.
import { SortieError } from '../../core/errors.js';
import { quoted } from '../validation/source-location.js';

export const flagError = (message: string, hint: string): SortieError => new SortieError('usage', message, { hint });

/** `--flag a,b --flag c` gives a, b and c. */
export const commaSeparated = (texts: string[]): string[] => texts.flatMap((each) => each.split(','));

/** `--flag a=1 --flag b=2` as a map. `form` is how errors show the notation, such as `NAME=VALUE`. */
export function pairs(texts: string[], flag: string, form: string): Record<string, string> {
  return Object.fromEntries(texts.map((text) => splitPair(text, flag, form)));
}

export function splitPair(text: string, flag: string, form: string, hint = `Write ${flag} ${form}.`): [string, string] {
  const equals = text.indexOf('=');
  if (equals > 0) return [text.slice(0, equals), text.slice(equals + 1)];
  throw flagError(`${flag}: Expected ${form}, not ${quoted(text)}.`, hint);
}
