// The two handles of the library. The classes behind them stay private.
import type { Duplex, Readable, Writable } from 'node:stream';
import type { NodeInfo, PartitionInfo } from '../slurm/facts.js';
import type { Duration, Job } from '../spec/types.js';
import type { Plan, Progress, ResultRow, RunState, RunStatus, UsageSample, Worker } from './types.js';

export interface CallOptions {
  signal?: AbortSignal;
}

export interface TransferOptions extends CallOptions {
  onProgress?: (progress: Progress) => void;
}

export interface ConnectOptions {
  /** Lets `ssh` ask on the terminal for a password, a second factor or a new host key. */
  interactive?: boolean;
  /** Hears warnings and news, such as a reconnection. */
  onNote?: (text: string) => void;
}

export interface SubmitOptions extends TransferOptions {
  /** A job file, batch script, SkyPilot task or Oumi job. The job's own keys override it. */
  file?: string;
  format?: string;
  /** The file's arguments. */
  args?: string[];
  dotenv?: string[];
  /** Where relative paths and the project are found. The default is the current folder. */
  cwd?: string;
  /** Queue inside this allocation. */
  in?: string;
  maxUploadBytes?: number;
}

export interface UpOptions extends SubmitOptions {
  idle?: Duration | 'never';
  /** Return when it is queued, not when it is ready. */
  detach?: boolean;
  /** Hears each change until it is ready. */
  onStatus?: (status: RunStatus) => void;
}

export interface ListOptions extends CallOptions {
  all?: boolean;
  since?: Duration;
  state?: RunState | readonly RunState[];
  experiment?: string;
  /** Only runs of this name. */
  name?: string;
}

export interface LogOptions extends CallOptions {
  follow?: boolean;
  /** The last lines of each log, within its last megabyte, or a kilobyte a line if that is more. */
  tail?: number;
  task?: number;
  rank?: number;
  group?: string;
  attempt?: number;
}

export interface RetryOptions extends TransferOptions {
  /** Take today's code instead of the frozen copy. */
  sync?: boolean;
  changes?: Job;
  dotenv?: string[];
  cwd?: string;
}

export interface PullOptions extends TransferOptions {
  paths?: readonly string[];
  /** The default is `./RUN_ID`. */
  to?: string;
  force?: boolean;
}

export interface Transfer {
  /** Where the files are now. */
  directory: string;
  /** What was copied. */
  files: { path: string; size: number }[];
  /** How many files were there already. */
  unchanged: number;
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

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
  hint: string | null;
}

export interface Run {
  readonly id: string;
  /** The last status that this client heard, without asking again. */
  readonly snapshot: RunStatus;
  status(options?: CallOptions): Promise<RunStatus>;
  /** The status now and at each change, until the run is done. */
  watch(options?: CallOptions): AsyncIterable<RunStatus>;
  wait(options?: CallOptions & { timeout?: Duration }): Promise<RunStatus>;
  logs(options?: LogOptions): AsyncIterable<Buffer>;
  cancel(options?: CallOptions & { task?: number }): Promise<RunStatus>;
  /** Sends a signal, such as `USR1`, to the run's program. */
  kill(name: string, options?: CallOptions & { task?: number }): Promise<RunStatus>;
  retry(options?: RetryOptions): Promise<Run>;
  /** What `pull` would fetch. */
  files(options?: CallOptions & { paths?: readonly string[] }): Promise<{ path: string; size: number }[]>;
  pull(options?: PullOptions): Promise<Transfer>;
  results(options?: CallOptions): Promise<ResultRow[]>;
  samples(options?: CallOptions & { task?: number }): Promise<UsageSample[]>;
  exec(words: readonly string[], options?: ExecOptions): Promise<ExecResult[]>;
  /** Gives this process's terminal to a shell, or to `words`, on a node. Resolves to the exit code. */
  shell(
    options?: CallOptions & { node?: number; words?: readonly string[]; sync?: boolean; cwd?: string },
  ): Promise<number>;
  /** A `Host` block with which plain `ssh` lands inside the allocation. */
  sshConfig(options?: CallOptions): Promise<string>;
  dial(endpoint: Endpoint, options?: CallOptions): Promise<Duplex>;
  /** Listens on this machine's loopback and carries connections to the endpoint. */
  forward(endpoint: Endpoint, options?: CallOptions & { localPort?: number }): Promise<Tunnel>;
  /** Listens on the run's first node and carries connections to a port on this machine's loopback. */
  expose(localPort: number, options?: CallOptions): Promise<Tunnel>;
  down(options?: CallOptions): Promise<RunStatus>;
}

/** Disposing of it releases the nodes. */
export interface Allocation extends Run, AsyncDisposable {}

export interface Cluster extends AsyncDisposable {
  readonly name: string;
  submit(job: Job, options?: SubmitOptions): Promise<Run>;
  /** What `submit` would send. Changes nothing. */
  plan(job: Job, options?: SubmitOptions): Promise<Plan>;
  /** Slurm's guess at when the job would start. Rejects if it cannot run here. */
  estimateStart(job: Job, options?: SubmitOptions): Promise<Date>;
  up(job: Job, options?: UpOptions): Promise<Allocation>;
  /** A run by id, name or Slurm id; without one, the newest. */
  get(ref?: string, options?: CallOptions): Promise<Run>;
  /** The run that this process is part of. */
  current(): Promise<Run>;
  /** Newest first: live runs, the last 20 that ended, and the user's other Slurm jobs. */
  list(options?: ListOptions): Promise<RunStatus[]>;
  /** Deletes ended runs and what only they used. Resolves to those runs. */
  remove(
    runs: readonly string[] | { olderThan: Duration },
    options?: CallOptions & { dryRun?: boolean },
  ): Promise<RunStatus[]>;
  /** Runs a command on the login node, in the user's home. */
  exec(
    words: readonly string[],
    options?: Pick<ExecOptions, 'signal' | 'interrupt' | 'stdin' | 'stdout' | 'stderr'>,
  ): Promise<ExecResult>;
  upload(source: string | Readable, target: string, options?: TransferOptions): Promise<Transfer>;
  download(source: string, target: string | Writable, options?: TransferOptions): Promise<Transfer>;
  nodes(options?: CallOptions & { name?: string }): Promise<(NodeInfo & { cluster: string; jobs?: NodeJob[] })[]>;
  gpus(options?: CallOptions): Promise<{ cluster: string; type: string; total: number; free: number }[]>;
  partitions(options?: CallOptions): Promise<(PartitionInfo & { cluster: string })[]>;
  check(options?: CallOptions): Promise<Check[]>;
  /** Ends the session. Runs carry on. */
  close(): Promise<void>;
}

export interface NodeJob {
  slurmId: string;
  user: string;
  name: string;
  state: string;
}
