// Small files travel many to a request, in both directions.

/** A larger file travels by itself. */
export const BATCH_BYTES = 4 * 1024 * 1024;
const BATCH_FILES = 500;

export function inBatches<T extends { size: number }>(files: readonly T[]): T[][] {
  const batches: T[][] = [];
  let room = -1;
  for (const file of files) {
    if (file.size > room || batches.at(-1)?.length === BATCH_FILES) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(file);
    room -= file.size;
  }
  return batches;
}
