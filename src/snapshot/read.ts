import { createHash, type Hash } from 'node:crypto';
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { SortieError } from '../core/errors.js';

export const CHUNK_BYTES = 1 << 20;

/** A file's first `size` bytes, so that a log which grows meanwhile still reads the same. */
export function* readChunks(source: string, size: number): Generator<Buffer> {
  // Non-blocking, in case the file has just been replaced by a fifo.
  const descriptor = openSync(source, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    for (let left = size; left > 0; ) {
      const buffer = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
      const count = readSync(descriptor, buffer);
      if (count === 0) return;
      left -= count;
      yield buffer.subarray(0, count);
    }
  } finally {
    closeSync(descriptor);
  }
}

export function startHash(): Hash {
  return createHash('sha256');
}

export function finishHash(hash: Hash): string {
  return hash.digest('base64').slice(0, 22);
}

export function shortId(text: string): string {
  return startHash().update(text).digest('hex').slice(0, 24);
}

export function isGone(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'ENOENT' || code === 'ENOTDIR';
}

export function unreadable(source: string, cause: unknown): SortieError {
  if (cause instanceof SortieError) return cause;
  const name = JSON.stringify(source);
  if (isGone(cause)) {
    return new SortieError('invalid_job', `${name} does not exist.`, {
      hint: 'Paths in a job file are relative to that file.',
      cause,
    });
  }
  const { code, message } = cause as NodeJS.ErrnoException;
  return new SortieError('invalid_job', `Cannot read ${name}: ${code === 'EACCES' ? 'permission denied' : message}.`, {
    hint: 'Make it readable, or list it in .sortieignore.',
    cause,
  });
}
