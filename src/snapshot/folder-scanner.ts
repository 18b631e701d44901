import type { Dirent, Stats } from 'node:fs';
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { findEmptyFolders } from './empty-folders.js';
import { type GitListing, isRepository, listWithGit } from './git.js';
import { IgnoreRules } from './ignore-rules.js';
import { foldersOf } from './packed-file.js';
import { isGone, unreadable } from './read.js';
import type { TimeSlicer } from './time-slicer.js';

/** `path` is in the run's folder, and `source` on this machine. */
export type AddFile = (path: string, source: string, stats: Stats) => void;

interface ScanOptions {
  /** The local folder. */
  root: string;
  /** Its path in the run's folder, with a final slash. Empty for the run's folder itself. */
  prefix: string;
  /** Paths in the run's folder to leave out, with all that is under them. */
  hidden: string[];
  add: AddFile;
  /** For a folder with nothing at all in it. One that holds only ignored files is left out with them. */
  addEmpty(path: string): void;
  slicer: TimeSlicer;
  onNote?(text: string): void;
}

/** Finds the files to ship under one local folder. Paths given to its methods are relative to that folder. */
export class FolderScanner {
  readonly #sortieRules: IgnoreRules;
  readonly #gitRules: IgnoreRules;

  constructor(private readonly options: ScanOptions) {
    const { root } = options;
    this.#sortieRules = new IgnoreRules(root, '.sortieignore');
    this.#gitRules = new IgnoreRules(root, '.gitignore');
  }

  /** Asks git if the folder is a repository, and otherwise walks it. */
  async addFolder(folder: string, obeyGitignore: boolean): Promise<void> {
    const source = join(this.options.root, folder);
    if (!isRepository(source)) return this.walk(folder, obeyGitignore);
    const listing = await listWithGit(source, false);
    return listing ? this.addListed(folder, listing) : this.walk(folder, true);
  }

  /** Adds the paths that git listed for a folder. */
  async addListed(folder: string, { paths: names, untrackedFolders }: GitListing): Promise<void> {
    const inFolder = (name: string) => (folder ? `${folder}/${name}` : name);
    const mayBeEmpty: string[] = [];
    const real = new Map<string, boolean>([[folder, true]]);
    // Git still lists the files of a folder that has become a symlink.
    const inRealFolder = (path: string): boolean => {
      const parent = path.slice(0, Math.max(0, path.lastIndexOf('/')));
      if (!real.has(parent)) real.set(parent, inRealFolder(parent) && !!this.#lstat(parent)?.isDirectory());
      return real.get(parent) as boolean;
    };
    for (const name of names) {
      if (this.options.slicer.isDue()) await this.options.slicer.pause();
      const path = inFolder(name);
      if (this.#leavesOut(path, false)) continue;
      const stats = inRealFolder(path) ? this.#lstat(path) : undefined;
      // Git does not call a folder untracked while it remembers a deleted file in it.
      if (!stats)
        mayBeEmpty.push(
          ...foldersOf(name)
            .filter((above) => real.get(inFolder(above)))
            .slice(-1),
        );
      if (!stats?.isDirectory()) this.#add(path, stats);
      else if (isRepository(join(this.options.root, path)) && !this.#leavesOut(path, true))
        await this.addFolder(path, true);
    }

    const isLeftOut = (name: string) =>
      this.#leavesOut(inFolder(name), true) || this.#gitRules.ignores(inFolder(name), true);
    const tops = [...(await untrackedFolders), ...mayBeEmpty];
    for (const name of await findEmptyFolders(join(this.options.root, folder), tops, isLeftOut)) {
      this.#addEmpty(inFolder(name));
    }
  }

  async walk(folder: string, obeyGitignore: boolean): Promise<void> {
    const children = this.#children(folder);
    if (children?.length === 0) this.#addEmpty(folder);
    for (const child of children ?? []) {
      if (this.options.slicer.isDue()) await this.options.slicer.pause();
      const path = folder ? `${folder}/${child.name}` : child.name;
      const isFolder = child.isDirectory();
      if (child.name === '.git' || this.#leavesOut(path, isFolder)) continue;
      if (obeyGitignore && this.#gitRules.ignores(path, isFolder)) continue;
      if (isFolder) await this.addFolder(path, obeyGitignore);
      else this.#add(path, this.#lstat(path));
    }
  }

  #leavesOut(path: string, isFolder: boolean): boolean {
    return isUnderAny(this.options.prefix + path, this.options.hidden) || this.#sortieRules.ignores(path, isFolder);
  }

  #add(path: string, stats: Stats | undefined): void {
    if (stats?.isFile() || stats?.isSymbolicLink())
      this.options.add(this.options.prefix + path, `${this.options.root}/${path}`, stats);
  }

  #addEmpty(folder: string): void {
    const path = (this.options.prefix + folder).replace(/\/$/, '');
    if (path !== '') this.options.addEmpty(path);
  }

  #lstat(path: string): Stats | undefined {
    return this.#ifPresent(path, (source) => lstatSync(source));
  }

  #children(folder: string): Dirent[] | undefined {
    return this.#ifPresent(folder, (source) => readdirSync(source, { withFileTypes: true }));
  }

  #ifPresent<T>(path: string, read: (source: string) => T): T | undefined {
    const source = `${this.options.root}/${path}`;
    try {
      return read(source);
    } catch (error) {
      if (!isGone(error)) throw unreadable(source, error);
      if (path.includes('\uFFFD'))
        this.options.onNote?.(`Not shipping ${JSON.stringify(path)}: its name is not UTF-8.`);
      return undefined;
    }
  }
}

export function isUnderAny(path: string, folders: string[]): boolean {
  return folders.some((folder) => path.startsWith(folder) && (path[folder.length] ?? '/') === '/');
}
