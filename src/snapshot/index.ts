import { join } from 'node:path';
import { cacheFolder } from '../core/xdg.js';
import { arrange } from './arrange.js';
import { type CachedSnapshot, loadCache, saveCache } from './cache.js';
import { chooseFiles, type FileSelection } from './choose.js';
import { credentialNote } from './credentials.js';
import { type ExaminedFiles, examine, type PreviousFiles } from './examine.js';
import { checkSize } from './limits.js';
import { LINK, type PackedFile } from './packed-file.js';
import { shortId } from './read.js';
import { resentNotes } from './resent.js';
import type { Project, Snapshot } from './snapshot.js';
import { snapshotOf } from './snapshot.js';
import { findLfsPointers } from './stand-ins.js';
import { TimeSlicer } from './time-slicer.js';

export { hashInputs } from './hash-inputs.js';
export type { Snapshot } from './snapshot.js';

const MAX_RETIRED = 10_000;
const MAX_EDITED = 50;

export interface SnapshotOptions extends FileSelection {
  /** Names the cluster and its root. */
  cacheKey: string;
  signal?: AbortSignal;
}

interface PreviousSnapshot {
  saved: CachedSnapshot | undefined;
  earlier: PreviousFiles;
}

/** Chooses and hashes the files to ship, and packs those that the last committed snapshot lacks. */
export async function takeSnapshot(options: SnapshotOptions): Promise<Snapshot> {
  const slicer = new TimeSlicer(options.signal);
  slicer.checkSignal();
  const startedAt = Date.now();
  const identity = JSON.stringify([options.cacheKey, options.root ?? options.files]);
  const cacheFile = join(cacheFolder(), 'snapshots', shortId(identity));
  // The cache is read when first needed, or on the next tick. By then git has started, so the two overlap.
  let previous: PreviousSnapshot | undefined;
  const loadPrevious = () => (previous ??= readPrevious(cacheFile));
  queueMicrotask(loadPrevious);
  const chosen = await chooseFiles(options, slicer, (path) => loadPrevious().earlier.entries.get(path));
  const { saved, earlier } = loadPrevious();
  checkSize(chosen.files, options.maxBytes);
  const examined = await examine(chosen, earlier, startedAt, slicer);
  if (examined.credentials.length > 0) options.onNote?.(credentialNote(examined.credentials));

  const removed = removedFrom(earlier, examined);
  const retired = [...earlier.retired, ...removed.map(({ path, time }): [string, number] => [path, time])]
    .filter(([path]) => !examined.current.has(path))
    .slice(-MAX_RETIRED);
  const arrangement = arrange(saved?.packs ?? [], examined.current, examined.changed);
  const lfsPointers = findLfsPointers(examined, saved?.lfsPointers, chosen.sourceOf);
  const project: Project = {
    ...examined,
    lfsPointers,
    resentNotes: resentNotes(earlier, examined),
    sourceOf: chosen.sourceOf,
    folders: chosen.folders,
    git: await chosen.git,
    previous: saved && { id: saved.id, removed: removed.map(({ path }) => path).sort() },
    edited: removed.length === 0 ? onlyEdited(earlier, examined) : undefined,
    save(id, { packs, dead }) {
      if (id === saved?.id && saved.lfsPointers && !examined.didRead && loadCache(cacheFile) === saved) return;
      try {
        saveCache(cacheFile, { id, packs, dead, retired, lfsPointers });
      } catch (error) {
        options.onNote?.(`Could not record what was uploaded, so it will be sent again: ${(error as Error).message}`);
      }
    },
  };
  slicer.checkSignal();
  return snapshotOf(project, arrangement);
}

function removedFrom({ entries }: PreviousFiles, { current, changed }: ExaminedFiles): PackedFile[] {
  const added = [...changed].filter((path) => !entries.has(path)).length;
  if (current.size - added === entries.size) return [];
  return [...entries.values()].filter(({ path }) => !current.has(path));
}

function onlyEdited({ entries }: PreviousFiles, { current, changed }: ExaminedFiles): string[] | undefined {
  if (changed.size === 0 || changed.size > MAX_EDITED) return undefined;
  const isPlain = (entry: PackedFile | undefined) => entry !== undefined && entry.mode !== LINK;
  return [...changed].every((path) => isPlain(entries.get(path)) && isPlain(current.get(path)))
    ? [...changed]
    : undefined;
}

function readPrevious(cacheFile: string): PreviousSnapshot {
  const saved = loadCache(cacheFile);
  const entries = new Map<string, PackedFile>();
  for (const pack of saved?.packs ?? []) for (const entry of pack.entries) entries.set(entry.path, entry);
  for (const path of saved?.dead ?? []) entries.delete(path);
  return { saved, earlier: { entries, retired: new Map(saved?.retired) } };
}
