// What the library reports. Every type here is also the CLI's `--json` output.
import type { Job } from '../spec/types.js';

/** The set may grow. */
export type RunKind = 'job' | 'sweep' | 'pipeline' | 'allocation' | 'foreign';

/** The set may grow: `done` says whether a run has ended. */
export type RunState =
  | 'pending'
  | 'running'
  | 'suspended'
  | 'completed'
  | 'failed'
  | 'cancelled'
  | 'timeout'
  | 'out_of_memory'
  | 'node_failed'
  | 'preempted'
  | 'unknown';

export interface Worker {
  host: string;
  address: string;
  port: number | null;
}

export interface Usage {
  cpuSeconds: number;
  /** Of the node that used most. */
  peakMemoryBytes: number;
  elapsedSeconds: number;
  /** What the run held, over all its nodes. */
  cpus?: number;
  /** What the run held on each node. */
  memoryBytes?: number;
  timeLimitSeconds?: number;
  /** The mean over samples and GPUs. */
  gpuPercent?: number;
  peakGpuMemoryBytes?: number;
  gpuMemoryBytes?: number;
  /** CPU time and memory leave out some of what the program started with its own `srun`. */
  partial?: boolean;
}

/** Use at one moment, over all ranks. */
export interface UsageSample {
  seconds: number;
  cpus: number;
  memoryBytes: number;
  gpuPercent?: number;
  gpuMemoryBytes?: number;
}

/** What a task asks Slurm for. Memory and GPUs are for each node, and CPUs for each rank. */
export interface TaskResources {
  cpus?: number;
  memoryBytes?: number;
  timeLimitSeconds?: number;
  gpus?: number;
  gpuType?: string;
}

export interface AttemptStatus {
  attempt: number;
  startedAt: string;
  endedAt: string | null;
  exitCode: number | null;
  nodes: string[];
  /** What it had, with `retry.grow`. Memory is for each node. */
  memoryBytes?: number;
  timeLimitSeconds?: number;
  /** What could not grow any further: it had the most that its partition and QOS allow. */
  capped?: ('memory' | 'time')[];
}

export interface TaskStatus {
  index: number;
  /** Its value in the `taskId` column. Null in a sweep without one. */
  id: string | null;
  /** It was given up with `cancel --prune`, so it does not fail the sweep. */
  pruned: boolean;
  params: Record<string, string>;
  state: RunState;
  exitCode: number | null;
  attempt: number;
  /** The git commit of the code that it ran, or is to run. Null for code that is not in git. */
  commit: string | null;
  /** Only if that code had uncommitted changes. */
  dirty?: boolean;
  directory: string;
  reason: string | null;
  startedAt: string | null;
  endedAt: string | null;
  usage?: Usage;
  /** If resources come from the sweep's columns. */
  resources?: TaskResources;
  /** If it has had more than one. */
  attempts?: AttemptStatus[];
}

/** The rank that failed first. */
export interface Failure {
  group: string | null;
  rank: number;
  node: string;
}

/** A job that a run has submitted with `sbatch`. Its Slurm id is a ref, so `get` gives the rest. */
export interface ChildJob {
  slurmId: string;
  state: RunState;
  done: boolean;
  exitCode: number | null;
}

export interface RunStatus {
  id: string;
  name: string;
  cluster: string;
  kind: RunKind;
  experiment: string | null;
  note: string | null;
  /** `remove` leaves it and its files alone. */
  keep: boolean;
  slurmIds: string[];
  /** The Slurm ids of the jobs that it has submitted with `sbatch`, and of those that these have submitted. */
  children: string[];
  /** The state of each of them, if there are any. */
  childJobs?: ChildJob[];
  state: RunState;
  done: boolean;
  /** Slurm could not be asked: this is the last known state. */
  stale: boolean;
  reason: string | null;
  exitCode: number | null;
  attempt: number;
  nodes: string[];
  directory: string | null;
  submittedAt: string | null;
  startedAt: string | null;
  endedAt: string | null;
  /** Slurm's estimate, while pending. */
  estimatedStartAt?: string;
  /** When the time limit ends it, while running. */
  expiresAt?: string;
  /** What it runs, as a shell would take it. A pipeline has a line for each job. A listing cuts a long one short. */
  command?: string;
  git?: { commit: string | null; dirty: boolean };
  /** The run whose code and settings it started from, with `--from`. */
  from?: string;
  key?: string;
  /** Of an allocation or a run with groups: every node is set up and every port is open. */
  ready?: boolean;
  /** Of an allocation: each node's name and address. */
  hosts?: { host: string; address: string }[];
  /** Of an allocation; null is never. */
  idleSeconds?: number | null;
  /** The allocation that this run is inside. */
  allocation?: string;
  /** The pipeline that this run is part of. */
  pipeline?: string;
  groups?: Record<string, Worker[]>;
  counts?: Partial<Record<RunState, number>>;
  /** Of a packed sweep: the most workers at once, the slots of each, and how many workers are running. */
  packing?: { workers: number; slots: number; running: number };
  jobs?: Record<string, RunStatus>;
  failure?: Failure;
  /** Only from `remove`, in a dry run or with `files`. */
  freed?: Freed;

