// What the planner is given.

import type { ClusterSpec, JobSpec } from '../spec/resolved.js';
import type { ArrayLimits } from './chunks.js';
import type { SiteQuirks } from './options.js';
import type { Chunk, Dependency, FrozenJob, RunHeader, Submission } from './records.js';

/** A run that is about to be submitted, with everything that does not depend on the site's limits. */
export interface RunInput {
  header: RunHeader;
  /** 1 at first. Each `sortie retry` adds one. */
  submissionNumber: number;
  firstAttempt: number;
  job: JobSpec;
  frozen: FrozenJob;
  /** The tasks of this submission, sorted. */
  tasks?: number[];
  /** The dependencies that are not yet met. */
  needs: Dependency[];
  /** Set if the run is cancelled without being queued, because a run that it needs has already ended the wrong way. */
  unmet?: string;
  secrets: Record<string, string>;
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
  /** The chunks of another run, if it was submitted only once. */
  chunksOf(id: string): Chunk[] | undefined;
}
