// What the laptop remembers of images, so that a large one is read or built only when it has changed.
import { createHash } from 'node:crypto';
import { createReadStream, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { throwIfAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import { digest } from '../../plan/ids.js';
import { replaceFile } from '../../spec/replace-file.js';
import { cacheFolder } from '../../xdg.js';

export async function hashFile(path: string, signal?: AbortSignal): Promise<string> {
  try {
    const version = digest(versionOf(path));
    const known = recall(path, version);
    if (known) return known;
    const hash = createHash('sha256');
    for await (const piece of createReadStream(path, { highWaterMark: 1 << 20, signal })) hash.update(piece);
    return remember(path, version, hash.digest('hex'));
  } catch (cause) {
    throwIfAborted(signal);
    throw new SortieError('invalid_job', `The image ${path} cannot be read: ${(cause as Error).message}`, {
      hint: 'Name a .sif file or an image archive, or write cluster:PATH for one on the cluster.',
      cause,
    });
  }
}

export function versionOf(path: string): string {
  const { ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  return [path, ino, size, mtimeNs, ctimeNs].join(' ');
}

export function recall(subject: string, version: string): string | undefined {
  try {
    const [kept, value] = readFileSync(join(cacheFolder(), 'images', digest(subject)), 'utf8').split(' ');
    return kept === version ? value : undefined;
  } catch {
    return undefined;
  }
}

export function remember(subject: string, version: string, value: string): string {
  try {
    mkdirSync(join(cacheFolder(), 'images'), { recursive: true, mode: 0o700 });
    replaceFile(join(cacheFolder(), 'images', digest(subject)), `${version} ${value}`, 0o600);
  } catch {
    // A cache that cannot be written only costs time.
  }
  return value;
}
