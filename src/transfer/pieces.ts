// Reading a file of any size with one operation, which sends a piece for each that has been taken.

import { throwIfAborted } from '../core/abort.js';
import { operations } from '../protocol/operations.js';
import type { Agent, RequestOptions } from '../transport/agent.js';
import type { FrameListener } from '../transport/call.js';
import { untilAborted } from '../transport/call.js';
import { lengthOf } from '../transport/frames.js';
import type { Session } from '../transport/session.js';
import { escaped } from './byte-paths.js';

/** Each costs a process on the login node, and is held whole here. */
export const PIECE_BYTES = 8 * 1024 * 1024;
const PIECES_AHEAD = 3;
/** A lost connection costs the piece that was on its way, so each makes the pieces smaller, down to this. */
const SMALLEST_PIECE_BYTES = 128 * 1024;

export type ReadOptions = Pick<RequestOptions, 'signal' | 'reconnectForever'>;

/**
 * A range of the file, in order. It ends early where the file does, and goes on after a lost connection. Each piece is
 * emptied when the next is asked for. Returns the file's entry from after the last read, as a listing has it.
 */
export async function* readPieces(
  agent: Agent,
  path: string,
  [from, to]: readonly [number, number],
  { signal, reconnectForever }: ReadOptions,
): AsyncGenerator<Buffer[], Buffer[]> {
  const arrived: { parts: Buffer[]; credit(): void }[] = [];
  const leaving = new AbortController();
  const options = { reconnectForever, signal: signal ? AbortSignal.any([signal, leaving.signal]) : leaving.signal };
  let next = from;
  let nextPieceBytes = PIECE_BYTES;
  let isShort = false;
  let isOver = false;
  let wake = () => {};

  const read = (session: Session) => {
    const pieceBytes = nextPieceBytes;
    nextPieceBytes = Math.max(pieceBytes / 8, SMALLEST_PIECE_BYTES);
    const args = {
      path: escaped(path),
      from: next,
      to: isShort ? next : to,
      pieceBytes,
      ahead: PIECES_AHEAD,
    };
    const onFrame: FrameListener = (_, parts) => {
      // What follows a short piece would not join up with it.
      if (isShort) return call.credit();
      isShort = lengthOf(parts) < pieceBytes;
      next += lengthOf(parts);
      arrived.push({ parts, credit: call.credit });
      wake();
    };
    const call = session.call(operations.pieces, args, { onFrame });
    // A reader that has lost interest must not keep the program alive.
    call.unref();
    return untilAborted(call, options);
  };
  const entry = agent.withReconnect(read, options).finally(() => {
    isOver = true;
    wake();
  });
  entry.catch(() => {});

  try {
    while (!isOver || arrived.length > 0) {
      throwIfAborted(signal);
      const piece = arrived.shift();
      if (!piece) {
        await keepingAlive(new Promise<void>((resolve) => (wake = resolve)));
        continue;
      }
      yield piece.parts;
      piece.credit();
      // The list may stay reachable until V8's next full collection, which must not hold for its bytes.
      piece.parts.length = 0;
    }
    return await entry;
  } finally {
    leaving.abort();
  }
}

function keepingAlive(waiting: Promise<void>): Promise<void> {
  const timer = setInterval(() => {}, 60_000);
  return waiting.finally(() => clearInterval(timer));
}
