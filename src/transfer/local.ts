// The laptop's side of a transfer. Paths are strings of bytes.
import { createHash } from 'node:crypto';
import { type BigIntStats, createReadStream, lstatSync, readFileSync, statSync } from 'node:fs';
import { throwIfAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import { currentFolderError } from '../core/this-machine.js';
import { onDisk } from './byte-paths.js';

export function lstatIfAny(path: string): BigIntStats | undefined {
  try {
    return lstatSync(onDisk(path), { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Changes when the file does; empty when there is none. */
export const localStamp = (stats: BigIntStats | undefined): string => (stats ? `${stats.size}:${stats.mtimeNs}` : '');

/** To the millisecond, which is as exactly as every way of copying sets it. */
export const isSameTime = (stats: BigIntStats, seconds: number): boolean =>
  Math.abs(Number(stats.mtimeNs) / 1e9 - seconds) < 0.0015;

/** For a file this small, a stream costs many times as much as the reading. */
const READ_AT_ONCE_BYTES = 64 * 1024;

export type Chunks = Iterable<Buffer> | AsyncIterable<Buffer>;

export async function* chunksOf(path: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  throwIfAborted(signal);
  if (statSync(onDisk(path)).size <= READ_AT_ONCE_BYTES) yield readFileSync(onDisk(path));
  else yield* createReadStream(onDisk(path), { signal });
}

/** The SHA-256 of the parts, one after another. */
export async function hashOf(...parts: Chunks[]): Promise<string> {
  const hash = createHash('sha256');
  for (const part of parts) for await (const chunk of part) hash.update(chunk);
  return hash.digest('hex');
}

export const localHash = (path: string, signal?: AbortSignal): Promise<string> => hashOf(chunksOf(path, signal));

export const shortHash = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16);

export const PARTIAL_PREFIX = '.sortie-partial.';

/** Where a file grows until it is whole. Another version of it has the same name up to the last dot. */
export const partialName = (path: string, stamp: string): string =>
  `${PARTIAL_PREFIX}${shortHash(path)}.${shortHash(stamp)}`;

export const isDiskFull = (error: unknown): boolean =>
  ['ENOSPC', 'EDQUOT'].includes((error as NodeJS.ErrnoException).code ?? '');

/** Turns what this machine's file system refuses into an error for the user. */
export function explainLocalError(error: unknown): never {
  const { syscall, message, name } = error as NodeJS.ErrnoException;
  if (name === 'AbortError') throw new SortieError('aborted', 'The call was aborted.', { cause: error });
  if (!syscall) throw error;
  if (syscall === 'uv_cwd') throw currentFolderError(error);
  const isFull = isDiskFull(error);
  throw new SortieError(isFull ? 'disk_full' : 'usage', `Cannot copy on this machine: ${message}`, {
    hint: `${isFull ? 'Free some space' : 'Check the path and its permissions'}, and run the same command to carry on.`,
    cause: error,
  });
}
