// Generated from the declarations in keys/ by `npm run generate`. Do not edit.

/** A single value. It reaches the job as text. */
export type Scalar = string | number | boolean;

/** Bash text, or a list of words that reach the program with no shell between. */
export type Command = string | readonly string[];

/** A script that runs as under `sbatch`: once, by its own interpreter, free to call `srun`. */
export interface BatchScript {
  /** Starts with #!. Its #SBATCH lines are only comments here. */
  text: string;
  /** The name of its file, which errors and `squeue` show. */
  fileName?: string;
  /** Slurm's name for the job, if that is not the run's. It is SLURM_JOB_NAME. */
  jobName?: string;
  args?: readonly string[];
  /** Task indices in Slurm's form: 0-9, or 1,3,10-20:2. */
  array?: string | number;
  /** A Slurm file name pattern, as are error and input. */
  output?: string;
  error?: string;
  input?: string;
  /** Add to output and error files that exist, instead of emptying them. */
  append?: boolean;
  /** The sbatch options of the second and later components of a heterogeneous job. */
  components?: readonly Record<string, Scalar>[];
}

/** A duration with a unit: `90s`, `1h30m`, `2d`. */
export type Duration = string;

/** An image to build from a Dockerfile. */
export interface Dockerfile {
  dockerfile: string;
  context?: string;
  target?: string;
  args?: Record<string, Scalar>;
  ssh?: boolean | string | readonly string[];
  cacheFrom?: string | readonly string[];
}

/** Nodes that have one role. A group inherits the resources and the image that it does not state. */
export interface Group {
  /** Number of nodes. */
  nodes?: number;
  /** Copies of the command per node, or "gpus" for one per GPU. */
  ranks?: number | 'gpus';
  /** CPUs per rank, or "share". A share is the same fraction of a node's CPUs as the job has of its GPUs. */
  cpus?: number | 'share';
  /** Memory per node, such as 32G, or "share". An amount needs a unit. */
  memory?: string;
  /** GPUs per node: 2, a100, a100:2, or a list of alternatives. */
  gpus?: number | string | readonly (number | string)[];
  /** Slurm partition, or auto for every one that can serve the job. */
  partition?: string;
  /** Features that every node must have. */
  features?: string | readonly string[];
  /** Share the nodes with no other job. */
  exclusive?: boolean;
  /** srun's --mpi, such as pmix. */
  mpi?: string;
  /** What each of the group's ranks runs. */
  run?: Command;
  /** The port that each rank listens on, or auto for a free one. */
  port?: number | 'auto';
  /** The address to listen on. */
  bind?: string;
  /** Environment variables for this group only. */
  env?: Record<string, Scalar>;
  /** A container to run in: a registry reference, a .sif or .sqsh file, an image archive, or a Dockerfile to build. */
  image?: string | Dockerfile;
}

/** How a run must end for the one that waits for it to start. */
export type Condition = 'success' | 'failure' | 'end' | 'each';

/** A run to wait for. Without `on`, it must succeed. */
export type After = string | { ref: string; on?: Condition };

/** Why an attempt ended. A number is an exit code. */
export type RetryCause = number | 'preempted' | 'node_failed' | 'timeout' | 'out_of_memory' | 'failed';

