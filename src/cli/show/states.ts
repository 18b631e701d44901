// The states of runs and tasks, worded and coloured the same everywhere.
import type { RunStatus } from '../../state/types.js';
import type { Colors } from '../colors.js';
import { timeUntilStart } from './time.js';

export type TaskCounts = NonNullable<RunStatus['counts']>;

/** A tally lists these first, and the other states after them. */
const FIRST_STATES = ['completed', 'running', 'pending'];

export const stateWord = (state: string): string => state.replaceAll('_', ' ');

export function stateColor(state: string, colors: Colors): (text: string) => string {
  if (state === 'completed') return colors.green;
  if (state === 'running') return colors.cyan;
  if (state === 'pending' || state === 'suspended') return colors.yellow;
  if (state === 'cancelled' || state === 'unknown') return colors.dim;
  return colors.red;
}

/** `text` is such as `3 completed, 1 running`. */
export function tally(counts: TaskCounts): { done: number; total: number; text: string } {
  const position = (state: string) =>
    FIRST_STATES.includes(state) ? FIRST_STATES.indexOf(state) : FIRST_STATES.length;
  const entries = Object.entries(counts)
    .filter(([, amount]) => amount > 0)
    .sort(([a], [b]) => position(a) - position(b));
  const total = entries.reduce((sum, [, amount]) => sum + amount, 0);
  const { pending = 0, running = 0, suspended = 0 } = counts;
  return {
    total,
    done: total - pending - running - suspended,
    text: entries.map(([state, amount]) => `${amount} ${stateWord(state)}`).join(', '),
  };
}

/** Why a run waits, and until when. */
export function describeWait(run: RunStatus): string {
  const wait = timeUntilStart(run);
  return [run.reason, wait && `Slurm expects it to start in ${wait}.`].filter(Boolean).join(' ');
}
