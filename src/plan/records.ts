// The JSON files of a run's folder. docs/run-folder.md describes the format; a change to it needs a new FORMAT.

import type { PlanLine } from '../protocol/plan.js';
import type { Request } from '../slurm/demand.js';
import type { JobOrigin } from '../spec/job.js';
import type { Condition, Job } from '../spec/types.js';
import type { Pairs } from './pairs.js';

export const FORMAT = 1;

/** `run.json`: the facts about a run that never change. */
export interface RunHeader {
  format: number;
  id: string;
  name: string;
  kind: 'job' | 'sweep' | 'pipeline' | 'allocation';
  /** As submitted. The journal has later changes to this and to the note. */
  experiment?: string;
  note?: string;
  key?: string;
  /** Hashes of the job and of its code. They tell whether a run submitted again with this key is the same. */
  fingerprints?: { job: string; code: string };
  /** A pipeline's run ids by job name, each after those it needs. */
  jobs?: Record<string, string>;
  /** The id of the run whose code and settings it started from. */
  from?: string;
  /** The id of the pipeline that this run is a job of. */
  pipeline?: string;
  /** The id of the allocation that this run is inside. */
  allocation?: string;
  /** An allocation ends after this long without use. Null is never. */
  idleSeconds?: number | null;
  /** The folder that the job works in, if that is not in the run's folder. */
  remote?: string;
  /** The sweep's tasks all work in the run's own `work` folder. */
  sharedFolder?: true;
  /** The column that names a sweep's tasks. */
  taskId?: string;
  /** Tells one project from another, so that `exec` never syncs the wrong one. */
  project?: string;
}

/** One sbatch call. A task's number is `offset` plus its array index. */
export interface Chunk {
  offset: number;
  /** Slurm's `--array` ranges; empty for a job that is not an array. */
  indices: string;
  /** The rest is only there if a sweep's tasks differ in their resources. It replaces what the submission says. */
  request?: Request;
  roles?: RoleSummary[];
  /** Its share of the sweep's `parallel`. */
  parallel?: number;
}

export interface Dependency {
  /** A run id, or `#` and the Slurm id of an external job. */
  id: string;
  on: Condition;
  /** For `each`: the tasks that need one of another number. */
  pairs?: Pairs;
}

/** How a packed submission is run. Its one chunk, if it has any, is an array of workers and not of tasks. */
export interface Packing {
  /** The most that run at once. */
  workers: number;
  /** How many there are, with the spare. */
  jobs: number;
  slots: number;
  /** Its tasks, as ranges, by the number of their first attempt in it. */
  sets: { tasks: string; attempt: number }[];
}

export const chunkOfWorkers = ({ jobs }: Packing): Chunk => ({ offset: 0, indices: jobs > 1 ? `0-${jobs - 1}` : '0' });

export interface RoleSummary {
  /** A group's name, `main` or `controller`. */
  name: string;
  /** Ranks over all nodes. */
  count: number;
  nodes: number;
  /** The log's file name. Unless it is plain `log`, each rank adds its number. */
  log: string;
}

/** `round.N`: one submission of a run. That is the first, or one made by `sortie retry` or `sortie extend`. */
export interface Submission {
  firstAttempt: number;
  chunks: Chunk[];
  packing?: Packing;
  request: Request;
  /** The resources as the user stated them, to compare a repeated `up` with. */
  shape?: Record<string, string>;
  roles: RoleSummary[];
  hasGroups?: boolean;
  heterogeneous?: boolean;
  needs: Dependency[];
  /** The earlier submissions that still had live tasks, and kept them. */
  beside?: number[];
  /** The tasks, as ranges, that start in a new working copy. `all` for a run without tasks. */
  fresh?: string;
  startTimeoutSeconds?: number;
  git?: { commit: string | null; dirty: boolean };
  /** For listings, and empty if the job has none. The first release did not record it. */
  command?: string;
}

/** The snapshot of the project that a run uses. */
export interface FrozenCode {
  id: string;
  packs: string[];
  /** Files that the packs hold and the snapshot does not. */
  dead: string[];
  /** The empty folders, which no pack holds. */
  folders?: string[];
}

/** What a job needs to run in a container, or behind a proxy. */
export interface RuntimeEnvironment {
  /** Changes when an image does, so that environments built in it are built again. */
  identity: string;
  /** More lines for the plan. */
  plan: PlanLine[];
  /** Folders of the store that `rm` must keep while the run exists. */
  uses: string[];
}

/** For a job with `here`: enough to tell that another shell's environment differs, without any value. */
export interface ShellSummary {
  names: string[];
  /** Hashes of the variables that name the loaded modules and environments. */
  software: Record<string, string>;
}

/** `job.N.json`: all that a retry needs to submit the same again. */
export interface FrozenJob {
  job: Job;
  /** The first release did not record it. */
  origin?: JobOrigin;
  code: FrozenCode;
  /** The pack that the run's `attached` folder comes from. */
  attached?: string;
  /** Of the files in `setup.inputs`. */
  inputsHash?: string;
  /** By path in the run's folder: `path:TEXT`, `run:RUN/PATH`, `task:RUN/PATH` or `named:RUN/`. */
  links: Record<string, string>;
  /** By path, the run that a link leads into. The first release did not record it, nor does a `path:` target say. */
  linkedRuns?: Record<string, string>;
  /** The sweeps that it needs `on: each`, also those that had completed by then. */
  pairedWith?: string[];
  shell?: ShellSummary;
  /** With `notify`. Its text may hold a token, so that is in a file of its own. */
  notifier?: { mail?: string; hasText: boolean };
  /** The runtime environment, under the name that stored runs have for it. */
  surroundings?: RuntimeEnvironment;
}
