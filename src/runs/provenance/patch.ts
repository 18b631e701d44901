// Unified diffs in git's form, which `git apply` and `patch -p1` take.
import { isUtf8 } from 'node:buffer';
import { formatPatch, type StructuredPatch, structuredPatch } from 'diff';
import { LINK, type PackedFile, PROGRAM } from '../../snapshot/packed-file.js';
import { contentOf, type FileSet, isSameFile } from '../../snapshot/unpack.js';
import type { RunDiff } from '../types.js';

/** A larger file counts as binary. */
const LARGEST_TEXT_BYTES = 8 << 20;
/** Finding the shortest diff takes time by the square of this. Past it, the file is shown as replaced. */
const MOST_EDITS = 3000;

export function diffFiles(before: FileSet, after: FileSet): Pick<RunDiff, 'text' | 'files'> {
  const paths = [...new Set([...before.files.keys(), ...after.files.keys()])];
  const changed = paths.filter((path) => !isSameFile(before.files.get(path), after.files.get(path))).sort();
  const patchOf = (path: string, old?: PackedFile, now?: PackedFile): string => {
    // As in git, a file that becomes a link is removed and added.
    if (old && now && (old.mode === LINK) !== (now.mode === LINK))
      return patchOf(path, old) + patchOf(path, undefined, now);
    const texts = old?.content === now?.content ? ['', ''] : [textOf(before, old), textOf(after, now)];
    const [oldText, newText] = texts;
    const isBinary = oldText === undefined || newText === undefined;
    const modes = old?.mode === now?.mode ? {} : { oldMode: gitMode(old), newMode: gitMode(now) };
    return formatPatch({
      ...headerOf(old ? `a/${path}` : '/dev/null', now ? `b/${path}` : '/dev/null'),
      ...modes,
      isCreate: !old,
      isDelete: !now,
      isBinary,
      hunks: isBinary ? [] : hunksOf(oldText, newText),
    });
  };
  const changeOf = (path: string) => {
    if (!before.files.has(path)) return 'added';
    return after.files.has(path) ? 'changed' : 'removed';
  };
  return {
    text: changed.map((path) => patchOf(path, before.files.get(path), after.files.get(path))).join(''),
    files: changed.map((path) => ({ path, change: changeOf(path) })),
  };
}

/** Empty if the texts are the same. */
export const diffTexts = (name: string, before: string, after: string): string =>
  before === after ? '' : formatPatch({ ...headerOf(`a/${name}`, `b/${name}`), hunks: hunksOf(before, after) });

function headerOf(oldFileName: string, newFileName: string): Omit<StructuredPatch, 'hunks'> {
  return { isGit: true, oldFileName, newFileName, oldHeader: undefined, newHeader: undefined };
}

function hunksOf(before: string, after: string): StructuredPatch['hunks'] {
  const options = { context: 3, maxEditLength: MOST_EDITS };
  const shortest = structuredPatch('', '', before, after, undefined, undefined, options);
  if (shortest) return shortest.hunks;
  const [removed, added] = [markLines('-', before), markLines('+', after)];
  const lines = [...removed.lines, ...added.lines];
  return [{ oldStart: 1, oldLines: removed.count, newStart: 1, newLines: added.count, lines }];
}

function markLines(mark: string, text: string): { lines: string[]; count: number } {
  const lines = text.split('\n').map((line) => mark + line);
  if (lines.at(-1) === mark) return { lines: lines.slice(0, -1), count: lines.length - 1 };
  return { lines: [...lines, '\\ No newline at end of file'], count: lines.length };
}

/** Undefined for a binary file. */
function textOf(set: FileSet, file: PackedFile | undefined): string | undefined {
  if (!file) return '';
  if (file.size > LARGEST_TEXT_BYTES) return undefined;
  const bytes = contentOf(set, file);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

function gitMode(file: PackedFile | undefined): string | undefined {
  if (file?.mode === LINK) return '120000';
  return file && (file.mode === PROGRAM ? '100755' : '100644');
}
