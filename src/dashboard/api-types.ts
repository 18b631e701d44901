// What the dashboard's server sends to its page, besides the library's own types.

import type { ErrorCode } from '../core/errors.js';
import type { GpuCount } from '../slurm/gres.js';
import type { NodeInfo } from '../slurm/node-info.js';
import type { DiskUsage, RunStatus } from '../state/types.js';

export type { StoppedRun } from '../state/types.js';

export interface Problem {
  code: ErrorCode;
  message: string;
  hint: string | null;
}

export interface ClusterHealth {
  name: string;
  /** Which of the cluster's runs have been loaded. */
  loaded: 'nothing' | 'recent' | 'all';
  problem: Problem | null;
  /** The logs of failed runs are still being read for a search. */
  readingFailures: boolean;
}

export interface RunChanges {
  /** To send as `after` next time. */
  cursor: string;
  /** `runs` has all the runs, so the page must forget those that it had. */
  reset: boolean;
  clusters: ClusterHealth[];
  runs: RunStatus[];
  removed: Pick<RunStatus, 'cluster' | 'id'>[];
}

export interface LogPiece {
  cursor: string;
  /** `text` replaces the earlier text instead of continuing it. */
  reset: boolean;
  text: string;
  ended: boolean;
  /** The start of the log is left out. */
  cut: boolean;
}

export interface Inventory {
  nodes: NodeInfo[];
  gpus: GpuCount[];
}

/** Changes when the run, the task or a job of the pipeline begins another attempt, and with that another log. */
export function attemptsOf({ attempt, jobs = {} }: Pick<RunStatus, 'attempt' | 'jobs'>): string {
  return [attempt, ...Object.values(jobs).map((job) => job.attempt)].join();
}

export interface Sizes {
  measuredAt: string;
  rows: DiskUsage[];
}

export type Action = 'cancel' | 'retry' | 'extend' | 'release';

/** The page starts with at most this many lines from the end of a log. */
export const TAIL_LINES = 2000;
