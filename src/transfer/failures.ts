// One file that cannot be copied does not stop a transfer. It is noted here, and named once the others have arrived.

import { hasCode, SortieError } from '../core/errors.js';
import { shownName } from './byte-paths.js';
import { isDiskFull } from './local.js';

const MOST_NAMED = 30;

export interface Failure {
  /** Empty if the reason itself says what it is about. */
  path: string;
  reason: string;
  /** Whose file system refused. */
  side: 'here' | 'cluster';
}

/** The failure, if the error concerns only this path. Any other error, such as a full disk, is thrown on. */
export function failureOf(path: string, error: unknown): Failure {
  if (hasCode(error, 'cluster_error')) return { path, reason: error.message.replace(/^.*: /s, ''), side: 'cluster' };
  const { syscall, message } = error as NodeJS.ErrnoException;
  if (!syscall || isDiskFull(error)) throw error;
  // Node's messages read `EACCES: permission denied, open '/path'`.
  return { path, reason: /^\w+: ([^,]*)/.exec(message)?.[1] ?? message, side: 'here' };
}

/** Does the work. If it fails for this path alone, that is added to the failures and the result is undefined. */
export function attempt<T>(failures: Failure[], path: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    failures.push(failureOf(path, error));
    return undefined;
  }
}

/** The failure in a line that find, mkdir, ln or tar has printed, such as `find: 'a b': Permission denied`. */
export function parseComplaint(line: string): Failure {
  const quoted = /^\w+: [^'`]*[`'](.*)': ([^:]*)$/s.exec(line);
  const [, name, reason] = /^tar: (.*): Cannot \w+: ([^:]*)$/s.exec(line) ?? quoted ?? [];
  if (name === undefined || reason === undefined) return { path: '', reason: line, side: 'cluster' };
  const letters: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
  const path = name.replace(/\\(?:([0-7]{3})|(.))/gs, (_, octal, letter) =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (letters[letter] ?? letter),
  );
  return { path, reason, side: 'cluster' };
}

/** `summary` says what did happen, such as `The other files were pulled.` */
export function failuresError(failures: readonly Failure[], summary: string, verb = 'copied'): SortieError {
  const lines = [...new Set(failures.map(describe))];
  const heading = `${lines.length === 1 ? 'This path' : `These ${lines.length} paths`} could not be ${verb}:`;
  const more = lines.length > MOST_NAMED ? [`  and ${lines.length - MOST_NAMED} more`] : [];
  const message = [heading, ...lines.slice(0, MOST_NAMED), ...more, summary].join('\n').trim();
  const code = failures.some(({ side }) => side === 'cluster') ? 'cluster_error' : 'usage';
  return new SortieError(code, message, { hint: hintFor(failures) });
}

function describe({ path, reason, side }: Failure): string {
  const place = side === 'here' ? 'on this machine' : 'on the cluster';
  return path ? `  ${shownName(path)}: ${reason.charAt(0).toLowerCase()}${reason.slice(1)} ${place}` : `  ${reason}`;
}

function hintFor(failures: readonly Failure[]): string {
  const has = (cause: RegExp) => failures.some(({ reason }) => cause.test(reason));
  return [
    ...(has(/permission denied/i)
      ? ['Change the permissions with chmod. `sortie exec --login` runs it on the cluster.']
      : []),
    ...(has(/too long/) ? ['Give what is too long a shorter name, or put it in an archive with tar.'] : []),
    'The same command then copies only what is missing.',
  ].join(' ');
}
