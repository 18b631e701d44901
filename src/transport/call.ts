// What a caller holds of an operation that it has started.
import { abortError } from '../core/abort.js';
import type { FrameKind } from '../protocol/wire.js';

export type FrameListener = (kind: FrameKind, parts: Buffer[]) => void;

export interface SessionCallOptions {
  /** Receives the frames that the operation sends besides its reply. */
  onFrame?: FrameListener;
  /** The request changes nothing and holds nothing private, so a later process may send it while preconnecting. */
  early?: boolean;
}

/** One operation in progress on the cluster. */
export interface Call<Reply = void> {
  id: number;
  /** Resolves to the decoded reply if the operation succeeds. */
  result: Promise<Reply>;
  /** Sends a line for a `stream_` operation to read. */
  tell(line: string): void;
  /** Sends the first of these bytes to the standard input of the operation's command. Resolves to how many it sent. */
  feed(bytes: Uint8Array): Promise<number>;
  endInput(): void;
  /** Flow control: lets the operation send one more frame. */
  credit(): void;
  /** Lets this process exit while the operation runs. */
  unref(): void;
  /** Stops the operation. `result` rejects with the error, or without one resolves as if the reply were empty. */
  stop(error?: Error): void;
}

/** The call's result. If the signal aborts first, the call is stopped. */
export async function untilAborted<Reply>(call: Call<Reply>, { signal }: { signal?: AbortSignal }): Promise<Reply> {
  const stop = () => call.stop(abortError(signal));
  if (signal?.aborted) stop();
  signal?.addEventListener('abort', stop);
  try {
    return await call.result;
  } finally {
    signal?.removeEventListener('abort', stop);
  }
}
