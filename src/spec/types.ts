/** A duration with a unit: `90s`, `1h30m`, `2d`. */
export type Duration = string;
type Scalar = string | number | boolean;
/** Bash text, or a list of words that reach the program with no shell between. */
export type Command = string | readonly string[];

export interface Resources {
  nodes?: number;
  /** Copies of `run` per node, or one per GPU. */
  ranks?: number | 'gpus';
  /** Per rank. */
  cpus?: number | 'share';
  /** Per node, with a unit (`32G`), or `share`. */
  memory?: string;
  /** Per node: `2`, `a100`, `a100:2`, or a list of alternatives. */
  gpus?: number | string | readonly (number | string)[];
  partition?: string;
  features?: string | readonly string[];
  exclusive?: boolean;
  mpi?: string;
}

export interface Dockerfile {
  dockerfile: string;
  context?: string;
  target?: string;
  args?: Record<string, Scalar>;
  ssh?: boolean | string | readonly string[];
  cacheFrom?: string | readonly string[];
}

export interface Group extends Resources {
  run?: Command;
  port?: number | 'auto';
  bind?: string;
  env?: Record<string, Scalar>;
  image?: string | Dockerfile;
}

/** A script that runs as under `sbatch`: once, by its own interpreter, free to call `srun`. */
export interface BatchScript {
  /** Starts with `#!`. Its `#SBATCH` lines are only comments here. */
  text: string;
  args?: readonly string[];
  /** Task indices in Slurm's form: `0-9`, `1,3,10-20:2`. */
  array?: string | number;
  /** Slurm file name patterns. */
  output?: string;
  error?: string;
  input?: string;
  /** Add to `output` and `error` files that exist, instead of emptying them. */
  append?: boolean;
  /** The sbatch options of the second and later components of a heterogeneous job. */
  components?: readonly Record<string, Scalar>[];
}

export type Condition = 'success' | 'failure' | 'end' | 'each';
export type RetryCause = 'preempted' | 'node_failed' | 'timeout' | 'out_of_memory' | 'failed' | number;
type After = string | { ref: string; on?: Condition };

/** A job description: the same object as a job file. */
export interface Job extends Resources {
  name?: string;
  cluster?: string | readonly string[];
  time?: string | number;
  account?: string;
  qos?: string;
  startTimeout?: Duration;
  sbatch?: Record<string, Scalar>;
  /** With `local`, the job starts in `start` (a folder within it) wherever the caller stands. */
  workdir?: string | false | { remote: string } | { local: string; start?: string };
  files?: Record<string, string>;
  links?: Record<string, string | { run: string; path?: string }>;
  env?: Record<string, Scalar>;
  secrets?: readonly string[];
  image?: string | Dockerfile;
  mounts?: Record<string, string>;
  setup?: string | { run: string; inputs?: readonly string[]; on?: 'node' | 'login' };
  activate?: string;
  run?: Command;
  /** Run `run` once, on the first node, instead of once per rank. */
  once?: boolean;
  /** In place of `run`. */
  script?: BatchScript;
  experiment?: string;
  key?: string;
  sweep?: string | Record<string, readonly Scalar[]> | readonly Record<string, Scalar>[];
  parallel?: number;
  after?: After | readonly After[];
  retry?: number | { attempts?: number; on?: readonly RetryCause[]; signal?: string; warn?: Duration };
  groups?: Record<string, Group>;
  jobs?: Record<string, Job>;
}

export interface SshConfig {
  host: string;
  user?: string;
  port?: number;
  identityFile?: string;
  /** A public key (`ssh-ed25519 AAAA...`) that the host must present. */
  hostKey?: string;
  proxyJump?: string;
  proxyCommand?: string;
  configFile?: string;
}

/** One entry of the config's `clusters`. */
export interface ClusterConfig {
  /** An alias or `user@host[:port]`. Left out on a login node. */
  ssh?: string | SshConfig;
  preset?: string;
  root?: string;
  defaults?: Job;
  prolog?: string;
  gpus?: Record<string, string>;
  features?: Record<string, string>;
  container?: {
    runtime?: 'apptainer' | 'singularity' | 'podman';
    mounts?: Record<string, string>;
    env?: Record<string, string>;
  };
  proxy?: string;
}
