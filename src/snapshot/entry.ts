export const FILE = 0o644;
export const PROGRAM = 0o755;
export const LINK = 0o777;

/** What `stat` says about a file; if none of it moved, the content did not. */
export interface Stamp {
  mode: number;
  size: number;
  mtimeMs: number;
  ctimeMs: number;
  inode: number;
}

/** A file or symlink of the project as it is on disk now. */
export interface LocalFile extends Stamp {
  /** In the run's folder. */
  path: string;
}

/** One version of a file, as a pack holds it. */
export interface Entry extends LocalFile {
  /** A file's hash, or a symlink's target. */
  content: string;
  /** The mtime it is shipped with, in seconds. */
  time: number;
}

export interface Pack {
  id: string;
  entries: Entry[];
}

/** A `ctimeMs` that no file has: the entry's file is read again next time. */
export const UNTRUSTED = -1;

export function sameStamp(a: Stamp, b: Stamp): boolean {
  return (
    a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.inode === b.inode && a.mode === b.mode
  );
}

export const BLOCK = 512;

/** About what an entry adds to a tar archive. */
export function packedSize(entry: Entry): number {
  return BLOCK + Math.ceil(entry.size / BLOCK) * BLOCK;
}

/** `a/b/c` gives `a` and `a/b`. */
export function foldersOf(path: string): string[] {
  const folders = [];
  for (let end = path.indexOf('/'); end > 0; end = path.indexOf('/', end + 1)) folders.push(path.slice(0, end));
  return folders;
}
