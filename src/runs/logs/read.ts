import { operations } from '../../protocol/operations.js';
import type { LogEnd } from '../../state/evidence.js';
import { toBytes } from '../../transfer/byte-paths.js';
import { downlinkOf, pieceBytesOf, timeReply } from '../../transfer/downlink.js';
import { type ReadOptions, readPieces } from '../../transfer/pieces.js';
import type { Agent } from '../../transport/agent.js';

const REQUESTS_AHEAD = 16;

type Pieces = AsyncIterable<Buffer[]> | Promise<Buffer[]>[];

/** A file on the cluster, and how far it has been read. */
export interface Cursor {
  path: string;
  offset: number;
  /** What a watch has last said of it. */
  end?: LogEnd;
}

/**
 * Reads each file from its cursor up to the given size, in order, with a few requests in flight. A cursor moves only
 * past bytes that were delivered, so a lost connection or a file that shows up late costs nothing and repeats nothing.
 */
export async function* readRanges<T extends Cursor>(
  agent: Agent,
  ranges: readonly (readonly [T, number])[],
  options: ReadOptions,
): AsyncGenerator<[T, Buffer]> {
  const ahead: { cursor: T; bytes: number; pieces: Pieces }[] = [];
  for (let next = 0; ; ) {
    while (
      ahead.length < REQUESTS_AHEAD &&
      ahead.reduce((sum, { bytes }) => sum + bytes, 0) < downlinkOf(agent).bytes
    ) {
      const range = ranges[next++];
      if (!range) break;
      const [cursor, size] = range;
      const bytes = size - cursor.offset;
      if (bytes > 0) ahead.push({ cursor, bytes, pieces: request(agent, cursor, size, options) });
    }
    const { cursor, pieces } = ahead.shift() ?? {};
    if (!cursor || !pieces) return;
    for await (const parts of pieces) {
      for (const part of parts) {
        cursor.offset += part.length;
        yield [cursor, part];
      }
    }
  }
}

/** A short range is asked for at once, and a long one only when it is read. */
function request(agent: Agent, { path, offset, end }: Cursor, size: number, options: ReadOptions): Pieces {
  if (end?.size === size && size - offset <= end.bytes.length) {
    return [Promise.resolve([end.bytes.subarray(offset - size)])];
  }
  if (size - offset > pieceBytesOf(agent)) return readPieces(agent, toBytes(path), [offset, size], options);
  const length = size - offset;
  const parts = timeReply(agent, length, agent.call(operations.read, { path, offset, length }, options));
  parts.catch(() => {});
  return [parts];
}

/** The last lines of a file. The cursor ends up just after them. */
export async function readTail(agent: Agent, cursor: Cursor, lines: number, signal?: AbortSignal): Promise<Buffer> {
  const answer = Buffer.concat(await agent.call(operations.tail, { path: cursor.path, lines }, { signal }));
  const newline = answer.indexOf(10);
  cursor.offset = Number(answer.toString('latin1', 0, newline));
  return answer.subarray(newline + 1);
}
