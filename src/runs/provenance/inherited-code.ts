// Gives a new run the snapshot of an earlier one.
import { arrange } from '../../snapshot/arrange.js';
import type { FileSelection } from '../../snapshot/choose.js';
import { isUnderAny } from '../../snapshot/folder-scanner.js';
import type { GitState } from '../../snapshot/git.js';
import { checkSize } from '../../snapshot/limits.js';
import { foldersOf, LINK, type PackedFile } from '../../snapshot/packed-file.js';
import { type Snapshot, snapshotOf } from '../../snapshot/snapshot.js';
import { isSameFile } from '../../snapshot/unpack.js';
import type { CodeReader, StoredCode } from './code-reader.js';
import { readLocalFiles } from './working-tree.js';

/**
 * The snapshot as the cluster has it, so nothing is transferred. It does not know its files. If the store has lost a
 * pack, the earlier run's own copy is read and sent again.
 */
export function unreadSnapshot(reader: CodeReader, stored: StoredCode, id: string, git: GitState | null): Snapshot {
  const unknown = () => {
    throw new Error('The files of an inherited snapshot have not been read.');
  };
  return {
    id,
    packs: stored.code.packs.map((pack) => ({ id: pack, isNew: false, bytes: 0 })),
    dead: stored.code.dead,
    folders: stored.code.folders ?? [],
    fileCount: 0,
    totalBytes: 0,
    git,
    warnings: () => [],
    list: unknown,
    openPack: unknown,
    contentId: unknown,
    withoutPacks: async (missing) => (await readSnapshot(reader, stored, git, { files: {} })).withoutPacks(missing),
    commit: async () => {},
  };
}

/** The snapshot with the local `files` of `changes` put in, and the paths of its `exclude` taken out. */
export async function readSnapshot(
  reader: CodeReader,
  stored: StoredCode,
  git: GitState | null,
  changes: FileSelection,
  signal?: AbortSignal,
): Promise<Snapshot> {
  const local = await readLocalFiles(changes, signal);
  checkSize(local.files, changes.maxBytes);
  const frozen = await reader.read(stored);
  const replaced = [...Object.keys(changes.files), ...(changes.exclude ?? [])];
  const inTheWay = new Set(replaced.flatMap(foldersOf));
  const isKept = (path: string) => !isUnderAny(path, replaced) && !inTheWay.has(path);
  const current = new Map([...frozen.files].filter(([path]) => isKept(path)));
  const changed = new Set<string>();
  for (const [path, file] of local.files) {
    const old = frozen.files.get(path);
    if (!isSameFile(old, file)) changed.add(path);
    current.set(path, changed.has(path) ? file : (old as PackedFile));
  }

  const locate = (file: PackedFile) => (changed.has(file.path) ? local : frozen).locate(file);
  const kept = new Map<string, Buffer>();
  for (const file of current.values()) {
    const place = file.mode === LINK ? undefined : locate(file);
    if (Buffer.isBuffer(place)) kept.set(file.path, place);
  }
  const isEdited = changed.size > 0 || current.size !== frozen.files.size;
  const project = {
    ...{ current, changed, kept, credentials: [], didRead: true },
    ...{ lfsPointers: [], previous: undefined, edited: undefined, save() {} },
    sourceOf: (path: string) => locate(current.get(path) as PackedFile) as string,
    folders: [...(stored.code.folders ?? []).filter(isKept), ...local.folders].sort(),
    git: git && { ...git, dirty: git.dirty || isEdited },
  };
  return snapshotOf(project, arrange(frozen.packs, current, changed));
}
