// What the server sends and the page reads, beyond the library's own types.
import type { RunStatus } from '../client/types.js';
import type { ErrorCode } from '../errors.js';
import type { NodeInfo } from '../slurm/node-info.js';

export interface Problem {
  code: ErrorCode;
  message: string;
  hint: string | null;
}

export interface ClusterHealth {
  name: string;
  /** How far the list reaches so far. */
  loaded: 'nothing' | 'recent' | 'all';
  problem: Problem | null;
}

export interface RunChanges {
  /** To send as `after` next time. */
  cursor: string;
  /** These are all the runs: forget the ones from before. */
  reset: boolean;
  clusters: ClusterHealth[];
  runs: RunStatus[];
  removed: Pick<RunStatus, 'cluster' | 'id'>[];
}

export interface LogPiece {
  cursor: string;
  /** This does not continue the text from before. */
  reset: boolean;
  text: string;
  ended: boolean;
}

export interface Inventory {
  nodes: NodeInfo[];
  gpus: { type: string; total: number; free: number }[];
}

export type Action = 'cancel' | 'retry' | 'release';

/** The most lines of each log that the page starts with. */
export const TAIL_LINES = 2000;
