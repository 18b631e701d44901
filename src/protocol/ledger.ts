// The lines of a worker's `ledger`, which records the tasks of a packed sweep. They have the form that events.ts describes.
import { type Decoded, decode, type Layouts } from './events.js';

export const ledgerEntries = {
  /** `logStart` is the size of the slot's log. `strikes` counts the earlier attempts that count against its limit. */
  start: { task: 'number', attempt: 'number', time: 'number', slot: 'number', logStart: 'number', strikes: 'number' },
  /** `cause` is one of `taskCauses`, and `next` is `final` or `requeue`. */
  end: {
    task: 'number',
    attempt: 'number',
    time: 'number',
    code: 'number',
    cause: 'word',
    next: 'word',
    logEnd: 'number',
  },
} as const satisfies Layouts;

export const taskCauses = [
  'exited',
  'signalled',
  'cancelled',
  'unmet', // The task that it is paired with has not succeeded.
  'code', // Its own folder could not be made.
  'parameters', // Its line of `params` is gone.
  'out_of_memory',
  // Its worker ended under it:
  'timeout',
  'preempted',
  'node_failed',
  'killed',
] as const;

export type TaskCause = (typeof taskCauses)[number];

export const decodeLedgerEntry = (line: string): Decoded<typeof ledgerEntries> | undefined =>
  decode(ledgerEntries, line);
