import type { Entry } from './command.js';

const RUNS = 'Runs:';
const FILES = 'Files:';
const NODES = 'Held nodes:';
const CLUSTERS = 'Clusters:';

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
  rm: entry(RUNS, 'delete ended runs and what only they used', () => import('./commands/rm.js')),
  pull: entry(FILES, 'fetch the files that a run made or changed', () => import('./commands/pull.js')),
  up: entry(NODES, 'hold nodes for later commands', () => import('./commands/up.js')),
  exec: entry(NODES, 'sync the project and run a command on held nodes', () => import('./commands/exec.js')),
  down: entry(NODES, 'release held nodes', () => import('./commands/down.js')),
  sandbox: {
    group: CLUSTERS,
    summary: 'a real Slurm on this Linux machine, to try things on',
    subcommands: {
      up: sub('start the sandbox', () => import('./commands/sandbox-up.js')),
      down: sub('stop the sandbox; its runs stay', () => import('./commands/sandbox-down.js')),
      status: sub('show whether it is running, and its nodes', () => import('./commands/sandbox-status.js')),
    },
  },
};
