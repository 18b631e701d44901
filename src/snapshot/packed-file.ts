// The only modes that a pack records: a plain file, an executable one, and a symbolic link.
export const FILE = 0o644;
export const PROGRAM = 0o755;
export const LINK = 0o777;

/** What `stat` says about a file. If none of it has changed, the content is taken to be unchanged. */
export interface FileStat {
  mode: number;
  size: number;
  mtimeMs: number;
  ctimeMs: number;
  inode: number;
}

/** A file or symlink of the project as it is on disk now. */
export interface LocalFile extends FileStat {
  /** In the run's folder. */
  path: string;
}

/** One version of a file, as a pack holds it. */
export interface PackedFile extends LocalFile {
  /** A file's hash, or a symlink's target. */
  content: string;
  /** Its mtime in the pack, in seconds. The cluster keeps the order of these times, and may move them to the present. */
  time: number;
}

/** One tar archive on the cluster. A snapshot is a list of packs, unpacked one over the other. */
export interface Pack {
  id: string;
  entries: PackedFile[];
}

/** A `ctimeMs` that no file has. It makes the next snapshot read the file again. */
export const UNTRUSTED = -1;

export function hasSameStat(a: FileStat, b: FileStat): boolean {
  return (
    a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.inode === b.inode && a.mode === b.mode
  );
}

/** A tar archive is made of blocks of this size. */
export const BLOCK = 512;

/** About what an entry adds to a tar archive. */
export function packedSize(entry: PackedFile): number {
  return BLOCK + Math.ceil(entry.size / BLOCK) * BLOCK;
}

/** `a/b/c` gives `a` and `a/b`. */
export function foldersOf(path: string): string[] {
  const folders = [];
  for (let end = path.indexOf('/'); end > 0; end = path.indexOf('/', end + 1)) folders.push(path.slice(0, end));
  return folders;
}
