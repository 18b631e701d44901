// Durations and times, worded the same everywhere.
import { formatDuration } from '../../spec/units.js';
import type { RunStatus } from '../../state/types.js';

/** The two largest units, such as `2h5m`. */
export function shortDuration(seconds: number): string {
  const exact = formatDuration(seconds);
  return /^(\d+[a-z]){1,2}/.exec(exact)?.[0] ?? exact;
}

const secondsUntil = (time: string): number => (Date.parse(time) - Date.now()) / 1000;

export const timeUntil = (time: string): string => shortDuration(secondsUntil(time));

/** The largest unit alone, such as `2h ago`. */
export function ago(time: string): string {
  const exact = formatDuration(-secondsUntil(time));
  return `${/^\d+[a-z]/.exec(exact)?.[0]} ago`;
}

/** Such as `2025-01-31 14:05:00`, in this machine's time zone. */
export function clockTime(time: string): string {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace('T', ' ');
}

/** How long a run ran or has been running. It is empty when that is unknown. */
export function elapsed({ startedAt, endedAt, state }: Pick<RunStatus, 'startedAt' | 'endedAt' | 'state'>): string {
  if (!startedAt || (!endedAt && state !== 'running')) return '';
  const end = endedAt ? Date.parse(endedAt) : Date.now();
  return shortDuration((end - Date.parse(startedAt)) / 1000);
}

/** How long until Slurm expects a queued run to start. It is undefined without an estimate in the future. */
export function timeUntilStart({ estimatedStartAt }: Pick<RunStatus, 'estimatedStartAt'>): string | undefined {
  return estimatedStartAt && secondsUntil(estimatedStartAt) > 1 ? timeUntil(estimatedStartAt) : undefined;
}
