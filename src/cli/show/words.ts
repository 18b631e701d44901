// Small figures and lists, worded the same everywhere.
import type { RunState, RunStatus } from '../../client/types.js';
import { formatDuration } from '../../spec/units.js';
import type { Colors } from '../terminal.js';

const ORDER: RunState[] = ['completed', 'running', 'pending'];

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

export const stateWord = (state: string): string => state.replaceAll('_', ' ');

export function stateColor(state: string, colors: Colors): (text: string) => string {
  if (state === 'completed') return colors.green;
  if (state === 'running') return colors.cyan;
  if (state === 'pending' || state === 'suspended') return colors.yellow;
  return state === 'cancelled' || state === 'unknown' ? colors.dim : colors.red;
}

/** The two largest units: `2h5m`. */
export const roughly = (seconds: number): string => /^(\d+[a-z]){1,2}|.*/.exec(formatDuration(seconds))?.[0] ?? '';

export const secondsUntil = (time: string): number => (Date.parse(time) - Date.now()) / 1000;

export const ago = (time: string): string => `${/^\d+[a-z]/.exec(formatDuration(-secondsUntil(time)))?.[0]} ago`;

/** In this machine's time zone. */
export function clockTime(time: string): string {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace('T', ' ');
}

export function elapsed(run: Pick<RunStatus, 'startedAt' | 'endedAt' | 'state'>): string {
  const end = run.endedAt ? Date.parse(run.endedAt) : run.state === 'running' ? Date.now() : undefined;
  return run.startedAt && end ? roughly((end - Date.parse(run.startedAt)) / 1000) : '';
}

export function someOf(items: readonly string[], most: number): string {
  return items.length > most ? `${items.slice(0, most).join(',')} +${items.length - most}` : items.join(',');
}

export function tally(counts: NonNullable<RunStatus['counts']>): { done: number; total: number; text: string } {
  const rank = (state: string) => (ORDER as string[]).indexOf(state) >>> 0;
  const entries = Object.entries(counts)
    .filter(([, amount]) => amount > 0)
    .sort(([a], [b]) => rank(a) - rank(b));
  const total = entries.reduce((sum, [, amount]) => sum + amount, 0);
  return {
    total,
    done: total - (counts.pending ?? 0) - (counts.running ?? 0) - (counts.suspended ?? 0),
    text: entries.map(([state, amount]) => `${amount} ${stateWord(state)}`).join(', '),
  };
}

/** Why a run waits, and until when. */
export function waitingFor({ reason, estimatedStartAt }: RunStatus): string {
  const left = estimatedStartAt ? secondsUntil(estimatedStartAt) : 0;
  return [reason, left > 1 && `Slurm expects it to start in ${roughly(left)}.`].filter(Boolean).join(' ');
}

export const parameters = (params: Record<string, string>): string =>
  Object.entries(params)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ');

/** A word as it would be typed in a shell. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
