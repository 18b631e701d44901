// Files that are shipped without what they stand for: symlinks that leave the project, and Git LFS pointers.
import { posix } from 'node:path';
import type { ExaminedFiles } from './examine.js';
import { LINK, type PackedFile } from './packed-file.js';
import { readChunks } from './read.js';

const LFS_POINTER =
  /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(.*\r?\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+/;
const SMALLEST_POINTER_BYTES = 120;
const LARGEST_POINTER_BYTES = 1024;
const MOST_NAMED = 5;

/** `known` are the pointers of the last snapshot. With them, no unchanged file is read. */
export function findLfsPointers(
  { current, changed, kept }: ExaminedFiles,
  known: string[] | undefined,
  sourceOf: (path: string) => string,
): string[] {
  const isPointer = (path: string) => {
    const { size } = current.get(path) as PackedFile;
    if (size < SMALLEST_POINTER_BYTES || size > LARGEST_POINTER_BYTES) return false;
    try {
      return LFS_POINTER.test(String(kept.get(path) ?? Buffer.concat([...readChunks(sourceOf(path), size)])));
    } catch {
      // If the file must be uploaded, that reports the error.
      return false;
    }
  };
  const unchanged = known?.filter((path) => current.has(path) && !changed.has(path)) ?? [];
  return [...unchanged, ...[...(known ? changed : current.keys())].filter(isPointer)].sort();
}

export function standInNotes(files: Iterable<PackedFile>, lfsPointers: string[]): string[] {
  const links: string[] = [];
  for (const file of files) {
    if (file.mode === LINK && leavesProject(file)) links.push(`${quote(file.path)} -> ${quote(file.content)}`);
  }
  const notes: string[] = [];
  if (links.length > 0) {
    const subject = links.length === 1 ? 'A symlink leaves' : `${links.length} symlinks leave`;
    notes.push(
      `${subject} the project: ${firstFew(links.sort())}. Only the link is shipped, not its target. ` +
        'Ship the target with --file PATH=SOURCE, or point at a path on the cluster with --link PATH=TARGET.',
    );
  }
  if (lfsPointers.length > 0) {
    const verb = lfsPointers.length === 1 ? 'is a Git LFS pointer' : 'are Git LFS pointers';
    notes.push(
      `${firstFew(lfsPointers.map(quote))} ${verb}, so the job will not get the real content. ` +
        'Fetch it with `git lfs pull`, or list what the job does not need in .sortieignore.',
    );
  }
  return notes;
}

/** An absolute link counts even if it points into the project, because the job's copy lies elsewhere. */
function leavesProject({ path, content: target }: PackedFile): boolean {
  return target.startsWith('/') || /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), target));
}

const quote = (text: string) => JSON.stringify(text);

function firstFew(items: string[]): string {
  const more = items.length > MOST_NAMED ? ` and ${items.length - MOST_NAMED} more` : '';
  return items.slice(0, MOST_NAMED).join(', ') + more;
}
