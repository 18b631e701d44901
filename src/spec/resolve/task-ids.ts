// The values of a sweep's `taskId` column. Each becomes part of a folder's name, and a word of `--task`.
import type { SweepSpec } from '../resolved.js';
import { didYouMean } from '../suggest.js';
import { quoted, type SourceLocation } from '../validation/source-location.js';

/** A file's name can have 255. */
const MAX_ID_BYTES = 200;

export function checkTaskIds({ names, rows }: SweepSpec, taskId: string, where: SourceLocation): void {
  const column = names.indexOf(taskId);
  if (column < 0) {
    const hint = didYouMean(taskId, names) ?? `Its columns are ${names.join(', ')}.`;
    throw where.error(`The sweep has no column ${quoted(taskId)}.`, hint);
  }
  const rowsById = new Map<string, number>();
  for (const [row, values] of rows.entries()) {
    const id = values[column] ?? '';
    const problem = problemWith(id);
    if (problem) {
      const hint = "An id names the task's folder. Change the value, or take another column.";
      throw where.error(`Row ${row + 1} of the sweep cannot have the id ${quoted(id)}: ${problem}.`, hint);
    }
    const earlier = rowsById.get(asFolderName(id));
    if (earlier !== undefined) {
      const earlierId = rows[earlier]?.[column] ?? '';
      const what =
        earlierId === id
          ? `the same ${taskId}, ${quoted(id)}`
          : `the ids ${quoted(earlierId)} and ${quoted(id)}, which are one folder on a Mac`;
      const hint = 'Each task needs an id of its own. Change one, or take a column whose values all differ.';
      throw where.error(`Rows ${earlier + 1} and ${row + 1} of the sweep have ${what}.`, hint);
    }
    rowsById.set(asFolderName(id), row);
  }
}

/** Some file systems ignore case, and how an accent is encoded. */
export const asFolderName = (id: string): string => id.normalize('NFC').toLowerCase();

function problemWith(id: string): string | undefined {
  if (id === '') return 'it is empty';
  if (id !== id.trim()) return 'it starts or ends with a space';
  if (id === '.' || id === '..') return 'that is the name of another folder';
  if (id.includes('/')) return 'it has a slash';
  if (id.includes(',')) return 'it has a comma, which separates the tasks in --task';
  if (/\p{Cc}/u.test(id)) return 'it has a control character';
  return Buffer.byteLength(id) > MAX_ID_BYTES ? `it is longer than ${MAX_ID_BYTES} bytes` : undefined;
}
