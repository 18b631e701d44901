// The small notations inside a job: GPUs, variable names, paths in the run's folder, array indices.
import { posix } from 'node:path';
import { SortieError } from '../errors.js';
import { quoted, type Spot } from './origin.js';
import type { GpuRequest } from './resolved.js';

export const MOST_TASKS = 100_000;

/** `2`, `a100` or `a100:2`. */
export function parseGpus(text: string): GpuRequest {
  const typed = text.trim().replace(/^gpu:/i, '');
  if (/^\d{1,3}$/.test(typed)) return { count: Number(typed) };
  const [, type, count = '1'] = /^(\w[\w.+-]*)(?: *: *(\d{1,3}))?$/.exec(typed) ?? [];
  if (!type || /^\d*\.\d+$/.test(type)) {
    throw new SortieError('usage', `${quoted(text)} is not a request for GPUs.`, {
      hint: 'Write a whole number, a type, or both: 2, a100, a100:2.',
    });
  }
  return { type, count: Number(count) };
}

export function variableName(name: string, spot: Spot): string {
  if (/^[A-Za-z_]\w*$/.test(name) && name !== '__proto__') return name;
  // What follows = may be a secret.
  const shown = quoted(name.replace(/=.*/s, '=...'));
  throw spot.keyError(
    `${shown} cannot be the name of a variable.`,
    'Use letters, digits and _, and do not start with a digit.',
  );
}

/** A sweep's names become variables, so they must not be ones that the job depends on. */
export function sweepName(name: string, spot: Spot): string {
  const system = /^(PATH|HOME|USER|SHELL|PWD|IFS|UID|EUID|PPID|RANDOM|SECONDS|LINENO|GROUPS|SHELLOPTS|BASH\w*|_)$/;
  const job = /^(LD_(PRELOAD|LIBRARY_PATH)|(SORTIE|SLURM)_\w*|(LOCAL_)?(RANK|WORLD_SIZE)|MASTER_(ADDR|PORT))$/;
  if (system.test(name) || job.test(name)) {
    const hint = `Give it another name, such as ${name.toLowerCase()}_value.`;
    throw spot.keyError(`Sweep values become variables, and this one would replace ${name}.`, hint);
  }
  return variableName(name, spot);
}

export function innerPath(path: string, spot: Spot): string {
  const normal = posix.normalize(path).replace(/\/$/, '');
  if (/^(\/|~(\/|$)|\.\.(\/|$)|\.?$)/.test(normal) || /\p{Cc}/u.test(path)) {
    throw spot.keyError(`${quoted(path)} is not a path inside the run's folder.`, 'Write it like data or data/train.');
  }
  return normal;
}

/** The indices of Slurm's `0-9`, `1,3` or `0-15:4`, in order. */
export function parseArray(text: string, spot: Spot): number[] {
  const indices = new Set<number>();
  for (const range of text.replace(/^\[(.*)\]$/, '$1').split(',')) {
    const [, first, last = first, step = '1'] = /^(\d{1,9})(?:-(\d{1,9})(?::(\d+))?)?$/.exec(range.trim()) ?? [];
    if (first === undefined || Number(last) < Number(first) || Number(step) < 1) {
      throw spot.error(`${quoted(text)} is not a list of array indices.`, 'Write it like 0-9, 1,3,5 or 0-15:4.');
    }
    checkTaskCount(indices.size + Math.floor((Number(last) - Number(first)) / Number(step)) + 1, spot);
    for (let index = Number(first); index <= Number(last); index += Number(step)) indices.add(index);
  }
  return [...indices].sort((a, b) => a - b);
}

export function checkTaskCount(tasks: number, spot: Spot): void {
  if (tasks <= MOST_TASKS) return;
  const message = `This makes ${String(tasks).replace(/\B(?=(\d{3})+$)/g, ',')} tasks; the limit is 100,000.`;
  throw spot.error(message, 'Split it into several runs, or give each task more work.', 'too_large');
}
