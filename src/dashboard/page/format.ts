import { formatBytes, formatDuration } from '../../spec/units.js';
import type { DiskSize, RunStatus } from '../../state/types.js';

export { formatBytes };

/** The group of states that share a colour and an icon. */
export type Tone = 'running' | 'pending' | 'completed' | 'failed' | 'cancelled';

export function toneOf(state: string): Tone {
  if (state === 'running' || state === 'completed') return state;
  if (state === 'pending' || state === 'suspended') return 'pending';
  return state === 'cancelled' || state === 'unknown' ? 'cancelled' : 'failed';
}

export const stateWord = (state: string): string => state.replaceAll('_', ' ');

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;

/** The two largest units: `2h 5m`. */
export const duration = (seconds: number): string =>
  formatDuration(Math.max(0, Math.round(seconds)))
    .match(/\d+[a-z]/g)
    ?.slice(0, 2)
    .join(' ') ?? '0s';

export const secondsUntil = (time: string): number => (Date.parse(time) - Date.now()) / 1000;

/** How long until Slurm expects a queued run to start. It is undefined without an estimate in the future. */
export function timeUntilStart({ estimatedStartAt }: RunStatus): string | undefined {
  const seconds = estimatedStartAt ? secondsUntil(estimatedStartAt) : 0;
  return seconds > 1 ? duration(seconds) : undefined;
}

export const ago = (time: string): string => `${duration(-secondsUntil(time)).split(' ')[0]} ago`;

export const clockTime = (time: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export function elapsed({ startedAt, endedAt, state }: Pick<RunStatus, 'startedAt' | 'endedAt' | 'state'>): string {
  if (!startedAt || (!endedAt && state !== 'running')) return '';
  const end = endedAt ? Date.parse(endedAt) : Date.now();
  return duration((end - Date.parse(startedAt)) / 1000);
}

/** Rounds to so many significant digits, but below a billion never before the decimal point. */
function formatNumber(value: number, digits: number): string {
  const wholeDigits = Math.abs(value) < 1e9 ? Math.abs(Math.trunc(value)).toString().length : 0;
  const short = Number(value.toPrecision(Math.max(digits, wholeDigits)));
  return short !== 0 && (Math.abs(short) < 1e-4 || Math.abs(short) >= 1e9) ? short.toExponential() : String(short);
}

/** So many digits tell any two numbers apart. */
const ALL_DIGITS = 17;

/** A format with as few digits as keep these values apart, but at least `fewestDigits`. */
export function formatApart(values: readonly number[], fewestDigits = 6): (value: number) => string {
  const distinct = [...new Set(values)].sort((a, b) => a - b);
  const mergesSome = (digits: number) =>
    distinct.some(
      (value, at) => at > 0 && formatNumber(value, digits) === formatNumber(distinct[at - 1] as number, digits),
    );
  let digits = fewestDigits;
  while (digits < ALL_DIGITS && mergesSome(digits)) digits++;
  return (value) => formatNumber(value, digits);
}

export const describeSize = ({ bytes, files, partial }: DiskSize): string =>
  `${partial ? 'at least ' : ''}${formatBytes(bytes)} in ${count(files, 'file')}`;

export const describeCommit = ({ commit, dirty }: { commit?: string | null; dirty?: boolean } = {}): string =>
  commit ? `${commit.slice(0, 10)}${dirty ? ', with edits' : ''}` : '';

export const describeParameters = (params: Record<string, string>): string =>
  Object.entries(params)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ');

export const withoutEscapes = (text: string): string => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, '');
