import { SortieError } from '../core/errors.js';
import type { Arrangement } from './arrange.js';
import { arrange } from './arrange.js';
import { compress } from './compress.js';
import type { ExaminedFiles } from './examine.js';
import type { GitState } from './git.js';
import { packedSize } from './packed-file.js';
import { shortId } from './read.js';
import { standInNotes } from './stand-ins.js';
import { tarPieces } from './tar.js';

/** A project at one moment: `cat PACKS | tar -xzi`, without the `dead` paths and the folders they leave empty. */
export interface Snapshot {
  id: string;
  /** Oldest first; none for an empty project. `bytes` is the size before compression. */
  packs: { id: string; isNew: boolean; bytes: number }[];
  dead: string[];
  /** The empty folders. No pack holds them, so they are made afterwards. */
  folders: string[];
  /** The last committed snapshot of this project and cluster, and the paths it had that this one lacks. */
  previous?: { id: string; removed: string[] };
  /** Set if the only change since `previous` is the content of a few plain files. The first new pack holds them. */
  edited?: string[];
  fileCount: number;
  totalBytes: number;
  git: GitState | null;
  /** Notes on files that will not give the job what they stand for, and on large ones that are sent again. */
  warnings(): string[];
  list(): { path: string; size: number }[];
  /** A new pack, as gzip members. It throws FileChangedError before the end if a file has changed since it was hashed. */
  openPack(id: string): AsyncIterable<Buffer>;
  /** An id that is the same for the same files, however they are spread over packs. */
  contentId(): string;
  /** The same project for a cluster that lacks these packs. */
  withoutPacks(missingIds: Iterable<string>): Promise<Snapshot>;
  /** Records that the cluster has the packs, so that the next snapshot builds on them. */
  commit(): Promise<void>;
}

export interface Project extends ExaminedFiles {
  sourceOf(path: string): string;
  folders: string[];
  git: GitState | null;
  lfsPointers: string[];
  resentNotes?: string[];
  previous: Snapshot['previous'];
  edited: Snapshot['edited'];
  save(id: string, arrangement: Arrangement): void;
}

export function snapshotOf(project: Project, arrangement: Arrangement): Snapshot {
  const { packs, newIds, dead } = arrangement;
  const { current, kept, folders, sourceOf } = project;
  const id = shortId(JSON.stringify([packs.map((pack) => pack.id), dead, ...folders]));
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
    folders,
    ...(project.previous && { previous: project.previous }),
    ...(project.edited && { edited: project.edited }),
    fileCount: current.size,
    totalBytes,
    git: project.git,
    warnings: () => [...standInNotes(current.values(), project.lfsPointers), ...(project.resentNotes ?? [])],
    list: () => [...current.values()].map(({ path, size }) => ({ path, size })).sort(byPath),
    contentId: () =>
      shortId(
        JSON.stringify([...current.values()].sort(byPath).map(({ path, mode, content }) => [path, mode, content])),
      ),
    async *openPack(packId) {
      const pack = packs.find((candidate) => candidate.id === packId && newIds.has(packId));
      if (!pack) throw new SortieError('internal', `Pack ${packId} is not one of this snapshot's new packs.`);
      yield* compress(tarPieces(pack.entries, ({ path }) => kept.get(path) ?? sourceOf(path)));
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