/** A job description: the same object as a job file. */
export interface Job {
  /** The run's name. By default, that of its file or script. */
  name?: string;
  /** A configured cluster. Given a list, sortie takes the one that can start the job first. */
  cluster?: string | readonly string[];
  /** Number of nodes. */
  nodes?: number;
  /** Copies of the command per node, or "gpus" for one per GPU. */
  ranks?: number | 'gpus';
  /**
   * CPUs per rank, or "share". A share is the same fraction of a node's CPUs as the job has of its GPUs. In a
   * sweep, "{threads}" takes it from that column.
   */
  cpus?: number | 'share' | `${string}{${string}}${string}`;
  /**
   * Memory per node, such as 32G, or "share". An amount needs a unit. In a sweep, "{mem}" takes it from that
   * column.
   */
  memory?: string;
  /** GPUs per node: 2, a100, a100:2, or a list of alternatives. In a sweep, "{gpus}" takes it from that column. */
  gpus?: number | string | readonly (number | string)[];
  /** Slurm partition, or auto for every one that can serve the job. */
  partition?: string;
  /** Features that every node must have. */
  features?: string | readonly string[];
  /** Share the nodes with no other job. */
  exclusive?: boolean;
  /** srun's --mpi, such as pmix. */
  mpi?: string;
  /** Time limit: 90m, 1h30m, 2d, or one of Slurm's forms. In a sweep, "{time}" takes it from that column. */
  time?: string | number;
  /** Slurm account. */
  account?: string;
  /** Slurm quality of service. */
  qos?: string;
  /** Cancel the run if it has not started and become ready within this time. */
  startTimeout?: Duration;
  /** Any other sbatch option. Give its long name; true stands for an option that takes no value. */
  sbatch?: Record<string, Scalar>;
  /**
   * The folder to ship. false ships nothing, and {remote: PATH} runs in a folder on the cluster. With {remote:
   * PATH, sync: true}, that folder is first brought up to date with the project. With {local: PATH, start:
   * SUBFOLDER}, the job starts in that subfolder, wherever it is submitted from.
   */
  workdir?:
    | string
    | false
    | { remote: string; sync?: boolean; local?: string; start?: string }
    | { local: string; start?: string };
  /** More files or folders to ship. Each entry maps a path in the run's folder to a local path. */
  files?: Record<string, string>;
  /** Symbolic links. Each entry maps a path in the run's folder to a path on the cluster or in another run. */
  links?: Record<string, string | { run: string; path?: string }>;
  /** On a login node: run in the current folder with this shell's environment, and copy nothing. */
  here?: boolean;
  /** Environment variables. Values are taken exactly as typed: nothing in them is expanded. */
  env?: Record<string, Scalar>;
  /** The names of variables whose values are secret. They are read from the caller's environment or --dotenv. */
  secrets?: readonly string[];
  /** A container to run in: a registry reference, a .sif or .sqsh file, an image archive, or a Dockerfile to build. */
  image?: string | Dockerfile;
  /** Folders to mount in the container. Each entry maps a path in the container to a path on the cluster. */
  mounts?: Record<string, string>;
  /**
   * Bash text that runs once before the job. With inputs, runs share what it builds, and it runs again only when
   * the text, an input file, the prolog or the image changes.
   */
  setup?: string | { run: string; inputs?: readonly string[]; on?: 'node' | 'login' };
  /** Bash text that is sourced before every rank, exec and shell. */
  activate?: string;
  /** The command: bash text or a list of words. It runs once per rank on every node. */
  run?: Command;
  /** Run the command once, on the first node. Otherwise it runs once per rank. */
  once?: boolean;
  /** A batch script, in place of run. It runs as sbatch would run it. */
  script?: BatchScript;
  /** A label shared by related runs. */
  experiment?: string;
  /** What this run is for, in your own words. */
  note?: string;
  /** Submitting this key again returns the same run. Each experiment has its own keys. */
  key?: string;
  /** Values that `sortie results` shows as columns. The job itself does not get them. */
  params?: Record<string, Scalar>;
  /** The values of the tasks: a grid, a list of rows, or a CSV, TSV or JSONL file. */
  sweep?: string | Record<string, Scalar | readonly (Scalar | readonly Scalar[])[]> | readonly Record<string, Scalar>[];
  /** Draw this many points of the sweep at random, instead of running all. */
  samples?: number;
  /** Repeat the draw that had this seed. Without it, sortie chooses a seed and records it. */
  sampleSeed?: number;
  /** How many tasks of a sweep may run at once. */
  parallel?: number;
  /** The sweep's column that names each task. --task, on: each, pull and extend then go by these ids. */
  taskId?: string;
  /** Run a sweep's tasks in at most this many Slurm jobs at once. The resource keys then describe one such worker. */
  workers?: number;
  /** How many tasks a worker runs at once. They share its CPUs and GPUs evenly. Default: 1. */
  slots?: number;
  /** Whether the tasks of a sweep work in one shared copy of the project, or in separate ones. Default: separate. */
  folder?: 'separate' | 'shared';
  /** Runs to wait for. */
  after?: After | readonly After[];
  /** When to run the job again. A number is the most attempts, counting the first. */
  retry?:
    | number
    | {
        attempts?: number;
        on?: readonly RetryCause[];
        signal?: string;
        warn?: Duration;
        grow?: { memory?: number; time?: number };
      };
  /** Whom to mail, and what bash text to run, once the whole run has ended in any way. */
  notify?: { mail?: string; run?: string };
  /** Sets of nodes that have different roles. The top-level run is then their controller. */
  groups?: Record<string, Group>;
  /** The jobs of a pipeline. The other top-level keys are defaults for them. */
  jobs?: Record<string, Job>;
}
