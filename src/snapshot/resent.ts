// A changed file is uploaded whole. For a large one, that can be most of the time that a relaunch takes.
import { formatBytes } from '../spec/units.js';
import type { ExaminedFiles, PreviousFiles } from './examine.js';
import type { PackedFile } from './packed-file.js';

const LARGE_FILE_BYTES = 20 * 1024 ** 2;

/** A note on the large files that were uploaded before and have changed since, if there are any. */
export function resentNotes({ entries }: PreviousFiles, { current, changed }: ExaminedFiles): string[] {
  const [largest, ...others] = [...changed]
    .map((path) => current.get(path) as PackedFile)
    .filter(({ path, size }) => size >= LARGE_FILE_BYTES && entries.has(path))
    .sort((a, b) => b.size - a.size);
  if (!largest) return [];
  const more = others.length === 1 ? 'So is one more large file. ' : `So are ${others.length} more large files. `;
  return [
    `${JSON.stringify(largest.path)} has changed, so all ${formatBytes(largest.size)} of it are sent again. ` +
      (others.length > 0 ? more : '') +
      'Such a file is better kept on the cluster: copy it there with `sortie cp`, and reach it with `links` ' +
      '(--link PATH=TARGET).',
  ];
}
