import { readlinkSync } from 'node:fs';
import type { ChosenFiles } from './choose.js';
import { looksLikeCredential } from './credentials.js';
import { type FileStat, LINK, type LocalFile, type PackedFile, UNTRUSTED } from './packed-file.js';
import { finishHash, isGone, readChunks, startHash, unreadable } from './read.js';
import type { TimeSlicer } from './time-slicer.js';

const KEPT_BYTES = 32 << 20;

export interface ExaminedFiles {
  /** The project now, by path. An unchanged file keeps its earlier entry. */
  current: Map<string, PackedFile>;
  /** Paths that are new or differ from their earlier entry. */
  changed: Set<string>;
  /** The contents of changed files, as far as they fit in memory. A later edit cannot disturb their upload. */
  kept: Map<string, Buffer>;
  /** Changed files that look like credentials. */
  credentials: string[];
  /** Whether any file had to be read, so that the cache needs updating. */
  didRead: boolean;
}

export interface PreviousFiles {
  entries: Map<string, PackedFile>;
  /** Deleted files, with the time that each was last shipped with. */
  retired: Map<string, number>;
}

/** Hashes the files whose `stat` changed, and updates `files` in place. `statedAt` is a time before the first `stat`. */
export async function examine(
  { files, sourceOf }: Pick<ChosenFiles, 'files' | 'sourceOf'>,
  earlier: PreviousFiles,
  statedAt: number,
  slicer: TimeSlicer,
): Promise<ExaminedFiles> {
  const current = files as Map<string, PackedFile>;
  const result: ExaminedFiles = { current, changed: new Set(), kept: new Map(), credentials: [], didRead: false };
  let room = KEPT_BYTES;
  for (const file of files.values()) {
    if ('content' in file) continue;
    const { path, mode, mtimeMs, inode } = file;
    const old = earlier.entries.get(path);
    result.didRead = true;
    const read = await readContent(file, sourceOf(path), slicer);
    if (!read) {
      files.delete(path);
      continue;
    }
    const { content, size, start } = read;
    const same = old?.content === content && old.mode === mode;
    // A sync tells the versions of a file apart by their size and their time in whole seconds.
    // So a changed file must get a later second than it had.
    const lastTime = old?.time ?? earlier.retired.get(path) ?? -1;
    const time = same ? lastTime : Math.max(Math.floor(mtimeMs / 1000), lastTime + 1);
    const ctimeMs = hasTrustworthyTimes(file, statedAt) ? file.ctimeMs : UNTRUSTED;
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
export async function readContent(file: LocalFile, source: string, slicer: TimeSlicer) {
  try {
    if (file.mode === LINK) return { content: readlinkSync(source), size: 0, start: undefined };
    const hash = startHash();
    let start: Buffer | undefined;
    let size = 0;
    for (const chunk of readChunks(source, file.size)) {
      hash.update(chunk);
      start ??= chunk;
      size += chunk.length;
      if (slicer.isDue()) await slicer.pause();
    }
    return { content: finishHash(hash), size, start };
  } catch (error) {
    if (isGone(error)) return undefined;
    throw unreadable(source, error);
  }
}

/** A file written within the file system's current tick can be written again without its times changing. */
function hasTrustworthyTimes({ mtimeMs, ctimeMs }: FileStat, statedAt: number): boolean {
  const tickMs = ctimeMs % 1000 === 0 ? 2100 : 50;
  return ctimeMs < statedAt - tickMs && Math.abs(statedAt - mtimeMs) > tickMs;
}
