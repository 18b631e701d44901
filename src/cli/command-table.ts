import type { CommandEntry } from './command.js';

const RUNS = 'Runs:';
const FILES = 'Files:';
const ALLOCATIONS = 'Allocations (nodes held for interactive work):';
const CLUSTERS = 'Clusters:';
const OTHER = 'Other:';

/** In the order of the help. Only the command that is called gets loaded, which keeps the start short. */
const commands: Record<string, CommandEntry> = {
  run: {
    heading: RUNS,
    summary: 'submit a job, follow its output and exit with its code',
    load: () => import('./commands/run.js'),
  },
  ls: {
    heading: RUNS,
    summary: 'list runs and your other Slurm jobs',
    load: () => import('./commands/ls.js'),
  },
  status: {
    heading: RUNS,
    summary: 'show why a run is waiting or failed, and what it used',
    load: () => import('./commands/status.js'),
  },
  logs: {
    heading: RUNS,
    summary: "print or follow a run's output",
    load: () => import('./commands/logs.js'),
  },
  wait: {
    heading: RUNS,
    summary: 'wait for runs to end and exit with their code',
    load: () => import('./commands/wait.js'),
  },
  cancel: {
    heading: RUNS,
    summary: 'cancel runs, or send them a signal',
    load: () => import('./commands/cancel.js'),
  },
  retry: {
    heading: RUNS,
    summary: 'submit an ended run again, in the same folder',
    load: () => import('./commands/retry.js'),
  },
  extend: {
    heading: RUNS,
    summary: 'add tasks to a sweep, and run only those that are new or changed',
    load: () => import('./commands/extend.js'),
  },
  results: {
    heading: RUNS,
    summary: "show the parameters and results of a sweep's tasks",
    load: () => import('./commands/results.js'),
  },
  label: {
    heading: RUNS,
    summary: "change a run's experiment or note, or protect it from rm",
    load: () => import('./commands/label.js'),
  },
  du: {
    heading: RUNS,
    summary: 'show the disk space that runs take, and what they share',
    load: () => import('./commands/du.js'),
  },
  diff: {
    heading: RUNS,
    summary: "compare a run's code and settings with another's, or with yours",
    load: () => import('./commands/diff.js'),
  },
  rm: {
    heading: RUNS,
    summary: 'delete ended runs, with their logs and files',
    load: () => import('./commands/rm.js'),
  },
  pull: {
    heading: FILES,
    summary: 'download the files that a run made or changed',
    load: () => import('./commands/pull.js'),
  },
  export: {
    heading: FILES,
    summary: "pack a run's code, job file, logs and results for a colleague",
    load: () => import('./commands/export.js'),
  },
  cp: {
    heading: FILES,
    summary: 'copy files to or from a cluster',
    load: () => import('./commands/cp.js'),
  },
  init: {
    heading: FILES,
    summary: 'write a sortie.yaml for this project',
    load: () => import('./commands/init.js'),
  },
  convert: {
    heading: FILES,
    summary: 'print an sbatch, SkyPilot or Oumi file as a job file',
    load: () => import('./commands/convert.js'),
  },
  up: {
    heading: ALLOCATIONS,
    summary: 'hold nodes for later commands, as a named allocation',
    load: () => import('./commands/up.js'),
  },
  exec: {
    heading: ALLOCATIONS,
    summary: 'upload your edits and run a command in an allocation',
    load: () => import('./commands/exec.js'),
  },
  shell: {
    heading: ALLOCATIONS,
    summary: 'open a terminal in an allocation or a running job',
    load: () => import('./commands/shell.js'),
  },
  'ssh-config': {
    heading: ALLOCATIONS,
    summary: 'print an ssh Host block that leads into an allocation',
    load: () => import('./commands/ssh-config.js'),
  },
  forward: {
    heading: ALLOCATIONS,
    summary: "make a running job's port reachable from this machine",
    load: () => import('./commands/forward.js'),
  },
  down: {
    heading: ALLOCATIONS,
    summary: "release an allocation's nodes",
    load: () => import('./commands/down.js'),
  },
  gpus: {
    heading: CLUSTERS,
    summary: 'show total and free GPUs by type',
    load: () => import('./commands/gpus.js'),
  },
  nodes: {
    heading: CLUSTERS,
    summary: 'show nodes, or one node with its jobs',
    load: () => import('./commands/nodes.js'),
  },
  partitions: {
    heading: CLUSTERS,
    summary: 'show partitions, their limits and what is free',
    load: () => import('./commands/partitions.js'),
  },
  usage: {
    heading: CLUSTERS,
    summary: 'show your CPU and GPU hours, fair share and most wasteful runs',
    load: () => import('./commands/usage.js'),
  },
  cluster: {
    heading: CLUSTERS,
    summary: 'add, list, test and log in to clusters',
    subcommands: {
      add: {
        summary: 'add a cluster to the config and test it',
        load: () => import('./commands/cluster-add.js'),
      },
      ls: {
        summary: 'list the clusters, and show which are connected',
        load: () => import('./commands/cluster-ls.js'),
      },
      rm: {
        summary: 'remove a cluster from the config; its runs stay',
        load: () => import('./commands/cluster-rm.js'),
      },
      check: {
        summary: 'test SSH, Slurm, accounting and the root folder',
        load: () => import('./commands/cluster-check.js'),
      },
      login: {
        summary: 'enter a password or second factor once, and keep the connection open',
        load: () => import('./commands/cluster-login.js'),
      },
      logout: {
        summary: 'close the shared SSH connection',
        load: () => import('./commands/cluster-logout.js'),
      },
    },
  },
  sandbox: {
    heading: CLUSTERS,
    summary: 'manage a real Slurm on this Linux machine, to try things on',
    subcommands: {
      up: {
        summary: 'start the sandbox',
        load: () => import('./commands/sandbox-up.js'),
      },
      down: {
        summary: 'stop the sandbox; its runs stay',
        load: () => import('./commands/sandbox-down.js'),
      },
      status: {
        summary: 'show whether the sandbox is running, and its nodes',
        load: () => import('./commands/sandbox-status.js'),
      },
    },
  },
  dashboard: {
    heading: OTHER,
    summary: 'show runs, logs and free GPUs on a local web page',
    load: () => import('./commands/dashboard.js'),
  },
  completion: {
    heading: OTHER,
    summary: 'print a completion script for bash, zsh or fish',
    load: () => import('./commands/completion.js'),
  },
  'ssh-proxy': {
    summary: 'serve as the ProxyCommand of the block that ssh-config prints',
    load: () => import('./commands/ssh-proxy.js'),
  },
  complete: {
    summary: 'list the possible next words, for the completion scripts',
    load: () => import('./commands/complete.js'),
  },
};

export const commandTable: CommandEntry = {
  summary: 'run work on any Slurm cluster from a laptop or a login node',
  subcommands: commands,
};
