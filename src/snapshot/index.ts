import { join } from 'node:path';
import { SortieError } from '../errors.js';
import { cacheFolder } from '../xdg.js';
import { type Arrangement, arrange } from './arrange.js';
import { loadCache, type Saved, saveCache } from './cache.js';
import { type Choice, chooseFiles } from './choose.js';
import { compress } from './compress.js';
import { credentialNote } from './credentials.js';
import { BLOCK, type Entry, LINK, packedSize } from './entry.js';
import { type Earlier, type Examined, examine } from './examine.js';
import type { GitState } from './git.js';
import { checkSize } from './limits.js';
import { Pace } from './pace.js';
import { idOf } from './read.js';
import { tarPieces } from './tar.js';

export { hashInputs } from './hash-inputs.js';

const MAX_RETIRED = 10_000;
const MAX_EDITED = 50;

export interface SnapshotOptions extends Choice {
  /** Names the cluster and its root. */
  cacheKey: string;
  signal?: AbortSignal;
}

/** A project at one moment: `cat PACKS | tar -xzi`, less the `dead` paths and the folders they leave empty. */
export interface Snapshot {
  id: string;
  /** Oldest first; none for an empty project. `bytes` is the size before compression. */
  packs: { id: string; isNew: boolean; bytes: number }[];
  dead: string[];
  /** The last committed snapshot of this project and cluster, and the paths it had that this one lacks. */
  previous?: { id: string; removed: string[] };
  /** Set when all that differs from `previous` is a few plain files that it had too. The first new pack holds them. */
  edited?: string[];
  fileCount: number;
  totalBytes: number;
  git: GitState | null;
  list(): { path: string; size: number }[];
  /** A new pack as .tar.gz. Fails with `conflict`, before the end, if a file is no longer what was hashed. */
  openPack(id: string, onRead?: (bytes: number) => void): AsyncIterable<Buffer>;
  /** The same for the same files, however they are spread over packs. */
  contentId(): string;
  /** The same project for a cluster that lacks these packs. */
  withoutPacks(missingIds: Iterable<string>): Promise<Snapshot>;
  /** Records that the cluster has the packs, so that the next snapshot builds on them. */
  commit(): Promise<void>;
}

interface Project extends Examined {
  sourceOf(path: string): string;
  git: GitState | null;
  previous: Snapshot['previous'];
  edited: Snapshot['edited'];
  save(id: string, arrangement: Arrangement): void;
}

interface Recalled {
  saved: Saved | undefined;
  earlier: Earlier;
}

/** Chooses and hashes the files to ship, and packs those that the last committed snapshot lacks. */
export async function takeSnapshot(options: SnapshotOptions): Promise<Snapshot> {
  const pace = new Pace(options.signal);
  pace.checkSignal();
  const startedAt = Date.now();
  const identity = JSON.stringify([options.cacheKey, options.root ?? options.files]);
  const cacheFile = join(cacheFolder(), 'snapshots', idOf(identity));
  // Read when first needed or on the next tick: by then git is under way.
  let recalled: Recalled | undefined;
  const recall = () => (recalled ??= readEarlier(cacheFile));
  queueMicrotask(recall);
  const chosen = await chooseFiles(options, pace, (path) => recall().earlier.entries.get(path));
  const { saved, earlier } = recall();
  checkSize(chosen.files, options.maxBytes);
  const examined = await examine(chosen, earlier, startedAt, pace);
  if (examined.credentials.length > 0) options.onNote?.(credentialNote(examined.credentials));

  const removed = removedFrom(earlier, examined);
  const retired = [...earlier.retired, ...removed.map(({ path, time }): [string, number] => [path, time])]
    .filter(([path]) => !examined.current.has(path))
    .slice(-MAX_RETIRED);
  const arrangement = arrange(saved?.packs ?? [], examined.current, examined.changed);
  const project: Project = {
    ...examined,
    sourceOf: chosen.sourceOf,
    git: await chosen.git,
    previous: saved && { id: saved.id, removed: removed.map(({ path }) => path).sort() },
    edited: removed.length === 0 ? onlyEdited(earlier, examined) : undefined,
    save(id, { packs, dead }) {
      if (id === saved?.id && !examined.didRead && loadCache(cacheFile) === saved) return;
      try {
        saveCache(cacheFile, { id, packs, dead, retired });
      } catch (error) {
        options.onNote?.(`Could not note what was uploaded, so it will be sent again: ${(error as Error).message}`);
      }
    },
  };
  pace.checkSignal();
  return snapshotOf(project, arrangement);
}

function removedFrom({ entries }: Earlier, { current, changed }: Examined): Entry[] {
  const added = [...changed].filter((path) => !entries.has(path)).length;
  if (current.size - added === entries.size) return [];
  return [...entries.values()].filter(({ path }) => !current.has(path));
}

function onlyEdited({ entries }: Earlier, { current, changed }: Examined): string[] | undefined {
  if (changed.size === 0 || changed.size > MAX_EDITED) return undefined;
  const isPlain = (entry: Entry | undefined) => entry !== undefined && entry.mode !== LINK;
  return [...changed].every((path) => isPlain(entries.get(path)) && isPlain(current.get(path)))
    ? [...changed]
    : undefined;
}

function readEarlier(cacheFile: string): Recalled {
  const saved = loadCache(cacheFile);
  const entries = new Map<string, Entry>();
  for (const pack of saved?.packs ?? []) for (const entry of pack.entries) entries.set(entry.path, entry);
  for (const path of saved?.dead ?? []) entries.delete(path);
  return { saved, earlier: { entries, retired: new Map(saved?.retired) } };
}

function snapshotOf(project: Project, arrangement: Arrangement): Snapshot {
  const { packs, newIds, dead } = arrangement;
  const { current, kept, sourceOf } = project;
  const id = idOf(JSON.stringify([packs.map((pack) => pack.id), dead]));
  let totalBytes = 0;
  for (const entry of current.values()) totalBytes += entry.size;
  return {
    id,
    packs: packs.map((pack) => ({
      id: pack.id,
      isNew: newIds.has(pack.id),
      bytes: pack.entries.reduce((sum, entry) => sum + packedSize(entry), 0),
    })),
    dead,
    ...(project.previous && { previous: project.previous }),
    ...(project.edited && { edited: project.edited }),
    fileCount: current.size,
    totalBytes,
    git: project.git,
    list: () => [...current.values()].map(({ path, size }) => ({ path, size })).sort(byPath),
    contentId: () =>
      idOf(JSON.stringify([...current.values()].sort(byPath).map(({ path, mode, content }) => [path, mode, content]))),
    async *openPack(packId, onRead) {
      const pack = packs.find((candidate) => candidate.id === packId && newIds.has(packId));
      if (!pack) throw new SortieError('internal', `Pack ${packId} is not one of this snapshot's new packs.`);
      const counted = function* () {
        let read = 0;
        for (const piece of tarPieces(pack.entries, ({ path }) => kept.get(path) ?? sourceOf(path))) {
          yield piece;
          read += piece.length;
          if (piece.length > BLOCK) onRead?.(read);
        }
      };
      yield* compress(counted());
    },
    async withoutPacks(missingIds) {
      // New packs are made again too: they may never have arrived, and they must stay last.
      return snapshotOf(project, arrange(packs, current, new Set(), new Set([...missingIds, ...newIds])));
    },
    commit: async () => project.save(id, arrangement),
  };
}

function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : 1;
}
