import { PassThrough, type Readable, Writable } from 'node:stream';
import type { FrameListener, Session } from './session.js';
import { text } from './session.js';

const PIECE_BYTES = 512 * 1024;
const PIECES_IN_FLIGHT = 8;

/** A command on the login node with its three streams, all carried by the one session. */
export interface RemoteCommand {
  /** Of its call. */
  id: number;
  stdin: Writable;
  /** Both outputs must be read, or the command stalls. */
  stdout: Readable;
  stderr: Readable;
  /** Rejects when the operation fails before the command runs, or the link is lost. */
  exitCode: Promise<number>;
  /** Sends TERM to the command's process group and forgets it; `exitCode` becomes 143. */
  stop(): void;
}

/** Starts a `stream_` operation that ends in `pipe_through`. */
export function startCommand(
  session: Session,
  operation: string,
  args: readonly string[],
  { background = false, early = false } = {},
): RemoteCommand {
  const outputs = { stdout: new PassThrough(), stderr: new PassThrough() };
  let code = 143;
  let unacknowledged = 0;
  let onRoom: (() => void) | undefined;

  const listen: FrameListener = (kind, parts) => {
    if (kind === 'stdout' || kind === 'stderr') {
      outputs[kind].write(Buffer.concat(parts), () => call.credit());
    } else if (kind === 'exit') {
      code = Number(text(parts));
    } else if (kind === 'fed' && --unacknowledged < PIECES_IN_FLIGHT) {
      const resume = onRoom;
      onRoom = undefined;
      resume?.();
    }
  };
  const call = session.call(operation, args, listen, { early });
  if (background) call.unref();

  const stdin = new Writable({
    highWaterMark: PIECE_BYTES,
    writev(chunks, done) {
      const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk));
      for (let at = 0; at < bytes.length; at += PIECE_BYTES, unacknowledged++) {
        call.feed(bytes.subarray(at, at + PIECE_BYTES));
      }
      if (unacknowledged < PIECES_IN_FLIGHT) done();
      else onRoom = done;
    },
    final(done) {
      call.feed(null);
      done();
    },
  });

  const exitCode = call.result
    .then(() => code)
    .finally(() => {
      outputs.stdout.end();
      outputs.stderr.end();
      stdin.destroy();
    });
  return { id: call.id, stdin, ...outputs, exitCode, stop: () => call.stop() };
}
