import type { ChildProcess, ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Socket } from 'node:net';

/** What takes a session's bytes to the login node and back. */
export interface Carrier {
  input: Socket;
  output: Socket;
  /** Resolves, with its last words, when it has ended. */
  ended: Promise<string>;
  /** Whether it keeps this process alive. */
  hold(hold: boolean): void;
  kill(): void;
}

/** An `ssh`, or on a login node bash itself. */
export function processCarrier(started: ChildProcess): Carrier {
  const child = started as ChildProcessWithoutNullStreams;
  const [input, output, errors] = [child.stdin as Socket, child.stdout as Socket, child.stderr as Socket];
  let stderr = '';
  errors.on('data', (chunk: Buffer) => {
    stderr = (stderr + chunk).slice(-4000);
  });
  input.on('error', () => {});
  return {
    input,
    output,
    ended: new Promise((resolve) => {
      child.on('error', (error) => resolve(error.message));
      // A shared connection can hold the pipes open after this ssh has ended, so 'close' may never come.
      child.on('exit', () => setTimeout(() => setImmediate(() => resolve(stderr.replaceAll('\r', '').trim())), 50));
    }),
    hold(hold) {
      for (const handle of [child, input, output, errors]) handle[hold ? 'ref' : 'unref']();
    },
    kill() {
      for (const pipe of [input, output, errors]) pipe.destroy();
      child.kill();
    },
  };
}
