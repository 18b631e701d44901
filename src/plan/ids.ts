import { createHash, randomInt } from 'node:crypto';

const ALPHABET = 'abcdefghijkmnpqrstuvwxyz23456789';

/** A name as it starts an id: safe in a path, a pattern and a line of words. */
export function slugOf(name: string): string {
  const words = name.normalize('NFC').replace(/[^\p{L}\p{N}._-]+/gu, '-');
  return [...words.replace(/^[.-]+|-+$/g, '')].slice(0, 40).join('') || 'run';
}

export function newRunId(name: string): string {
  return `${slugOf(name)}-${Array.from({ length: 6 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('')}`;
}

export const looksLikeRunId = (text: string): boolean => /^[\p{L}\p{N}_][\p{L}\p{N}._-]*-[a-z0-9]{6}$/u.test(text);

export const digest = (...values: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 24);
