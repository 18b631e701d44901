// What the laptop remembers of images, so that a large one is read or built only when it has changed.
import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { throwIfAborted } from '../core/abort.js';
import { readCacheFile, writeCacheFile } from '../core/cache-file.js';
import { SortieError } from '../core/errors.js';
import { cacheFolder } from '../core/xdg.js';
import { digest } from '../plan/ids.js';

export async function hashFile(path: string, signal?: AbortSignal): Promise<string> {
  try {
    const version = digest(versionOf(path));
    const known = readCached(path, version);
    if (known) return known;
    const hash = createHash('sha256');
    for await (const piece of createReadStream(path, { highWaterMark: 1 << 20, signal })) hash.update(piece);
    const value = hash.digest('hex');
    writeCached(path, version, value);
    return value;
  } catch (cause) {
    throwIfAborted(signal);
    throw new SortieError('invalid_job', `The image ${path} cannot be read: ${(cause as Error).message}`, {
      hint: 'Name a .sif file or an image archive, or write cluster:PATH for one on the cluster.',
      cause,
    });
  }
}

/** Changes when the file does. */
export function versionOf(path: string): string {
  const { ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  return [path, ino, size, mtimeNs, ctimeNs].join(' ');
}

/** What was stored for the subject, unless that was for another version of it. */
export function readCached(subject: string, version: string): string | undefined {
  const cached = readCacheFile<{ version: string; value: string }>(fileOf(subject));
  return cached?.version === version ? cached.value : undefined;
}

export function writeCached(subject: string, version: string, value: string): void {
  writeCacheFile(fileOf(subject), { version, value });
}

const fileOf = (subject: string) => join(cacheFolder(), 'images', digest(subject));
