import { PIECE_BYTES, PIECES_AHEAD, release } from '../pieces.js';
import type { Site } from '../site.js';

const REQUESTS_AHEAD = 16;
const BYTES_AHEAD = PIECES_AHEAD * PIECE_BYTES;

/** A file on the cluster, and how far it has been read. */
export interface Cursor {
  path: string;
  offset: number;
}

/**
 * Reads each file from its cursor up to the given size, in order, with a few requests in flight. A cursor moves only
 * past bytes that were delivered, so a lost link or a file that shows up late costs nothing and repeats nothing.
 */
export async function* readRanges<T extends Cursor>(
  site: Site,
  ranges: readonly (readonly [T, number])[],
  options: { signal?: AbortSignal; patient?: boolean },
): AsyncGenerator<[T, Buffer]> {
  const pieces = (function* () {
    for (const [cursor, size] of ranges) {
      for (let from = cursor.offset; from < size; from += PIECE_BYTES)
        yield { cursor, from, length: Math.min(PIECE_BYTES, size - from) };
    }
  })();
  const ahead: { cursor: T; from: number; length: number; parts: Promise<Buffer[]> }[] = [];
  for (;;) {
    while (ahead.length < REQUESTS_AHEAD && ahead.reduce((bytes, { length }) => bytes + length, 0) < BYTES_AHEAD) {
      const { value: piece } = pieces.next();
      if (!piece) break;
      const args = [piece.cursor.path, `${piece.from}`, `${piece.length}`];
      const parts = site.link.requestBytes('op_read', args, { ...options, wholeAt: piece.length });
      parts.catch(() => {});
      ahead.push({ ...piece, parts });
    }
    const piece = ahead.shift();
    if (!piece) return;
    const parts = await piece.parts;
    if (piece.cursor.offset !== piece.from) continue;
    for (const part of parts) {
      piece.cursor.offset += part.length;
      yield [piece.cursor, part];
    }
    release(parts);
  }
}

/** The last lines of a file. The cursor ends up just after them. */
export async function readTail(site: Site, cursor: Cursor, lines: number, signal?: AbortSignal): Promise<Buffer> {
  const answer = Buffer.concat(await site.link.requestBytes('op_tail', [cursor.path, String(lines)], { signal }));
  const newline = answer.indexOf(10);
  cursor.offset = Number(answer.toString('latin1', 0, newline));
  return answer.subarray(newline + 1);
}
