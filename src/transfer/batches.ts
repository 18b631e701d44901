// Small files travel many to a request, in both directions.

/** A larger file travels by itself. */
export const BATCH_BYTES = 4 * 1024 * 1024;
const BATCH_FILES = 500;

/** Takes the first files off the queue, as many as fit. That is none if the first is too large. */
export function takeBatch<T extends { size: number }>(queue: T[], maxBytes: number): T[] {
  let room = maxBytes;
  let count = 0;
  for (const { size } of queue) {
    room -= size;
    if (room < 0 || count === BATCH_FILES) break;
    count++;
  }
  return queue.splice(0, count);
}
