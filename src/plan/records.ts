// The JSON files of a run's folder. docs/run-folder.md describes the format; a change to it needs a new FORMAT.
import type { Request } from '../slurm/demand.js';
import type { Condition, Job } from '../spec/types.js';

export const FORMAT = 1;

/** `run.json`: what never changes. */
export interface Header {
  format: number;
  id: string;
  name: string;
  kind: 'job' | 'sweep' | 'pipeline' | 'allocation';
  experiment?: string;
  key?: string;
  /** Of the description and of the code, to tell whether a repeated key means the same. */
  fingerprints?: { job: string; code: string };
  /** A pipeline's run ids by job name, each after those it needs. */
  jobs?: Record<string, string>;
  pipeline?: string;
  allocation?: string;
  idleSeconds?: number | null;
  /** The working copy, where it is not in the run's folder. */
  remote?: string;
  /** Tells one project from another, so that `exec` never syncs the wrong one. */
  project?: string;
}

/** One sbatch call. A task's number is `offset` plus its array index. */
export interface Chunk {
  offset: number;
  /** Slurm's `--array` ranges; empty for a job that is no array. */
  indices: string;
}

export interface Need {
  /** A run id, or `#` and the Slurm id of a job from elsewhere. */
  id: string;
  on: Condition;
}

export interface RoleSummary {
  /** A group's name, `main` or `controller`. */
  name: string;
  /** Ranks over all nodes. */
  count: number;
  nodes: number;
  /** The log's file name; a rank's number follows it unless it is plain `log`. */
  log: string;
}

/** `round.N`: one submission, the first or a retry by hand. */
export interface Round {
  firstAttempt: number;
  chunks: Chunk[];
  request: Request;
  /** The resources as the user stated them, to compare a repeated `up` with. */
  shape?: Record<string, string>;
  roles: RoleSummary[];
  hasGroups?: boolean;
  heterogeneous?: boolean;
  needs: Need[];
  startTimeoutSeconds?: number;
  git?: { commit: string | null; dirty: boolean };
}

export interface Code {
  id: string;
  packs: string[];
  dead: string[];
}

/** What a job needs to run in a container, or behind a proxy. */
export interface Surroundings {
  /** Changes when an image does, so that environments built in it are built again. */
  identity: string;
  /** More lines for the plan. */
  plan: [string, string][];
  /** Folders of the store that `rm` must keep while the run exists. */
  uses: string[];
}

/** `job.N.json`: all that a retry needs to submit the same again. */
export interface Frozen {
  job: Job;
  code: Code;
  inputsHash?: string;
  /** By path in the run's folder: `path:TEXT`, `run:RUN/PATH` or `task:RUN/PATH`. */
  links: Record<string, string>;
  surroundings?: Surroundings;
}
