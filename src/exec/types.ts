import type { Readable, Writable } from 'node:stream';
import type { SubmitOptions } from '../runs/types.js';
import type { Duration } from '../spec/types.js';
import type { RunStatus, Worker } from '../state/types.js';
import type { TransferOptions } from '../transfer/types.js';

export interface UpOptions extends Omit<SubmitOptions, 'from' | 'task'> {
  idle?: Duration | 'never';
  /** Return when it is queued, not when it is ready. */
  detach?: boolean;
  /** Hears each change until it is ready. */
  onStatus?: (status: RunStatus) => void;
}

export interface ExecOptions extends TransferOptions {
  all?: boolean;
  group?: string;
  /** A node's position, from 0. */
  node?: number;
  /** Ship the project's edits first. The default is true. */
  sync?: boolean;
  cwd?: string;
  stdin?: Readable | string | Uint8Array;
  /** Takes the output as it comes, in place of the result's `stdout`. With several nodes, lines get a prefix. */
  stdout?: Writable;
  stderr?: Writable;
  /** Sends the command SIGINT, as Ctrl-C does, and waits for its end. `signal` kills it and rejects. */
  interrupt?: AbortSignal;
}

export interface ExecResult {
  host: string;
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** A port of the run: a worker, or a number on its first node. */
export type Endpoint = number | Pick<Worker, 'host' | 'port'>;

/** A listening address that lasts until it is closed. */
export interface Tunnel extends AsyncDisposable {
  host: string;
  port: number;
  /** Resolves when the tunnel is closed, and rejects when its run has ended. */
  closed: Promise<void>;
  close(): Promise<void>;
}
