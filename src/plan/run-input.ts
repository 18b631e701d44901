// What the planner is given.

import type { Facts } from '../slurm/facts.js';
import type { Snapshot } from '../snapshot/index.js';
import type { ClusterSpec, JobSpec } from '../spec/resolved.js';
import type { ArrayLimits } from './chunks.js';
import type { SiteQuirks } from './options.js';
import type { Pairs } from './pairs.js';
import type { Chunk, Dependency, FrozenJob, RunHeader, Submission } from './records.js';

/** A run that is about to be submitted, with everything that does not depend on the site's limits. */
export interface RunInput extends Pick<Submission, 'beside' | 'fresh'> {
  header: RunHeader;
  /** 1 at first. Each `sortie retry` or `sortie extend` adds one. */
  submissionNumber: number;
  firstAttempt: number;
  job: JobSpec;
  frozen: FrozenJob;
  /** The tasks of this submission, sorted. The job's `sweep` has their rows, in the same order. */
  tasks?: number[];
  /** By task: the number of its next attempt. Only workers need it, since a task's own job reads its events. */
  nextAttempts?: Map<number, number>;
  /** By needed run: the tasks that are paired with one of another number. */
  pairs?: Record<string, Pairs>;
  /** The tasks that are pruned from the start, since their partners are. */
  pruned?: number[];
  /** The run's live jobs that this submission replaces, as `SUBMISSION/SLURM_ID`. */
  follows?: string[];
  /** The dependencies that are not yet met. */
  needs: Dependency[];
  /** Set if the run is cancelled without being queued, because a run that it needs has already ended the wrong way. */
  unmet?: string;
  /** Absent where the run keeps the code that it has. */
  snapshot?: Snapshot;
  secrets: Record<string, string>;
  /** With `notify`. Without `text`, the run keeps the one that it has. It is queued where `placedLike` is. */
  notifier?: { text?: string; secrets: Record<string, string>; placedLike: JobSpec };
  git?: Submission['git'];
  shape?: Submission['shape'];
  /** The job is held until Slurm has accepted all jobs of its pipeline. */
  gated?: boolean;
  /** Its shared builds are made anew, once for all runs with this id. */
  rebuildId?: string;
}

/** What the planner knows about the cluster. */
export interface PlanContext {
  cluster: ClusterSpec;
  limits: ArrayLimits;
  quirks: SiteQuirks;
  programId: string;
  facts?: Facts;
  /** The latest submission of another run, unless that has ended. */
  latestSubmissionOf(id: string): { number: number; chunks: Chunk[] } | undefined;
}
