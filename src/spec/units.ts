// Durations, amounts of memory and signals, as users type and read them.
import { SortieError } from '../core/errors.js';
import { closest } from './suggest.js';

const DURATION_UNITS: [RegExp, number][] = [
  [/^(w|weeks?)$/, 604_800],
  [/^(d|days?)$/, 86_400],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(s|secs?|seconds?)$/, 1],
  [/^ms$/, 0.001],
];
const DURATION_HINT = 'Write it like 90s, 45m, 1h30m or 2d.';
const MEMORY_HINT = 'Write it like 512M, 32G or 1.5T.';
const LONGEST_SECONDS = 100 * 365 * 86_400;
// In the order of their numbers on Linux, where the jobs run.
const SIGNALS = (
  'HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG ' +
  'XCPU XFSZ VTALRM PROF WINCH IO PWR SYS'
).split(' ');

/** Seconds in `90s`, `1h30m` or `2d`. Only zero needs no unit. */
export function parseDuration(text: string): number {
  const typed = normalize(String(text));
  if (typed === '0') return 0;
  if (/^\d+(\.\d+)?$/.test(typed)) throw invalid(`${typed} has no unit.`, `Write ${typed}s, ${typed}m or ${typed}h.`);
  const part = /(\d+(?:\.\d+)?|\.\d+) *([a-z]+) */y;
  let seconds = 0;
  do {
    const [, amount, unit = ''] = part.exec(typed) ?? [];
    const size = DURATION_UNITS.find(([spelling]) => spelling.test(unit))?.[1];
    if (size === undefined) throw invalid(`${JSON.stringify(text)} is not a duration.`, DURATION_HINT);
    seconds += Number(amount) * size;
  } while (part.lastIndex < typed.length);
  if (seconds > LONGEST_SECONDS) throw invalid(`${typed} is more than 100 years.`, DURATION_HINT);
  return Math.round(seconds * 1000) / 1000;
}

/** Seconds in a duration or in one of Slurm's forms, with Slurm's meaning. `Infinity` is no limit. */
export function parseTimeLimit(text: string | number): number {
  const typed = normalize(String(text));
  if (/^(-1|infinite|unlimited)$/.test(typed)) return Infinity;
  const slurm = /^(?:(\d+)-)?(\d+(?::\d+){0,2})$/.exec(typed);
  if (!slurm) {
    const seconds = Math.ceil(parseDuration(typed));
    // To Slurm, a zero would mean no limit.
    if (seconds === 0) throw invalid(`${typed} leaves the job no time.`, 'For no limit, write unlimited.');
    return seconds;
  }
  const [, days, clock = ''] = slurm;
  const fields = clock.split(':').map(Number);
  // Slurm's forms are M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
  const startsWithHours = days !== undefined || fields.length === 3;
  const [hours = 0, minutes = 0, rest = 0] = startsWithHours ? fields : [0, ...fields];
  const seconds = Number(days ?? 0) * 86_400 + hours * 3600 + minutes * 60 + rest;
  if (seconds > LONGEST_SECONDS) throw invalid(`${typed} is more than 100 years.`, 'For no limit, write unlimited.');
  return seconds || Infinity;
}

/** Megabytes, rounded up. Units are powers of 1024 in every spelling, as in Slurm. */
export function parseMemory(text: string | number): number {
  const typed = normalize(String(text));
  const [, amount, unit] = /^(\d+(?:\.\d+)?|\.\d+) *(?:([kmgt])i?b?)?$/.exec(typed) ?? [];
  if (amount === undefined) throw invalid(`${JSON.stringify(text)} is not an amount of memory.`, MEMORY_HINT);
  if (Number(amount) === 0) return 0;
  if (unit === undefined) {
    throw invalid(`${amount} has no unit, and could be megabytes or gigabytes.`, `Write ${amount}G or ${amount}M.`);
  }
  const megabytes = Math.ceil(Number(amount) * 1024 ** ('kmgt'.indexOf(unit) - 1));
  if (megabytes > 2 ** 40) throw invalid(`${text} is more memory than any node has.`, MEMORY_HINT);
  return megabytes;
}

/** `usr1`, `SIGUSR1` and `10` all give `USR1`. */
export function parseSignal(text: string | number): string {
  const typed = String(text).trim().toUpperCase().replace(/^SIG/, '');
  const name = /^\d+$/.test(typed) ? SIGNALS[Number(typed) - 1] : SIGNALS.find((signal) => signal === typed);
  if (name) return name;
  const suggestion = closest(typed, SIGNALS);
  const hint = suggestion ? `Did you mean ${suggestion}?` : 'Name one such as USR1, USR2, INT or TERM.';
  throw invalid(`${JSON.stringify(text)} is not a signal.`, hint);
}

/** `1h30m`: exact to the second, and read back by `parseDuration`. */
export function formatDuration(seconds: number): string {
  if (seconds === Infinity) return 'unlimited';
  let left = Math.max(0, Math.round(seconds));
  let text = '';
  for (const [unit, size] of Object.entries({ d: 86_400, h: 3600, m: 60, s: 1 })) {
    if (left >= size) text += `${Math.floor(left / size)}${unit}`;
    left %= size;
  }
  return text || '0s';
}

/** `512 B`, `1.5 MB`, `32 GB`, in powers of 1024. */
export function formatBytes(bytes: number): string {
  const units = ['B', 'KB', 'MB', 'GB', 'TB', 'PB'];
  let amount = bytes;
  while (amount >= 1023.5 && units.length > 1) {
    amount /= 1024;
    units.shift();
  }
  return `${Number(amount.toFixed(amount < 100 ? 1 : 0))} ${units[0]}`;
}

function normalize(text: string): string {
  const typed = text.trim().replace(/\s+/g, ' ').toLowerCase();
  if (typed.length > 100) throw invalid('This is too long for a number with a unit.', 'Check the value.');
  if (/^\d+,\d+ ?[a-z]*$/.test(typed)) {
    const hint = `Write ${text.trim().replace(',', '.')} for a decimal point, or leave the comma out.`;
    throw invalid(`${text.trim()} has a decimal comma or a thousands separator.`, hint);
  }
  return typed;
}

const invalid = (message: string, hint: string) => new SortieError('usage', message, { hint });
