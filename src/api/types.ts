// The two handles of the library. The classes behind them stay private.

import type { Duplex, Readable, Writable } from 'node:stream';
import type { Endpoint, ExecOptions, ExecResult, Tunnel, UpOptions } from '../exec/types.js';
import type { Check, CheckOptions, NodeJob } from '../inventory/types.js';
import type {
  CancelOptions,
  DiffOptions,
  Exported,
  ExportOptions,
  ExtendOptions,
  GroupOptions,
  LabelOptions,
  ListOptions,
  LogOptions,
  MeasureOptions,
  RemoveOptions,
  RetryOptions,
  RunDiff,
  RunFilter,
  SubmitOptions,
  TaskRef,
  TaskRefs,
  WaitOptions,
} from '../runs/types.js';
import type { UsageOptions, UsageReport } from '../runs/usage/types.js';
import type { NodeInfo, PartitionInfo } from '../slurm/facts.js';
import type { Duration, Job } from '../spec/types.js';
import type { CallOptions } from '../state/options.js';
import type { DiskUsage, Plan, ResultGroup, ResultRow, RunStatus, UsageSample } from '../state/types.js';
import type { FilesOptions, PulledRun, PullOptions, Transfer, TransferOptions } from '../transfer/types.js';

export type {
  CallOptions,
  CancelOptions,
  Check,
  CheckOptions,
  DiffOptions,
  Endpoint,
  ExecOptions,
  ExecResult,
  Exported,
  ExportOptions,
  ExtendOptions,
  GroupOptions,
  LabelOptions,
  ListOptions,
  LogOptions,
  MeasureOptions,
  NodeJob,
  PulledRun,
  PullOptions,
  RemoveOptions,
  RetryOptions,
  RunDiff,
  RunFilter,
  SubmitOptions,
  TaskRef,
  TaskRefs,
  Transfer,
  TransferOptions,
  Tunnel,
  UpOptions,
  UsageOptions,
  UsageReport,
  WaitOptions,
};

export interface ConnectOptions {
  /** Lets `ssh` ask on the terminal for a password, a second factor or a new host key. */
  interactive?: boolean;
  /** Hears warnings and progress, such as a reconnection. */
  onNote?: (text: string) => void;
}

export interface Run {
  readonly id: string;
  /** The last status that this client heard, without asking again. */
  readonly snapshot: RunStatus;
  status(options?: CallOptions): Promise<RunStatus>;
  /** The status now and at each change, until the run is done. */
  watch(options?: CallOptions): AsyncIterable<RunStatus>;
  wait(options?: CallOptions & WaitOptions): Promise<RunStatus>;
  logs(options?: LogOptions): AsyncIterable<Buffer>;
  cancel(options?: CallOptions & CancelOptions): Promise<RunStatus>;
  /** Sends a signal, such as `USR1`, to the run's program. */
  kill(name: string, options?: CallOptions & { task?: TaskRef }): Promise<RunStatus>;
  retry(options?: RetryOptions): Promise<Run>;
  /** Runs the points of a sweep that are new or changed, and in a pipeline what depends on them. */
  extend(options?: ExtendOptions): Promise<Run>;
  /** Changes the run's experiment or note, or protects it from `remove`. */
  label(options: LabelOptions): Promise<RunStatus>;
  /** From this run's frozen code and settings to the other's. Without `other`, from its code to the working tree. */
  diff(other?: Run, options?: DiffOptions): Promise<RunDiff>;
  /** Writes an archive with the code, a job file, the logs and the results, in which `sortie run` repeats the run. */
  export(options?: ExportOptions): Promise<Exported>;
  /** What `pull` would fetch. */
  files(options?: CallOptions & FilesOptions): Promise<{ path: string; size: number }[]>;
  pull(options?: PullOptions): Promise<Transfer>;
  /** `sort` names a column, such as `val.loss`. With `-` before it, the order is descending. */
  results(options?: CallOptions & { sort?: string }): Promise<ResultRow[]>;
  samples(options?: CallOptions & { task?: TaskRef }): Promise<UsageSample[]>;
  exec(words: readonly string[], options?: ExecOptions): Promise<ExecResult[]>;
  /** Gives this process's terminal to a shell, or to `words`, on a node. Resolves to the exit code. */
  shell(
    options?: CallOptions & { node?: number; words?: readonly string[]; sync?: boolean; cwd?: string },
  ): Promise<number>;
  /** A `Host` block with which plain `ssh` lands inside the allocation. */
  sshConfig(options?: CallOptions): Promise<string>;
  dial(endpoint: Endpoint, options?: CallOptions): Promise<Duplex>;
  /**
   * Listens on this machine's loopback and carries connections to the endpoint. It first waits for a queued run to start.
   * For a plain port, `node` says which of the run's nodes has it, counted from 0.
   */
  forward(endpoint: Endpoint, options?: CallOptions & { localPort?: number; node?: number }): Promise<Tunnel>;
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
  /** The disk space of these runs, largest first. Without refs: of every run, and of what they share. */
  du(refs?: readonly string[], options?: MeasureOptions): Promise<DiskUsage[]>;
  /** The count, mean and standard deviation of these runs' results, for each group of tasks. */
  groupResults(runs: readonly string[] | { experiment: string }, options: GroupOptions): Promise<ResultGroup[]>;
  /** Deletes ended runs and what only they used. Resolves to those runs. A filter passes over what must stay. */
  remove(
    runs: readonly string[] | RunFilter | { olderThan: Duration },
    options?: CallOptions & RemoveOptions,
  ): Promise<RunStatus[]>;
  /** Pulls each run into a folder `RUN_ID`. With `watch`, that includes the runs that join the experiment meanwhile. */
  pull(runs: readonly string[] | { experiment: string }, options?: PullOptions): Promise<PulledRun[]>;
  /** Runs a command on the login node, in the user's home. */
  exec(
    words: readonly string[],
    options?: Pick<ExecOptions, 'signal' | 'interrupt' | 'stdin' | 'stdout' | 'stderr'>,
  ): Promise<ExecResult>;
  upload(source: string | Readable, target: string, options?: TransferOptions): Promise<Transfer>;
  download(source: string, target: string | Writable, options?: TransferOptions): Promise<Transfer>;
  nodes(options?: CallOptions & { name?: string }): Promise<(NodeInfo & { cluster: string; jobs?: NodeJob[] })[]>;
  /** `waitingJobs` counts all users' pending jobs and array tasks. It is null where the site hides other users' jobs. */
  partitions(options?: CallOptions): Promise<(PartitionInfo & { cluster: string; waitingJobs: number | null })[]>;
  /** `unusable` GPUs are idle but not free, because their node has no free CPU or memory. */
  gpus(
    options?: CallOptions,
  ): Promise<{ cluster: string; type: string; total: number; free: number; unusable?: number }[]>;
  /** The CPU and GPU hours of the user's jobs, their fair share, and the runs that left most idle. */
  usage(options?: UsageOptions): Promise<UsageReport>;
  check(options?: CheckOptions): Promise<Check[]>;
  /** Ends the session. Runs carry on. */
  close(): Promise<void>;
}
