import { SortieError } from '../errors.js';
import { formatBytes } from '../spec/units.js';
import { foldersOf, type LocalFile } from './entry.js';

export const MAX_FILES = 200_000;
const MAX_BYTES = 1024 ** 3;
const HINT = 'List what the job does not need in .sortieignore, or raise the limit with --max-upload SIZE.';

export function checkSize(files: Map<string, LocalFile>, maxBytes = MAX_BYTES): void {
  let total = 0;
  for (const file of files.values()) total += file.size;
  if (total <= maxBytes) return;
  const places = largest(files, (file) => file.size, formatBytes);
  const message = `The project is ${formatBytes(total)}, over the limit of ${formatBytes(maxBytes)}. Largest: ${places}.`;
  throw new SortieError('too_large', message, { hint: HINT });
}

/** `files` are those seen before the search gave up. */
export function tooManyFiles(files: Map<string, LocalFile>): SortieError {
  const count = (number: number) => `${number.toLocaleString('en-US')} ${number === 1 ? 'file' : 'files'}`;
  const places = largest(files, () => 1, count);
  const message = `The project has more than ${count(MAX_FILES)}. Largest so far: ${places}.`;
  return new SortieError('too_large', message, { hint: HINT });
}

/** The heaviest things at the top level, each narrowed to the deepest folder that holds nearly all of it. */
function largest(files: Map<string, LocalFile>, weigh: (file: LocalFile) => number, show: (n: number) => string) {
  const weights = new Map<string, number>();
  for (const file of files.values()) {
    const folders = foldersOf(file.path).map((folder) => `${folder}/`);
    for (const place of folders.length > 0 ? folders : [file.path]) {
      weights.set(place, (weights.get(place) ?? 0) + weigh(file));
    }
  }
  const places = [...weights].sort((a, b) => b[1] - a[1]);
  return places
    .filter(([place]) => !place.slice(0, -1).includes('/'))
    .slice(0, 5)
    .map(([top, total]) => {
      const within = places.filter(([place, n]) => top.endsWith('/') && place.startsWith(top) && n > total * 0.9);
      const [place, weight] = within.sort((a, b) => b[0].length - a[0].length)[0] ?? [top, total];
      return `${JSON.stringify(place).slice(1, -1)} (${show(weight)})`;
    })
    .join(', ');
}
