import { createHash, randomInt } from 'node:crypto';
import { RUN_ID_SUFFIX_LENGTH } from '../protocol/store.js';

// Without l, o, 0 and 1, which are easily confused.
const ALPHABET = 'abcdefghijkmnpqrstuvwxyz23456789';

/** The start of a run's id: its name, made safe for paths, patterns and lines that are split at spaces. */
export function slugOf(name: string): string {
  const words = name.normalize('NFC').replace(/[^\p{L}\p{N}._-]+/gu, '-');
  return [...words.replace(/^[.-]+|-+$/g, '')].slice(0, 40).join('') || 'run';
}

export function newRunId(name: string): string {
  const suffix = Array.from({ length: RUN_ID_SUFFIX_LENGTH }, () => ALPHABET[randomInt(ALPHABET.length)]);
  return `${slugOf(name)}-${suffix.join('')}`;
}

const RUN_ID = new RegExp(`^[\\p{L}\\p{N}_][\\p{L}\\p{N}._-]*-[a-z0-9]{${RUN_ID_SUFFIX_LENGTH}}$`, 'u');

export const looksLikeRunId = (text: string): boolean => RUN_ID.test(text);

/** A short hash of JSON values. The order of an object's keys matters. */
export const digest = (...values: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 24);
