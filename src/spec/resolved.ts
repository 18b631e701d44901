// Jobs and clusters after validation and merging: units are numbers, local paths absolute, and short forms expanded.
import type { ResolvedKeys } from './keys/declaration.js';
import type { WorkdirSpec } from './keys/files.js';
import type { GROUP_KEYS } from './keys/groups.js';
import type { JOB_KEYS } from './keys/index.js';
import type { RESOURCE_KEYS } from './keys/resources.js';
import type { ClusterConfig, Job, SshConfig } from './types.js';

export type { ImageSpec } from './keys/image.js';
export type { GpuRequest } from './keys/resources.js';

export interface ResourceSpec extends ResolvedKeys<typeof RESOURCE_KEYS> {
  /** Nodes that the job must not get. The planner sets this. */
  avoid?: string[];
  /** What `partition: auto` came to, with Slurm's estimates in seconds since 1970. The planner sets this. */
  offers?: { partition: string; startTime?: number }[];
}

/** A group, with the resources and the image that it inherits from the job. */
export interface GroupSpec extends ResourceSpec, ResolvedKeys<typeof GROUP_KEYS> {
  name: string;
  nodes: number;
}

export interface SweepSpec {
  names: string[];
  /** One row of values for each task, in the order of `names`. */
  rows: string[][];
}

/** The keys that resolve from their own value alone. */
export type IndependentKeys = Omit<typeof JOB_KEYS, 'cluster' | 'sweep' | 'groups' | 'jobs'>;

/** A field for each key that is declared in keys/, and those below, which depend on more than one key. */
export interface JobSpec extends ResourceSpec, ResolvedKeys<IndependentKeys> {
  /** Any text without control characters. */
  name: string;
  clusters: string[];
  workdir: WorkdirSpec;
  sweep?: SweepSpec;
  /** A kill for memory must spare the batch step, which is to retry the job. The planner sets this. */
  sparesBatchStep?: boolean;
  groups: GroupSpec[];
  /** A pipeline's jobs with the top-level defaults applied, each after those it depends on. `name` is the job's key. */
  jobs: JobSpec[];
  /** The merged description in job file form, with no secret values. `status` shows it, and `retry` starts from it. */
  source: Job;
}

/** A cluster's config with its preset applied. */
export interface ClusterSpec {
  name: string;
  ssh?: SshConfig;
  root: string;
  /** In lower case, as Slurm keeps it. Absent for the login node's own cluster. */
  slurmCluster?: string;
  /** Job defaults, lowest priority first: the preset's, then the config's. */
  defaults: Job[];
  prolog: string;
  gpus: Record<string, string>;
  features: Record<string, string>;
  container: NonNullable<ClusterConfig['container']>;
  proxy?: string;
  /** Says that the preset's site has been retired. */
  presetNote?: string;
}
