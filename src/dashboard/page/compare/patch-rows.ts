import { parsePatch, type StructuredPatch } from 'diff';

export interface PatchLine {
  number: number;
  text: string;
}

/** A removed line stands beside the line that took its place. */
export type PatchRow = { remark: string } | { before?: PatchLine; after?: PatchLine; isChange: boolean };

export interface FilePatch {
  path: string;
  /** What the lines do not show, such as that the file is new. */
  remarks: string[];
  rows: PatchRow[];
}

/** The files of a `sortie diff`, and as text its headings, which say whose code the following files are. */
export function readPatch(text: string): (FilePatch | string)[] {
  // Each line of a file's content starts with a mark of its own, so it cannot be taken for either.
  const parts = text.split(/(?<=\n)(?=diff --git |# )/).filter(Boolean);
  return parts.flatMap<FilePatch | string>((part) =>
    part.startsWith('# ') ? part.slice(2).trim() : parsePatch(part).map(fileOf),
  );
}

function fileOf(patch: StructuredPatch): FilePatch {
  const { oldFileName, newFileName, isCreate, isDelete, isBinary, oldMode, newMode, hunks } = patch;
  const remarks = [
    isCreate && 'added',
    isDelete && 'removed',
    isBinary && 'binary or too large to show',
    oldMode && newMode && `mode ${oldMode} to ${newMode}`,
  ];
  return {
    path: ((isDelete ? oldFileName : newFileName) ?? '').replace(/^[ab]\//, ''),
    remarks: remarks.filter((remark) => typeof remark === 'string'),
    rows: hunks.flatMap((hunk, at) => [...(at > 0 ? [{ remark: '⋯' }] : []), ...rowsOf(hunk)]),
  };
}

function rowsOf({ oldStart, newStart, lines }: StructuredPatch['hunks'][number]): PatchRow[] {
  const rows: PatchRow[] = [];
  let [oldNumber, newNumber] = [oldStart, newStart];
  /** The rows of removed lines that have no added line beside them yet, from `next` on. */
  let removed = { rows: [] as { after?: PatchLine }[], next: 0 };
  for (const line of lines) {
    const text = line.slice(1);
    if (line.startsWith('\\')) {
      rows.push({ remark: text.trim() });
    } else if (line.startsWith('-')) {
      const row = { before: { number: oldNumber++, text }, after: undefined, isChange: true };
      rows.push(row);
      removed.rows.push(row);
    } else if (line.startsWith('+')) {
      const after = { number: newNumber++, text };
      const beside = removed.rows[removed.next++];
      if (beside) beside.after = after;
      else rows.push({ after, isChange: true });
    } else {
      rows.push({ before: { number: oldNumber++, text }, after: { number: newNumber++, text }, isChange: false });
      removed = { rows: [], next: 0 };
    }
  }
  return rows;
}
