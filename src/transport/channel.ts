import type { ChildProcess, ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Socket } from 'node:net';
import type { EarlyRequests } from './preconnect/early-requests.js';

const KEPT_STDERR_CHARACTERS = 4000;
/** How long after a process's exit the rest of its output may still arrive. */
const LAST_OUTPUT_MS = 50;

/** The two byte streams between a session and its agent. */
export interface Channel {
  input: Socket;
  output: Socket;
  /** Resolves when the channel has ended, to the end of its error output. */
  ended: Promise<string>;
  /** Sets whether the channel keeps this process from exiting. */
  keepProcessAlive(keep: boolean): void;
  kill(): void;
}

/**
 * - `local`: bash on this machine, which is the login node.
 * - `login`: ssh, which logs in if no shared connection is open.
 * - `shared`: ssh, which may only use the shared connection.
 * - `peer`: inside the session of another sortie process. See peers.ts.
 * - `preconnect`: an ssh that was started before the CLI had loaded. See preconnect/.
 */
export type Route = 'local' | 'login' | 'shared' | 'peer' | 'preconnect';

/** A channel on which a new session can begin. */
export interface OpenChannel {
  channel: Channel;
  /** The session's name. It names its folder on the login node, and is the boundary of the first frame. */
  name: string;
  route: Route;
  /** Whether a shared connection seemed to be open when ssh started. */
  wasShared?: boolean;
  earlyRequests?: EarlyRequests;
}

/** A channel over the pipes of an `ssh`, or of bash itself when sortie runs on the login node. */
export function processChannel(started: ChildProcess): Channel {
  const child = started as ChildProcessWithoutNullStreams;
  const input = child.stdin as Socket;
  const output = child.stdout as Socket;
  const errors = child.stderr as Socket;
  let stderr = '';
  errors.on('data', (chunk: Buffer) => {
    stderr = (stderr + chunk).slice(-KEPT_STDERR_CHARACTERS);
  });
  // A write fails only when the process has gone, and `ended` reports that.
  input.on('error', () => {});
  return {
    input,
    output,
    ended: new Promise((resolve) => {
      const finish = () => resolve(stderr.replaceAll('\r', '').trim());
      child.on('error', (error) => resolve(error.message));
      // A shared connection can hold the pipes open after this ssh has ended, so 'close' may never come.
      child.on('exit', () => setTimeout(() => setImmediate(finish), LAST_OUTPUT_MS));
    }),
    keepProcessAlive(keep) {
      for (const handle of [child, input, output, errors]) handle[keep ? 'ref' : 'unref']();
    },
    kill() {
      for (const pipe of [input, output, errors]) pipe.destroy();
      child.kill();
    },
  };
}
