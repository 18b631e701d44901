import { SortieError } from '../../core/errors.js';
import { readTextFile } from './text-file.js';

// This reader is hand-written because the dotenv package skips lines that it cannot read, so a job would silently lack
// a variable. Here each such line is an error. No error shows a value, which may be a secret.
const ASSIGNMENT = /[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=([ \t]*)/y;
const QUOTED = /(?:"((?:[^"\\]|\\[\s\S])*)"|'([^']*)'|`([^`]*)`)[ \t]*(?:#.*)?(?:\n|$)/y;
const REST_OF_LINE = /[^\n]*\n?/y;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r' };

/** The variables of an env file. Nothing in a value is expanded. */
export function readDotenv(path: string, label: string): Record<string, string> {
  const text = readTextFile(path, label, 'usage');
  const values = new Map<string, string>();
  let offset = 0;
  const consume = (pattern: RegExp) => {
    pattern.lastIndex = offset;
    const match = pattern.exec(text);
    if (match) offset = pattern.lastIndex;
    return match;
  };
  while (offset < text.length) {
    const start = offset;
    const problem = (message: string, hint: string) =>
      new SortieError('usage', `${label}:${text.slice(0, start).split('\n').length}: ${message}`, { hint });
    const [, name, gap] = consume(ASSIGNMENT) ?? [];
    if (!name) {
      if (/^\s*(#|$)/.test(consume(REST_OF_LINE)?.[0] ?? '')) continue;
      throw problem('This line is not NAME=VALUE.', 'A name has letters, digits and _. A comment starts with #.');
    }
    if (values.has(name)) throw problem(`Duplicate key ${name}.`, 'Keep one of them.');
    const first = text[offset] ?? '';
    if (/[“”„‘’]/.test(first)) throw problem('Curly quotes do not quote a value.', `Retype them as " or '.`);
    if (/["'`]/.test(first)) {
      const [found, double, single, back] = consume(QUOTED) ?? [];
      if (!found) {
        throw problem('A quote is not closed, or text follows it.', 'Put the whole value in one pair of quotes.');
      }
      values.set(name, double === undefined ? (single ?? back ?? '') : unescapeDoubleQuoted(double));
    } else {
      // A # starts a comment only after a space.
      values.set(name, `${gap}${consume(REST_OF_LINE)?.[0]}`.replace(/[ \t]#.*/, '').trim());
    }
  }
  return Object.fromEntries(values);
}

function unescapeDoubleQuoted(text: string): string {
  return text.replace(/\\([nr"\\$])/g, (_, char) => ESCAPES[char] ?? char);
}
