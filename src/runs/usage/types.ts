import type { Duration } from '../../spec/types.js';
import type { CallOptions } from '../../state/options.js';

export interface UsageOptions extends CallOptions {
  /** How far to reach back. Default: 30d. */
  since?: Duration;
}

/** What the user's jobs have held in a period. Hours are those held, whether or not they were used. */
export interface UsageReport {
  cluster: string;
  /** The start of the period. Of a job that began earlier, only the rest counts. */
  since: string;
  /** `records` are sortie's own. They lack the jobs that were submitted without it, and the runs that were removed. */
  source: 'accounting' | 'records';
  cpuHours: number;
  /** Null where accounting does not track GPUs. */
  gpuHours: number | null;
  /** Slurm jobs that ran. Each task of an array is one. */
  jobs: number;
  /** From 0 to 1; higher starts sooner. Null where the site does not schedule by fair share. */
  fairShare: number | null;
  /** The account that the fair share is of. */
  account: string | null;
  /** The runs and jobs that left most idle: GPU hours first, then CPU hours. */
  wasteful: WastefulRun[];
}

export interface WastefulRun {
  /** A run's id, or the Slurm id of a job that was submitted without sortie. */
  id: string;
  name: string;
  cpuHours: number;
  gpuHours: number | null;
  /** Null where the use was not measured. */
  idleCpuHours: number | null;
  idleGpuHours: number | null;
}

/** One attempt of a Slurm job, and what it held. */
export interface Holding {
  /** As in `WastefulRun`. */
  owner: string;
  name: string;
  slurmId: string;
  account?: string;
  /** Seconds since 1970. */
  start: number;
  seconds: number;
  cpus: number;
  gpus: number;
  /** Absent where it was not measured. */
  cpuSeconds?: number;
}
