// The patterns of `rm --files`, which read like lines of a .gitignore. The cluster's find matches them.
import { SortieError } from '../../core/errors.js';
import { escaped, toBytes } from '../../transfer/byte-paths.js';

/** find sees bytes, and one character of UTF-8 may be several. */
const REST_OF_CHARACTER = '[\x80-\xbf]*';

const WILDCARDS: Record<string, string> = {
  '**/': '(.*/)?',
  '**': '.*',
  '*': '[^/]*',
  '?': `[^/\x80-\xbf]${REST_OF_CHARACTER}`,
};

/** In order: a quoted character, a set such as `[0-9]`, `**` as a whole name, and any other byte. */
const TOKENS = /\\(.)|\[([!^]?)([^\]]+)\]|(?<=^|\/)\*\*(?:\/|$)|./gs;

/** A POSIX extended regular expression for paths within a working folder, escaped for the cluster. */
export function regexOfPatterns(patterns: string | readonly string[]): string {
  const all = [patterns].flat();
  if (all.length === 0) throw patternError('', 'is empty');
  return escaped(all.map(regexOfPattern).join('|'));
}

function regexOfPattern(pattern: string): string {
  if (typeof pattern !== 'string' || pattern.trim() === '') throw patternError(pattern, 'is empty');
  if (pattern.startsWith('!')) throw patternError(pattern, 'starts with !, but a pattern cannot make exceptions');
  const names = pattern.split('/').filter((name) => name !== '' && name !== '.');
  if (names.includes('..')) throw patternError(pattern, "leads out of the run's working folder");
  if (names.length === 0) throw patternError(pattern, 'names no file');
  const startsAtTop = /\/[^/]/.test(pattern);
  const body = toBytes(names.join('/')).replace(TOKENS, (token, quoted?: string, negation?: string, set?: string) => {
    if (set === undefined) return quoted ? literal(quoted) : (WILDCARDS[token] ?? literal(token));
    if (!isPlainSet(set)) throw patternError(pattern, 'has a set that sortie does not know', 'Write it like [0-9a-f].');
    return negation ? `[^/\x80-\xbf${set}]${REST_OF_CHARACTER}` : `[${set}]`;
  });
  // A folder stands for the files in it.
  return `${startsAtTop ? '' : '(.*/)?'}${body}${pattern.endsWith('/') ? '/.*' : '(/.*)?'}`;
}

const literal = (byte: string): string => (/[.[\\(){*+?|^$]/.test(byte) ? `\\${byte}` : byte);

/** ASCII letters, digits and their ranges, and a few signs. */
function isPlainSet(set: string): boolean {
  const ranges = /[0-9]-[0-9]|[a-z]-[a-z]|[A-Z]-[A-Z]/g;
  const rest = set.replace(ranges, (range) => (range.charAt(0) <= range.charAt(2) ? 'a' : range));
  return /^[\w.,+=@ ]*-?$/.test(rest);
}

const patternError = (pattern: unknown, problem: string, hint = "Write it like '*.pt' or 'checkpoints/'.") =>
  new SortieError('usage', `The file pattern ${JSON.stringify(pattern)} ${problem}.`, { hint });
