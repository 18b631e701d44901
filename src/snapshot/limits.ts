import { SortieError } from '../core/errors.js';
import { formatBytes } from '../spec/units.js';
import { foldersOf, type LocalFile } from './packed-file.js';

export const MAX_FILES = 200_000;
const MAX_BYTES = 1024 ** 3;
const HINT = 'List what the job does not need in .sortieignore, or raise the limit with --max-upload SIZE.';

export function checkSize(files: Map<string, LocalFile>, maxBytes = MAX_BYTES): void {
  let total = 0;
  for (const file of files.values()) total += file.size;
  if (total <= maxBytes) return;
  const paths = largest(files, (file) => file.size, formatBytes);
  const message = `The project is ${formatBytes(total)}, over the limit of ${formatBytes(maxBytes)}. Largest: ${paths}.`;
  throw new SortieError('too_large', message, { hint: HINT });
}

/** `files` are those seen before the search gave up. */
export function tooManyFiles(files: Map<string, LocalFile>): SortieError {
  const count = (number: number) => `${number.toLocaleString('en-US')} ${number === 1 ? 'file' : 'files'}`;
  const paths = largest(files, () => 1, count);
  const message = `The project has more than ${count(MAX_FILES)}. Largest so far: ${paths}.`;
  return new SortieError('too_large', message, { hint: HINT });
}

/** The five largest things at the top level. Each is narrowed to the deepest folder that holds 90% of it. */
function largest(files: Map<string, LocalFile>, weigh: (file: LocalFile) => number, show: (n: number) => string) {
  const weights = new Map<string, number>();
  for (const file of files.values()) {
    const folders = foldersOf(file.path).map((folder) => `${folder}/`);
    for (const path of folders.length > 0 ? folders : [file.path]) {
      weights.set(path, (weights.get(path) ?? 0) + weigh(file));
    }
  }
  const paths = [...weights].sort((a, b) => b[1] - a[1]);
  return paths
    .filter(([path]) => !path.slice(0, -1).includes('/'))
    .slice(0, 5)
    .map(([top, total]) => {
      const within = paths.filter(([path, n]) => top.endsWith('/') && path.startsWith(top) && n > total * 0.9);
      const [path, weight] = within.sort((a, b) => b[0].length - a[0].length)[0] ?? [top, total];
      return `${JSON.stringify(path).slice(1, -1)} (${show(weight)})`;
    })
    .join(', ');
}
