import type { Entry } from './command.js';

const RUNS = 'Runs:';
const FILES = 'Files:';
const NODES = 'Held nodes:';
const CLUSTERS = 'Clusters:';
const OTHER = 'Other:';

const entry = (group: string | undefined, summary: string, load: Entry['load']): Entry => ({ group, summary, load });
const sub = (summary: string, load: Entry['load']): Entry => ({ summary, load });

/** Only the command that is called gets loaded. */
export const COMMANDS: Record<string, Entry> = {
  run: entry(RUNS, 'submit a job, follow its output and exit with its code', () => import('./commands/run.js')),
  ls: entry(RUNS, 'list runs and your other Slurm jobs', () => import('./commands/ls.js')),
  status: entry(RUNS, 'show why a run waits or failed, and what it used', () => import('./commands/status.js')),
  logs: entry(RUNS, "print or follow a run's output", () => import('./commands/logs.js')),
  wait: entry(RUNS, 'wait for runs to end and exit with their code', () => import('./commands/wait.js')),
  cancel: entry(RUNS, 'cancel runs, or send them a signal', () => import('./commands/cancel.js')),
  retry: entry(RUNS, 'run again in the same folder', () => import('./commands/retry.js')),
  results: entry(RUNS, "tabulate the parameters and results of a sweep's tasks", () => import('./commands/results.js')),
  rm: entry(RUNS, 'delete ended runs and what only they used', () => import('./commands/rm.js')),
  pull: entry(FILES, 'fetch the files that a run made or changed', () => import('./commands/pull.js')),
  cp: entry(FILES, 'copy files to or from a cluster', () => import('./commands/cp.js')),
  init: entry(FILES, 'write a sortie.yaml for this project', () => import('./commands/init.js')),
  convert: entry(FILES, 'print an sbatch, SkyPilot or Oumi file as a job file', () => import('./commands/convert.js')),
  up: entry(NODES, 'hold nodes for later commands', () => import('./commands/up.js')),
  exec: entry(NODES, 'sync the project and run a command on held nodes', () => import('./commands/exec.js')),
  shell: entry(
    NODES,
    'open a terminal on a node of an allocation or a running job',
    () => import('./commands/shell.js'),
  ),
  'ssh-config': entry(
    NODES,
    'print a Host block with which ssh and editors land in an allocation',
    () => import('./commands/ssh-config.js'),
  ),
  forward: entry(NODES, "bring a running job's port to this machine", () => import('./commands/forward.js')),
  down: entry(NODES, 'release held nodes', () => import('./commands/down.js')),
  gpus: entry(CLUSTERS, 'show total and free GPUs by type', () => import('./commands/gpus.js')),
  nodes: entry(CLUSTERS, 'show nodes, or one node with its jobs', () => import('./commands/nodes.js')),
  partitions: entry(
    CLUSTERS,
    'show partitions, their limits and what is free',
    () => import('./commands/partitions.js'),
  ),
  cluster: {
    group: CLUSTERS,
    summary: 'add, list, test and log in to clusters',
    subcommands: {
      add: sub('add a cluster to the config and test it', () => import('./commands/cluster-add.js')),
      ls: sub('list the clusters, and which are connected', () => import('./commands/cluster-ls.js')),
      rm: sub('remove a cluster from the config; its runs stay', () => import('./commands/cluster-rm.js')),
      check: sub('test SSH, Slurm, accounting and the root folder', () => import('./commands/cluster-check.js')),
      login: sub("answer ssh's questions once, and keep the connection", () => import('./commands/cluster-login.js')),
      logout: sub('close the shared connection', () => import('./commands/cluster-logout.js')),
    },
  },
  sandbox: {
    group: CLUSTERS,
    summary: 'a real Slurm on this Linux machine, to try things on',
    subcommands: {
      up: sub('start the sandbox', () => import('./commands/sandbox-up.js')),
      down: sub('stop the sandbox; its runs stay', () => import('./commands/sandbox-down.js')),
      status: sub('show whether it is running, and its nodes', () => import('./commands/sandbox-status.js')),
    },
  },
  dashboard: entry(OTHER, 'show runs, logs and free GPUs on a local web page', () => import('./commands/dashboard.js')),
  completion: entry(OTHER, 'print a completion script for bash, zsh or fish', () => import('./commands/completion.js')),
  'ssh-proxy': entry(
    undefined,
    'carry one connection for the block of ssh-config',
    () => import('./commands/ssh-proxy.js'),
  ),
  complete: entry(
    undefined,
    'list what may follow the words, for the completion scripts',
    () => import('./commands/complete.js'),
  ),
};
