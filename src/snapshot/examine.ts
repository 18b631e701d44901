import { readlinkSync } from 'node:fs';
import type { Chosen } from './choose.js';
import { looksLikeCredential } from './credentials.js';
import { type Entry, LINK, type LocalFile, type Stamp, UNTRUSTED } from './entry.js';
import type { Pace } from './pace.js';
import { finishHash, isGone, readChunks, startHash, unreadable } from './read.js';

const KEPT_BYTES = 32 << 20;

export interface Examined {
  /** The project now, by path. An unchanged file keeps its earlier entry. */
  current: Map<string, Entry>;
  /** Paths that are new or differ from their earlier entry. */
  changed: Set<string>;
  /** Contents of changed files, as far as they fit in memory: no later edit can spoil these. */
  kept: Map<string, Buffer>;
  credentials: string[];
  /** Whether any file had to be read, so that the cache has something to learn. */
  didRead: boolean;
}

export interface Earlier {
  entries: Map<string, Entry>;
  /** The time that each since deleted path was last shipped with. */
  retired: Map<string, number>;
}

/** Reads the files whose `stat` moved, turning `files` into entries in place. `statedAt` is before any `stat`. */
export async function examine(
  { files, sourceOf }: Omit<Chosen, 'git'>,
  earlier: Earlier,
  statedAt: number,
  pace: Pace,
): Promise<Examined> {
  const current = files as Map<string, Entry>;
  const result: Examined = { current, changed: new Set(), kept: new Map(), credentials: [], didRead: false };
  let room = KEPT_BYTES;
  for (const file of files.values()) {
    if ('content' in file) continue;
    const { path, mode, mtimeMs, inode } = file;
    const old = earlier.entries.get(path);
    result.didRead = true;
    const read = await readContent(file, sourceOf(path), pace);
    if (!read) {
      files.delete(path);
      continue;
    }
    const { content, size, start } = read;
    const same = old?.content === content && old.mode === mode;
    // Python's .pyc check and the sync into an allocation know a file by its size and whole seconds.
    const lastTime = old?.time ?? earlier.retired.get(path) ?? -1;
    const time = same ? lastTime : Math.max(Math.floor(mtimeMs / 1000), lastTime + 1);
    const ctimeMs = isSettled(file, statedAt) ? file.ctimeMs : UNTRUSTED;
    current.set(path, { path, content, mode, size, time, mtimeMs, ctimeMs, inode });
    if (same) continue;
    result.changed.add(path);
    if (!start) continue;
    if (looksLikeCredential(path, start)) result.credentials.push(path);
    if (start.length === size && size <= room) {
      result.kept.set(path, start);
      room -= size;
    }
  }
  return result;
}

/** Undefined if the file has gone. `start` is its first chunk: all of a small file. */
export async function readContent(file: LocalFile, source: string, pace: Pace) {
  try {
    if (file.mode === LINK) return { content: readlinkSync(source), size: 0, start: undefined };
    const hash = startHash();
    let start: Buffer | undefined;
    let size = 0;
    for (const chunk of readChunks(source, file.size)) {
      hash.update(chunk);
      start ??= chunk;
      size += chunk.length;
      if (pace.due()) await pace.rest();
    }
    return { content: finishHash(hash), size, start };
  } catch (error) {
    if (isGone(error)) return undefined;
    throw unreadable(source, error);
  }
}

/** A file written within the file system's current tick can be written again without its times moving. */
function isSettled({ mtimeMs, ctimeMs }: Stamp, statedAt: number): boolean {
  const tickMs = ctimeMs % 1000 === 0 ? 2100 : 50;
  return ctimeMs < statedAt - tickMs && Math.abs(statedAt - mtimeMs) > tickMs;
}
