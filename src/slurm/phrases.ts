import { formatDuration } from '../spec/units.js';
import { UNTYPED } from './gres.js';

const MAX_LISTED = 12;

export function timePhrase(seconds: number): string {
  return seconds === Infinity ? 'unlimited time' : formatDuration(seconds);
}

/** Exact, so that a limit can be typed back in. */
export function memoryPhrase(megabytes: number): string {
  return megabytes % 512 === 0 && megabytes >= 1024 ? `${megabytes / 1024}G` : `${megabytes}M`;
}

export function countPhrase(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function gpuPhrase(count: number, type: string | undefined): string {
  return countPhrase(count, type && type !== UNTYPED ? `${type} GPU` : 'GPU');
}

/** Without repeats, and cut short if it is long. */
export function listPhrase(items: string[]): string {
  const distinct = [...new Set(items)];
  const more = distinct.length > MAX_LISTED ? ` and ${distinct.length - MAX_LISTED} more` : '';
  return distinct.slice(0, MAX_LISTED).join(', ') + more;
}

/** Text from the cluster on one line, without escape sequences or control characters. */
export function plainText(text: string): string {
  return text
    .replace(/\x1b\[[0-9;]*[A-Za-z]/g, '')
    .replace(/[\s\x00-\x1f\x7f-\x9f]+/g, ' ')
    .trim();
}
