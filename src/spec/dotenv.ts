import { SortieError } from '../errors.js';
import { readTextFile } from './text-file.js';

// The dotenv package passes over lines that it cannot read. Here each one is an error, and none shows a value.
const ENTRY = /[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=([ \t]*)/y;
const QUOTED = /(?:"((?:[^"\\]|\\[\s\S])*)"|'([^']*)'|`([^`]*)`)[ \t]*(?:#.*)?(?:\n|$)/y;
const REST_OF_LINE = /[^\n]*\n?/y;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r' };

/** The variables of an env file. Nothing in a value is expanded. */
export function readDotenv(path: string, label: string): Record<string, string> {
  const text = readTextFile(path, label, 'usage');
  const values = new Map<string, string>();
  let offset = 0;
  const take = (pattern: RegExp) => {
    pattern.lastIndex = offset;
    const match = pattern.exec(text);
    if (match) offset = pattern.lastIndex;
    return match;
  };
  while (offset < text.length) {
    const start = offset;
    const problem = (message: string, hint: string) =>
      new SortieError('usage', `${label}:${text.slice(0, start).split('\n').length}: ${message}`, { hint });
    const [, name, gap] = take(ENTRY) ?? [];
    if (!name) {
      if (/^\s*(#|$)/.test(take(REST_OF_LINE)?.[0] ?? '')) continue;
      throw problem('This line is not NAME=VALUE.', 'A name has letters, digits and _. A comment starts with #.');
    }
    if (values.has(name)) throw problem(`Duplicate key ${name}.`, 'Keep one of them.');
    const first = text[offset] ?? '';
    if (/[“”„‘’]/.test(first)) throw problem('Curly quotes do not quote a value.', `Retype them as " or '.`);
    if (/["'`]/.test(first)) {
      const [found, double, single, back] = take(QUOTED) ?? [];
      if (!found)
        throw problem('A quote is not closed, or text follows it.', 'Put the whole value in one pair of quotes.');
      values.set(name, double?.replace(/\\([nr"\\$])/g, (_, char) => ESCAPES[char] ?? char) ?? single ?? back ?? '');
    } else values.set(name, `${gap}${take(REST_OF_LINE)?.[0]}`.replace(/[ \t]#.*/, '').trim());
  }
  return Object.fromEntries(values);
}
