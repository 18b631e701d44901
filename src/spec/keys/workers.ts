// The keys that pack a sweep's tasks into a few Slurm jobs. src/plan/packing.ts has the rules between keys.

import { integer } from '../validation/scalars.js';
import { jobKey } from './declaration.js';

export const MOST_WORKERS = 1000;
/** One process serves all slots of a worker, and keeps two files open for each. */
const MOST_SLOTS = 400;

export const WORKER_KEYS = {
  workers: jobKey({
    help: "Run a sweep's tasks in at most this many Slurm jobs at once. The resource keys then describe one such worker.",
    shape: integer(1, MOST_WORKERS),
    flags: [{ usage: '--workers <count>', help: "run a sweep's tasks in at most this many Slurm jobs at once" }],
    belongsToCommand: true,
  }),

  slots: jobKey({
    help: 'How many tasks a worker runs at once. They share its CPUs and GPUs evenly. Default: 1.',
    shape: integer(1, MOST_SLOTS),
    flags: [{ usage: '--slots <count>', help: 'how many tasks a worker runs at once' }],
    belongsToCommand: true,
  }),
};