  // The rest is only in detailed reports: `status()`, not `list()` or `watch()`.
  tasks?: TaskStatus[];
  usage?: Usage;
  /** The end of the output of what failed. */
  lastLines?: string[];
  /** What to do next. */
  hints?: string[];
  attempts?: AttemptStatus[];
  /** Its links into other runs, by their path. `run` is the id that a name stood for at submission. */
  links?: Record<string, { run: string; path: string }>;
  /** The description as submitted. */
  job?: Job;
}

/** Space on the cluster's disk, as a quota counts it. */
export interface DiskSize {
  bytes: number;
  /** Folders and symbolic links count too. */
  files: number;
  /** The true size is larger: the count ran out of time, or could not read something. */
  partial?: boolean;
}

/** What deleting a run, or some of its files, frees. */
export interface Freed extends DiskSize {
  /** With `files`: the first few, as `RUN/PATH` within the store's `runs` folder. */
  examples?: string[];
}

export interface DiskUsage extends DiskSize {
  /** A run's id, the folder of a shared build in the store, `uploads` or `other`. */
  id: string;
  /** The set may grow. */
  kind: RunKind | 'environment' | 'image' | 'uploads' | 'other';
  cluster: string;
}

/** A run that stops when another is cancelled. */
export interface StoppedRun {
  id: string;
  name: string;
  /** Only those of its tasks stop that are paired with a task which stops. */
  pairedTasksOnly: boolean;
}

export interface ResultRow {
  index: number;
  /** Only in a sweep with `taskId`. */
  id?: string;
  /** Only for a task that was pruned. */
  pruned?: boolean;
  /** The job's `params`, and the task's values in the sweep. */
  params: Record<string, string>;
  state: RunState;
  /** The JSON object that the task wrote to `$SORTIE_RESULT`. */
  result: Record<string, unknown> | null;
  run: string;
  elapsedSeconds: number | null;
  /** Null if it was not measured, as for a task that a worker ran. */
  peakMemoryBytes: number | null;
  /** The git commit of the code that made the result. Null for code that is not in git. */
  commit: string | null;
  /** Only if that code had uncommitted changes. */
  dirty?: boolean;
  /** Only if the run's tasks ran different code or commands. The oldest of those is 1. */
  codeVersion?: number;
  /** Why a result file could not be read. */
  problem?: string;
}

/** Of the finite numbers in one column. */
export interface Statistics {
  count: number;
  mean: number | null;
  /** The sample standard deviation, which divides by `count - 1`. Null for fewer than two numbers. */
  std: number | null;
}

/** The tasks that have the same values in the columns that results are grouped by. */
export interface ResultGroup {
  /** Those values, by column. */
  group: Record<string, unknown>;
  /** How many of the tasks have completed. Only they are in the statistics. */
  count: number;
  /** How many have not. */
  incomplete: number;
  /** By column, such as `val.loss`. */
  statistics: Record<string, Statistics>;
}

/** What `submit` would send. */
export interface Plan {
  cluster: string;
  runs: {
    name: string;
    kind: RunKind;
    /** The arguments of `sbatch`, or of `srun` for a run inside an allocation. */
    options: string[];
    /** The steps of the job as bash, for reading. Secrets appear by name only. */
    script: string;
    /** With `partition: auto`: the partitions that the job is offered to, and when Slurm would start it in each. */
    partitions?: { name: string; estimatedStartAt: string | null }[];
    tasks?: number;
    /** Of a packed sweep: the most workers at once, and the tasks that each runs at once. */
    workers?: number;
    slots?: number;
    /** Every Slurm array of a sweep. `options` has only the first. A task's number is its index plus `offset`. */
    arrays?: {
      indices: string;
      offset: number;
      /** Its share of `parallel`, where the arrays differ. */
      parallel?: number;
      /** Where tasks differ in their resources: its own options, in place of the run's. */
      options?: string[];
    }[];
    /** A sweep's first five tasks. `command` is as a shell would take it, with a line for each group that has one. */
    firstTasks?: { index: number; params: Record<string, string>; command: string }[];
  }[];
  files: { path: string; size: number }[];
  /** Of these files, what the cluster is not known to have. */
  uploadBytes: number;
}

export interface Progress {
  action: 'upload' | 'download';
  bytes: number;
  totalBytes: number;
}
