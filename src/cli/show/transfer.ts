import { relative } from 'node:path';
import type { Transfer } from '../../api/types.js';
import { formatBytes } from '../../spec/units.js';
import { count } from './words.js';

const MAX_NAMED_FILES = 3;

export function describeTransfer({ files, unchanged }: Transfer, destination: string): string {
  if (files.length === 0) {
    return unchanged ? `${destination} is up to date (${count(unchanged, 'file')}).` : 'There was nothing to copy.';
  }
  const what = files.length <= MAX_NAMED_FILES ? files.map(({ path }) => path).join(', ') : count(files.length, 'file');
  const size = formatBytes(files.reduce((sum, file) => sum + file.size, 0));
  const skipped = unchanged ? `; ${count(unchanged, 'file')} needed no copy` : '';
  return `Copied ${what} (${size}) to ${destination}${skipped}.`;
}

/** A local path, made relative if it is under the current folder. */
export function displayPath(path: string): string {
  const fromHere = relative('.', path);
  return fromHere.startsWith('..') ? path : `./${fromHere}`;
}
