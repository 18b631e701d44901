import type { Duration, Job } from '../spec/types.js';
import type { CallOptions } from '../state/options.js';
import type { DiskSize, RunState } from '../state/types.js';
import type { TransferOptions } from '../transfer/types.js';

export interface SubmitOptions extends TransferOptions {
  /**
   * A job file, batch script, SkyPilot task or Oumi job. The job's own keys override it.
   * `CLUSTER:PATH` is a batch script that lies on the cluster.
   */
  file?: string;
  format?: string;
  /** The file's arguments. */
  args?: string[];
  /** For a batch script: options as on sbatch's command line, such as `['--array=2,7', '-n', '6']`. */
  sbatchArgs?: string[];
  dotenv?: string[];
  /** Where relative paths and the project are found. The default is the current folder. */
  cwd?: string;
  /** Take the frozen code and the settings of this run, in place of a file and the project. `args` replace its command. */
  from?: string;
  /** With `from`: only these tasks of that sweep, with the code that they had. */
  task?: TaskRefs;
  /** Queue inside this allocation. */
  in?: string;
  /** Sets `sync` of the job's remote workdir, so that the folder is first brought up to date with the project. */
  sync?: boolean;
  maxUploadBytes?: number;
  /** Build the setup and the images anew. Runs that use the old builds keep them. */
  rebuild?: boolean;
}

export interface ListOptions extends CallOptions {
  all?: boolean;
  since?: Duration;
  state?: RunState | readonly RunState[];
  experiment?: string;
  /** Only runs of this name. */
  name?: string;
}

/** A label that is left out stays as it is. An empty text removes one. */
export interface LabelOptions extends CallOptions {
  experiment?: string;
  note?: string;
  /** Protects the run and its files from `remove`. */
  keep?: boolean;
}

export interface MeasureOptions extends CallOptions {
  /** Counting stops after this long, and the sizes that it has not finished are `partial`. */
  timeout?: Duration;
  /** Hears how much has been counted so far. */
  onProgress?: (counted: DiskSize) => void;
}

/** Selects the ended runs that pass every test that is given. Of a list, any one value will do. */
export interface RunFilter {
  /** They ended longer ago than this. */
  olderThan?: Duration;
  state?: RunState | readonly RunState[];
  experiment?: string | readonly string[];
  /** They have one of these ids, such as those that a dry run gave. */
  among?: readonly string[];
}

export interface RemoveOptions extends MeasureOptions {
  /** Delete nothing, and give each status its `freed`. */
  dryRun?: boolean;
  /** Keep the runs, and delete the files they made that match a pattern, such as `*.pt`. */
  files?: string | readonly string[];
}

/** A task's number, or text as for `--task`: a number, a range or an id, or several with commas between them. */
export type TaskRef = number | string;
export type TaskRefs = TaskRef | readonly TaskRef[];

export interface CancelOptions extends CallOptions {
  task?: TaskRefs;
  /** Give these tasks up: they do not fail the sweep, and are not retried. */
  prune?: boolean;
  /** Also cancel the jobs that it has submitted with `sbatch`. */
  children?: boolean;
}

export interface WaitOptions extends CallOptions {
  timeout?: Duration;
  /** Also wait for the jobs that it has submitted with `sbatch`. `childJobs` says how they ended. */
  children?: boolean;
}

export interface LogOptions extends CallOptions {
  follow?: boolean;
  /** The last lines of each log, within its last megabyte, or a kilobyte a line if that is more. */
  tail?: number;
  task?: TaskRef;
  rank?: number;
  group?: string;
  attempt?: number;
  /** Begin with this attempt, even if a later one is under way. */
  fromAttempt?: number;
  /** Only the tasks and jobs that the last `retry` or `extend` has submitted. */
  latest?: boolean;
}

/** With the task as a number. */
export type LogRequest = Omit<LogOptions, 'task'> & { task?: number };

export interface GroupOptions extends CallOptions {
  /** A column to sort by. A result's key, such as `val.loss`, stands for its mean, and `-KEY` is descending. */
  sort?: string;
  /** The columns whose values the tasks of a group share. */
  by: string | readonly string[];
  /** Also give statistics of the tasks' time and peak memory. */
  usage?: boolean;
}

export interface RetryOptions extends TransferOptions {
  /** Run exactly these tasks again, also if they completed. In a pipeline, what depends on them follows. */
  task?: TaskRefs;
  /** Take today's code instead of the frozen copy, and today's command from the file that the run came from. */
  sync?: boolean;
  /** Take the command from this file instead, as when the run's own has moved. It implies `sync`. */
  file?: string;
  /** These words replace the command. */
  words?: readonly string[];
  /** Build the setup and the images anew. Runs that use the old builds keep them. */
  rebuild?: boolean;
  changes?: Job;
  /** For a batch script: more changes, as options on sbatch's command line. */
  sbatchArgs?: string[];
  dotenv?: string[];
  cwd?: string;
}

/** Without `sweep`, the table file that the sweep came from is read again. */
export interface ExtendOptions extends TransferOptions {
  /** Rows, a table file, or values for some of the axes. The other axes keep the values that they have. */
  sweep?: Job['sweep'];
  /** How many points the draw has in all, with those that have run. */
  samples?: number;
  sampleSeed?: number;
  /** Give the new and changed tasks today's code and command, as for a retry. */
  sync?: boolean;
  dotenv?: string[];
  cwd?: string;
}

export interface DiffOptions extends TransferOptions {
  /** Compare only what these tasks ran, of each run that is a sweep. */
  task?: TaskRefs;
  /** Where the working tree is found, if the folder that the run came from is gone. */
  cwd?: string;
}

export interface RunDiff {
  /** A unified diff in git's form: the settings first, as the file `(settings)`. Empty if nothing differs. */
  text: string;
  files: { path: string; change: 'added' | 'removed' | 'changed' }[];
  /** The job keys that differ between two runs. */
  settings: string[];
}

export interface ExportOptions extends TransferOptions {
  /** The default is `./RUN_ID.tar.gz`. */
  to?: string;
  /** Replace the archive if it exists. */
  force?: boolean;
  /** Patterns of files that the run made, to leave out as `pull` would. */
  exclude?: readonly string[];
  /** Files with the values of the run's secrets, which are then kept out of the logs and results too. */
  dotenv?: string[];
}

export interface Exported {
  file: string;
  bytes: number;
  /** A sentence on each thing that the run had and the archive has not, such as a secret, an image or a link's target. */
  leftOut: string[];
}
