import { relative } from 'node:path';
import type { Transfer } from '../../client/api.js';
import { formatBytes } from '../../spec/units.js';
import { count } from './words.js';

export function describeTransfer({ files, unchanged }: Transfer, place: string): string {
  if (!files.length)
    return unchanged ? `${place} is up to date (${count(unchanged, 'file')}).` : 'There was nothing to copy.';
  const what = files.length <= 3 ? files.map(({ path }) => path).join(', ') : count(files.length, 'file');
  const size = formatBytes(files.reduce((sum, file) => sum + file.size, 0));
  return `Copied ${what} (${size}) to ${place}${unchanged ? `; ${count(unchanged, 'file')} needed no copy` : ''}.`;
}

/** A local path, relative if it is under the current folder. */
export function nearby(path: string): string {
  const near = relative('.', path);
  return near.startsWith('..') ? path : `./${near}`;
}
