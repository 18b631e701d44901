// Reading a file of any size with one operation, which is asked for a piece for each that has been taken.

import { throwIfAborted } from '../core/abort.js';
import { operations } from '../protocol/operations.js';
import type { Agent, RequestOptions } from '../transport/agent.js';
import type { FrameListener } from '../transport/call.js';
import { untilAborted } from '../transport/call.js';
import { lengthOf } from '../transport/frames.js';
import type { Session } from '../transport/session.js';
import { escaped } from './byte-paths.js';
import { downlinkOf, pieceBytesOf, REQUESTS_IN_FLIGHT } from './downlink.js';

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
  const arrived: { parts: Buffer[]; onTaken(): void }[] = [];
  const leaving = new AbortController();
  const options = { reconnectForever, signal: signal ? AbortSignal.any([signal, leaving.signal]) : leaving.signal };
  let next = from;
  let isShort = false;
  let isOver = false;
  let wake = () => {};

  const read = (session: Session) => {
    const end = isShort ? next : to;
    const awaited: { length: number; settle(hasArrived: boolean): void }[] = [];
    let askedUpTo = next;
    const planPieces = (count: number): number[] => {
      const lengths: number[] = [];
      while (lengths.length < count && askedUpTo < end) {
        const length = Math.min(pieceBytesOf(agent), end - askedUpTo);
        askedUpTo += length;
        awaited.push({ length, settle: downlinkOf(agent).track(length) });
        lengths.push(length);
      }
      return lengths;
    };
    const onTaken = () => {
      if (isCallOver || isShort) return;
      for (const length of planPieces(1)) call.tell(`${length}`);
    };
    const onFrame: FrameListener = (_, parts) => {
      // What follows a short piece would not join up with it.
      if (isShort) return;
      const piece = awaited.shift();
      isShort = lengthOf(parts) !== piece?.length;
      piece?.settle(!isShort);
      if (isShort) call.tell('0');
      next += lengthOf(parts);
      arrived.push({ parts, onTaken });
      wake();
    };
    let isCallOver = false;
    const args = { path: escaped(path), from: next, to: end, lengths: planPieces(REQUESTS_IN_FLIGHT) };
    const call = session.call(operations.pieces, args, { onFrame });
    // A reader that has lost interest must not keep the program alive.
    call.unref();
    return untilAborted(call, options).finally(() => {
      isCallOver = true;
      for (const { settle } of awaited.splice(0)) settle(false);
    });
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
      piece.onTaken();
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
