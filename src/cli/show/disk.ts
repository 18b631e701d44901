// Sizes on the cluster's disk, and the progress of counting them.
import { formatBytes } from '../../spec/units.js';
import type { DiskSize } from '../../state/types.js';
import { hasStatusLine, note, setStatusLine } from '../terminal.js';
import type { Column } from './table.js';

/** Where there is no status line, a long count leaves a note this often. */
const NOTE_EVERY_MS = 10_000;

const fileCount = (files: number): string => files.toLocaleString('en-US');

/** `1.2 GB in 3,400 files`. */
export const describeSize = ({ bytes, files, partial }: DiskSize): string =>
  `${partial ? 'at least ' : ''}${formatBytes(bytes)} in ${fileCount(files)} ${files === 1 ? 'file' : 'files'}`;

export function sizeColumns<Row>(sizeOf: (row: Row) => DiskSize | undefined): Column<Row>[] {
  const column = (title: string, text: (size: DiskSize) => string): Column<Row> => ({
    title,
    alignRight: true,
    text(row) {
      const size = sizeOf(row);
      return size && `${size.partial ? '>' : ''}${text(size)}`;
    },
  });
  return [column('SIZE', ({ bytes }) => formatBytes(bytes)), column('FILES', ({ files }) => fileCount(files))];
}

/** Shows how far a count has got, until the work ends. */
export async function whileCounting<T>(
  activity: string,
  work: (onProgress: (size: DiskSize) => void) => Promise<T>,
): Promise<T> {
  let text = activity;
  const timer = hasStatusLine ? undefined : setInterval(() => note(`${text}.`), NOTE_EVERY_MS).unref();
  setStatusLine(text);
  try {
    return await work((size) => {
      text = `${activity}: ${describeSize(size)} found so far`;
      setStatusLine(text);
    });
  } finally {
    clearInterval(timer);
    setStatusLine(undefined);
  }
}
