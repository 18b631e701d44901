// The patterns with which users choose among a run's files. Paths are strings of bytes.
import { posix } from 'node:path';
import { SortieError } from '../core/errors.js';
import { toBytes } from './byte-paths.js';

export interface PulledPath {
  /** Within the pulled folder. */
  path: string;
  /** Where the path may be taken to begin: at the start, after its job's folder, after its task's. */
  starts: readonly number[];
}

/** The ways to write the path, each with a slash at its end. */
export const forms = ({ path, starts }: PulledPath): string[] => starts.map((start) => `${path.slice(start)}/`);

/** Matches a form of that file or folder, or of anything in it. */
export function globPattern(path: string): RegExp {
  const wildcards: Record<string, string> = { '**/': '(.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };
  return new RegExp(`^${path.replace(/\*\*\/?|[^\w/]/g, (token) => wildcards[token] ?? `\\${token}`)}/`, 's');
}

/** As in .gitignore, a pattern without a slash in it matches a name at any depth. */
export function exclusionOf(patterns: readonly string[] = []): (place: PulledPath) => boolean {
  const expressions = patterns.map((given) => {
    const path = posix.normalize(given).replace(/^\/+|\/+$/g, '');
    if (/^\.{0,2}(\/|$)/.test(path)) {
      throw new SortieError(
        'usage',
        `Cannot exclude ${JSON.stringify(given)}: it names nothing inside a run's folder.`,
        {
          hint: "Give a name, a path or a pattern, such as '*.pt' or out/checkpoints.",
        },
      );
    }
    return globPattern(toBytes(/\/[^/]/.test(given) ? path : `**/${path}`));
  });
  return (place) => expressions.some((expression) => forms(place).some((form) => expression.test(form)));
}
