import { readlinkSync } from 'node:fs';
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

/** Finds what changed, reading only files whose `stat` moved. `statedAt` is a moment before any `stat` was taken. */
export async function examine(
  files: Map<string, LocalFile>,
  earlier: Earlier,
  statedAt: number,
  pace: Pace,
): Promise<Examined> {
  const result: Examined = { current: new Map(), changed: new Set(), kept: new Map(), credentials: [], didRead: false };
  let room = KEPT_BYTES;
  for (const file of files.values()) {
    const { path, mode, mtimeMs, inode } = file;
    const old = earlier.entries.get(path);
    if (old && sameStamp(old, file)) {
      result.current.set(path, old);
      continue;
    }
    result.didRead = true;
    const read = await readContent(file, pace);
    if (!read) continue;
    const { content, size, start } = read;
    const same = old?.content === content && old.mode === mode;
    // Python's .pyc check and the sync into an allocation know a file by its size and whole seconds.
    const lastTime = old?.time ?? earlier.retired.get(path) ?? -1;
    const time = same ? lastTime : Math.max(Math.floor(mtimeMs / 1000), lastTime + 1);
    const ctimeMs = isSettled(file, statedAt) ? file.ctimeMs : UNTRUSTED;
    result.current.set(path, { path, content, mode, size, time, mtimeMs, ctimeMs, inode });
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
export async function readContent(file: LocalFile, pace: Pace) {
  try {
    if (file.mode === LINK) return { content: readlinkSync(file.source), size: 0, start: undefined };
    const hash = startHash();
    let start: Buffer | undefined;
    let size = 0;
    for (const chunk of readChunks(file.source, file.size)) {
      hash.update(chunk);
      start ??= chunk;
      size += chunk.length;
      if (pace.due()) await pace.rest();
    }
    return { content: finishHash(hash), size, start };
  } catch (error) {
    if (isGone(error)) return undefined;
    throw unreadable(file.source, error);
  }
}

function sameStamp(a: Stamp, b: Stamp): boolean {
  return (
    a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.inode === b.inode && a.mode === b.mode
  );
}

/** A file written within the file system's current tick can be written again without its times moving. */
function isSettled({ mtimeMs, ctimeMs }: Stamp, statedAt: number): boolean {
  const tickMs = ctimeMs % 1000 === 0 ? 2100 : 50;
  return ctimeMs < statedAt - tickMs && Math.abs(statedAt - mtimeMs) > tickMs;
}
