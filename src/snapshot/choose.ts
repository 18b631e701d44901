import { type Dirent, lstatSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { SortieError } from '../errors.js';
import { type Entry, FILE, foldersOf, LINK, type LocalFile, PROGRAM, sameStamp } from './entry.js';
import { type GitState, isRepository, listWithGit } from './git.js';
import { IgnoreRules } from './ignore-rules.js';
import { MAX_FILES, tooManyFiles } from './limits.js';
import type { Pace } from './pace.js';
import { isGone, unreadable } from './read.js';

export interface Choice {
  /** The project's folder. Without it, only `files` are shipped. */
  root?: string;
  /** Path in the run's folder to an absolute local file or folder. */
  files: Record<string, string>;
  /** Paths in the run's folder that are not shipped, nor anything under them. */
  exclude?: string[];
  /** Replaces the limit of 1 GB, and lifts the one on the number of files. */
  maxBytes?: number;
  /** Saves a `git status`, where nothing records the commit. */
  skipGitState?: boolean;
  onNote?(text: string): void;
}

export interface Chosen {
  /** By path in the run's folder; none lies under another. A file whose `stat` has not moved is its known entry. */
  files: Map<string, LocalFile | Entry>;
  sourceOf(path: string): string;
  git: Promise<GitState | null>;
}

type Add = (path: string, source: string, stats: Stats) => void;

/** Finds everything to ship. `known` gives the entry that a path was last shipped as. */
export async function chooseFiles(
  choice: Choice,
  pace: Pace,
  known: (path: string) => Entry | undefined = () => undefined,
): Promise<Chosen> {
  const found: Chosen['files'] = new Map();
  const sources = new Map<string, string>();
  const add: Add = (path, _, stats) => {
    const file = describe(path, stats);
    const entry = known(path);
    // Keeping nothing new for an unchanged file is what keeps a large project quick.
    const kept = entry && sameStamp(entry, file) ? entry : file;
    found.set(kept.path, kept);
    if (found.size > MAX_FILES && choice.maxBytes === undefined) throw tooManyFiles(found);
  };
  const addExtra: Add = (path, source, stats) => {
    add(path, source, stats);
    sources.set(path, source);
  };
  const exclude = (choice.exclude ?? []).map(tidy);
  // Shorter paths first, so that `a/b` refines `a`.
  const extras = Object.entries(choice.files)
    .map(([path, source]) => ({ path: tidy(path), source }))
    .sort((a, b) => a.path.length - b.path.length);
  const extraPaths = extras.map(({ path }) => path).filter((path) => path !== '');
  let git: Promise<GitState | null> = Promise.resolve(null);

  if (choice.root !== undefined) {
    if (!statOf(choice.root).isDirectory()) {
      throw new SortieError('invalid_job', `The workdir ${JSON.stringify(choice.root)} is not a folder.`, {
        hint: 'Name a folder, or ship single files with `files`.',
      });
    }
    const tree = new Tree(choice.root, '', [...exclude, ...extraPaths], add, choice, pace);
    const listing = await listWithGit(choice.root, !choice.skipGitState);
    git = listing?.state ?? git;
    await (listing ? tree.addListed('', listing.paths) : tree.walk('', true));
  }
  for (const { path, source } of extras) {
    if (isUnderAny(path, exclude)) continue;
    const stats = statOf(source);
    for (const folder of foldersOf(path)) found.delete(folder);
    if (stats.isDirectory()) {
      const hidden = [...exclude, ...extraPaths.filter((other) => other.length > path.length)];
      // A folder named on purpose is often one that git is told to ignore.
      await new Tree(source, path && `${path}/`, hidden, addExtra, choice, pace).addFolder('', false);
    } else if (stats.isFile() && path !== '') {
      addExtra(path, realpathSync(source), stats);
    } else {
      throw new SortieError('invalid_job', `${JSON.stringify(source)} cannot be shipped as "${path || '.'}".`, {
        hint: 'Each entry of `files` gives a name in the run to a plain file or a folder.',
      });
    }
  }
  return { files: found, sourceOf: (path) => sources.get(path) ?? `${choice.root}/${path}`, git };
}

/** Adds what lies under one local folder. Paths given to its methods are relative to that folder. */
class Tree {
  readonly #sortieRules: IgnoreRules;
  readonly #gitRules: IgnoreRules;

  constructor(
    private readonly root: string,
    private readonly prefix: string,
    private readonly hidden: string[],
    private readonly add: Add,
    private readonly choice: Choice,
    private readonly pace: Pace,
  ) {
    this.#sortieRules = new IgnoreRules(root, '.sortieignore');
    this.#gitRules = new IgnoreRules(root, '.gitignore');
  }

  async addFolder(folder: string, obeyGitignore: boolean): Promise<void> {
    const source = join(this.root, folder);
    if (!isRepository(source)) return this.walk(folder, obeyGitignore);
    const listing = await listWithGit(source, false);
    return listing ? this.addListed(folder, listing.paths) : this.walk(folder, true);
  }

  async addListed(folder: string, names: string[]): Promise<void> {
    const real = new Map<string, boolean>([[folder, true]]);
    // Git still lists the files of a folder that has become a symlink.
    const inRealFolder = (path: string): boolean => {
      const parent = path.slice(0, Math.max(0, path.lastIndexOf('/')));
      if (!real.has(parent)) real.set(parent, inRealFolder(parent) && !!this.#lstat(parent)?.isDirectory());
      return real.get(parent) as boolean;
    };
    for (const name of names) {
      if (this.pace.due()) await this.pace.rest();
      const path = folder ? `${folder}/${name}` : name;
      if (this.#leavesOut(path, false) || !inRealFolder(path)) continue;
      const stats = this.#lstat(path);
      if (!stats?.isDirectory()) this.#add(path, stats);
      else if (isRepository(join(this.root, path)) && !this.#leavesOut(path, true)) await this.addFolder(path, true);
    }
  }

  async walk(folder: string, obeyGitignore: boolean): Promise<void> {
    for (const child of this.#children(folder)) {
      if (this.pace.due()) await this.pace.rest();
      const path = folder ? `${folder}/${child.name}` : child.name;
      const isFolder = child.isDirectory();
      if (child.name === '.git' || this.#leavesOut(path, isFolder)) continue;
      if (obeyGitignore && this.#gitRules.ignores(path, isFolder)) continue;
      if (isFolder) await this.addFolder(path, obeyGitignore);
      else this.#add(path, this.#lstat(path));
    }
  }

  #leavesOut(path: string, isFolder: boolean): boolean {
    return isUnderAny(this.prefix + path, this.hidden) || this.#sortieRules.ignores(path, isFolder);
  }

  #add(path: string, stats: Stats | undefined): void {
    if (stats?.isFile() || stats?.isSymbolicLink()) this.add(this.prefix + path, `${this.root}/${path}`, stats);
  }

  #lstat(path: string): Stats | undefined {
    return this.#ifPresent(path, (source) => lstatSync(source));
  }

  #children(folder: string): Dirent[] {
    return this.#ifPresent(folder, (source) => readdirSync(source, { withFileTypes: true })) ?? [];
  }

  #ifPresent<T>(path: string, read: (source: string) => T): T | undefined {
    const source = `${this.root}/${path}`;
    try {
      return read(source);
    } catch (error) {
      if (!isGone(error)) throw unreadable(source, error);
      if (path.includes('\uFFFD')) this.choice.onNote?.(`Not shipping ${JSON.stringify(path)}: its name is not UTF-8.`);
      return undefined;
    }
  }
}

function describe(path: string, stats: Stats): LocalFile {
  const mode = stats.isSymbolicLink() ? LINK : stats.mode & 0o100 ? PROGRAM : FILE;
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

function tidy(path: string): string {
  const normal = posix.normalize(path);
  if (/^(\/|\.\.(\/|$))/.test(normal)) {
    throw new SortieError('invalid_job', `${JSON.stringify(path)} lies outside the run's folder.`, {
      hint: 'Use a relative path without "..".',
    });
  }
  return normal.replace(/\/$/, '').replace(/^\.$/, '');
}

function isUnderAny(path: string, folders: string[]): boolean {
  return folders.some((folder) => path.startsWith(folder) && (path[folder.length] ?? '/') === '/');
}
