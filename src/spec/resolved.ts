// Jobs and clusters after validation and layering: units are numbers, local paths absolute, short forms expanded.
import type { ClusterConfig, Condition, Job, RetryCause, SshConfig } from './types.js';

export interface GpuRequest {
  type?: string;
  count: number;
}

export interface ResourceSpec {
  nodes?: number;
  ranks?: number | 'gpus';
  cpus?: number | 'share';
  memoryMb?: number | 'share';
  /** Alternatives, never empty; absent when no GPU is wanted. */
  gpus?: GpuRequest[];
  partition?: string;
  features?: string[];
  exclusive?: boolean;
  mpi?: string;
  /** Nodes to keep off; set by the planner. */
  avoid?: string[];
}

export type CommandSpec = { text: string } | { words: string[] };

export type ImageSpec =
  | { kind: 'registry'; reference: string }
  | { kind: 'sif' | 'archive'; path: string; side: 'local' | 'cluster' }
  | {
      kind: 'dockerfile';
      dockerfile: string;
      context: string;
      target?: string;
      args: Record<string, string>;
      ssh: string[];
      cacheFrom: string[];
    };

/** Resources and image are complete: what the group does not state is already inherited from the job. */
export interface GroupSpec extends ResourceSpec {
  name: string;
  nodes: number;
  run?: CommandSpec;
  port?: number | 'auto';
  bind?: string;
  env: Record<string, string>;
  image?: ImageSpec;
}

export type WorkdirSpec =
  /** `start` is the folder the job starts in, relative to `root`; empty for the root itself. */
  { kind: 'ship'; root: string; start: string } | { kind: 'none' } | { kind: 'remote'; path: string };

export interface SweepSpec {
  names: string[];
  rows: string[][];
}

export interface ScriptSpec {
  text: string;
  args: string[];
  array?: { indices: number[] };
  /** Slurm file name patterns. */
  stdout?: string;
  stderr?: string;
  stdin?: string;
  /** Add to `stdout` and `stderr` files that exist, instead of emptying them. */
  append?: boolean;
  /** The sbatch options of the second and later components of a heterogeneous job. */
  components: Record<string, string | true>[];
}

export interface JobSpec extends ResourceSpec {
  /** Any text without control characters. */
  name: string;
  clusters: string[];
  /** `Infinity` asks for no limit. */
  timeSeconds?: number;
  account?: string;
  qos?: string;
  startTimeoutSeconds?: number;
  /** Long option names without dashes; `true` is a bare flag. */
  sbatch: Record<string, string | true>;
  workdir: WorkdirSpec;
  /** Path in the run's folder to an absolute local file or folder. */
  files: Record<string, string>;
  links: Record<string, string | { run: string; path: string }>;
  env: Record<string, string>;
  secrets: string[];
  image?: ImageSpec;
  mounts: Record<string, string>;
  /** `inputs` are absolute local paths; without them the setup belongs to this run alone. */
  setup?: { run: string; inputs?: string[]; on: 'node' | 'login' };
  activate?: string;
  run?: CommandSpec;
  /** `run` runs once, on the first node. */
  once?: boolean;
  script?: ScriptSpec;
  experiment?: string;
  key?: string;
  sweep?: SweepSpec;
  parallel?: number;
  after: { ref: string; on: Condition }[];
  retry?: { attempts: number; on: RetryCause[]; signal: string; warnSeconds: number };
  groups: GroupSpec[];
  /** A pipeline's jobs with the top-level defaults applied, each after those it depends on. `name` is the job's key. */
  jobs: JobSpec[];
  /** The layered description in job file form, with no secret values: what `status` shows and `retry` starts from. */
  source: Job;
}

/** A cluster's config with its preset applied. */
export interface ClusterSpec {
  name: string;
  ssh?: SshConfig;
  root: string;
  /** Job defaults, lowest priority first: the preset's, then the config's. */
  defaults: Job[];
  prolog: string;
  gpus: Record<string, string>;
  features: Record<string, string>;
  container: NonNullable<ClusterConfig['container']>;
  proxy?: string;
}
