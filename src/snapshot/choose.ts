import { realpathSync, type Stats, statSync } from 'node:fs';
import { posix } from 'node:path';
import { SortieError } from '../core/errors.js';
import type { AddFile } from './folder-scanner.js';
import { FolderScanner, isUnderAny } from './folder-scanner.js';
import { type GitState, listWithGit } from './git.js';
import { MAX_FILES, tooManyFiles } from './limits.js';
import { FILE, foldersOf, hasSameStat, LINK, type LocalFile, type PackedFile, PROGRAM } from './packed-file.js';
import { unreadable } from './read.js';
import type { TimeSlicer } from './time-slicer.js';

export interface FileSelection {
  /** The project's folder. Without it, only `files` are shipped. */
  root?: string;
  /** Path in the run's folder to an absolute local file or folder. */
  files: Record<string, string>;
  /** Paths in the run's folder that are left out, with all that is under them. */
  exclude?: string[];
  /** Replaces the limit of 1 GB, and lifts the one on the number of files. */
  maxBytes?: number;
  /** Skips `git status`, for callers that do not record the commit. */
  skipGitState?: boolean;
  onNote?(text: string): void;
}

export interface ChosenFiles {
  /** By path in the run's folder; none is under another. A file whose `stat` is unchanged is given as it was packed. */
  files: Map<string, LocalFile | PackedFile>;
  /** The empty folders, sorted. */
  folders: string[];
  sourceOf(path: string): string;
  git: Promise<GitState | null>;
}

/** Finds everything to ship. `known` gives the version of a path that was last uploaded. */
export async function chooseFiles(
  selection: FileSelection,
  slicer: TimeSlicer,
  known: (path: string) => PackedFile | undefined = () => undefined,
): Promise<ChosenFiles> {
  const { onNote } = selection;
  const found: ChosenFiles['files'] = new Map();
  const sources = new Map<string, string>();
  const add: AddFile = (path, _, stats) => {
    const file = toLocalFile(path, stats);
    const entry = known(path);
    // Reusing the object of an unchanged file keeps a large project fast.
    const kept = entry && hasSameStat(entry, file) ? entry : file;
    found.set(kept.path, kept);
    if (found.size > MAX_FILES && selection.maxBytes === undefined) throw tooManyFiles(found);
  };
  const addExtra: AddFile = (path, source, stats) => {
    add(path, source, stats);
    sources.set(path, source);
  };
  const folders = new Set<string>();
  const addEmpty = (path: string) => folders.add(path);
  const exclude = (selection.exclude ?? []).map(normalizeRunPath);
  // Shorter paths first, so that `a/b` refines `a`.
  const extras = Object.entries(selection.files)
    .map(([path, source]) => ({ path: normalizeRunPath(path), source }))
    .sort((a, b) => a.path.length - b.path.length);
  const extraPaths = extras.map(({ path }) => path).filter((path) => path !== '');
  let git: Promise<GitState | null> = Promise.resolve(null);

  if (selection.root !== undefined) {
    if (!statOf(selection.root).isDirectory()) {
      throw new SortieError('invalid_job', `The workdir ${JSON.stringify(selection.root)} is not a folder.`, {
        hint: 'Name a folder, or ship single files with `files`.',
      });
    }
    const scanner = new FolderScanner({
      root: selection.root,
      prefix: '',
      hidden: [...exclude, ...extraPaths],
      add,
      addEmpty,
      slicer,
      onNote,
    });
    const listing = await listWithGit(selection.root, !selection.skipGitState);
    git = listing?.state ?? git;
    await (listing ? scanner.addListed('', listing) : scanner.walk('', true));
  }
  for (const { path, source } of extras) {
    if (isUnderAny(path, exclude)) continue;
    const stats = statOf(source);
    for (const folder of foldersOf(path)) found.delete(folder);
    if (stats.isDirectory()) {
      const hidden = [...exclude, ...extraPaths.filter((other) => other.length > path.length)];
      // A folder named on purpose is often one that git ignores, so .gitignore does not count here.
      const scanner = new FolderScanner({
        root: source,
        prefix: path && `${path}/`,
        hidden,
        add: addExtra,
        addEmpty,
        slicer,
        onNote,
      });
      await scanner.addFolder('', false);
    } else if (stats.isFile() && path !== '') {
      addExtra(path, realpathSync(source), stats);
    } else {
      throw new SortieError('invalid_job', `${JSON.stringify(source)} cannot be shipped as "${path || '.'}".`, {
        hint: 'Each entry of `files` gives a name in the run to a plain file or a folder.',
      });
    }
  }
  const sourceOf = (path: string) => sources.get(path) ?? `${selection.root}/${path}`;
  return { files: found, folders: [...folders].sort(), sourceOf, git };
}

function toLocalFile(path: string, stats: Stats): LocalFile {
  const fileMode = stats.mode & 0o100 ? PROGRAM : FILE;
  const mode = stats.isSymbolicLink() ? LINK : fileMode;
  const size = mode === LINK ? 0 : stats.size;
  return { path, mode, size, mtimeMs: stats.mtimeMs, ctimeMs: stats.ctimeMs, inode: stats.ino };
}

function statOf(source: string): Stats {
  try {
    return statSync(source);
  } catch (error) {
    throw unreadable(source, error);
  }
}

function normalizeRunPath(path: string): string {
  const normal = posix.normalize(path);
  if (/^(\/|\.\.(\/|$))/.test(normal)) {
    throw new SortieError('invalid_job', `${JSON.stringify(path)} lies outside the run's folder.`, {
      hint: 'Use a relative path without "..".',
    });
  }
  return normal.replace(/\/$/, '').replace(/^\.$/, '');
}
