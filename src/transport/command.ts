import { PassThrough, type Readable, Writable } from 'node:stream';
import type { ArgumentsOf, Operation } from '../protocol/operation.js';
import type { FrameListener } from './call.js';
import { textOf } from './frames.js';
import type { Session } from './session.js';

const BUFFERED_BYTES = 512 * 1024;
/** Stdin is sent in pieces, and waits while the command has not taken this many. */
const PIECES_IN_FLIGHT = 8;
const KILLED_BY_SIGTERM = 143;

/** A command on the login node with its three streams, all carried by the one session. */
export interface RemoteCommand {
  /** The id of its call. */
  id: number;
  stdin: Writable;
  /** Both outputs must be read, or the command stalls. */
  stdout: Readable;
  stderr: Readable;
  /** Rejects when the operation fails before the command runs, or the connection is lost. */
  exitCode: Promise<number>;
  /** Sends TERM to the command's process group and forgets it; `exitCode` becomes 143. */
  stop(): void;
}

/** Starts a `stream_` operation that runs a command. With `background`, it does not keep this process alive. */
export function startCommand<O extends Operation>(
  session: Session,
  operation: O,
  args: ArgumentsOf<O>,
  { background = false, early = false } = {},
): RemoteCommand {
  const outputs = { stdout: new PassThrough(), stderr: new PassThrough() };
  let code = KILLED_BY_SIGTERM;
  let unacknowledged = 0;
  let resumeStdin: (() => void) | undefined;

  const onFrame: FrameListener = (kind, parts) => {
    if (kind === 'stdout' || kind === 'stderr') {
      outputs[kind].write(Buffer.concat(parts), () => call.credit());
    } else if (kind === 'exit') {
      code = Number(textOf(parts));
    } else if (kind === 'fed') {
      unacknowledged--;
      resumeStdin?.();
    }
  };
  const call = session.call(operation, args, { onFrame, early });
  if (background) call.unref();

  async function feed(bytes: Buffer): Promise<void> {
    for (let at = 0; at < bytes.length && !stdin.destroyed; ) {
      while (unacknowledged >= PIECES_IN_FLIGHT) await new Promise<void>((resolve) => (resumeStdin = resolve));
      unacknowledged++;
      at += await call.feed(bytes.subarray(at));
    }
  }

  const stdin = new Writable({
    highWaterMark: BUFFERED_BYTES,
    writev(chunks, done) {
      feed(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(() => done(), done);
    },
    final(done) {
      call.endInput();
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
