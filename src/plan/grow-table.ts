// Which of the rows given to `extend` are new to a sweep, and which change one of its tasks.
import { SortieError } from '../core/errors.js';
import { asFolderName } from '../spec/resolve/task-ids.js';
import type { SweepSpec } from '../spec/resolved.js';
import { didYouMean } from '../spec/suggest.js';
import { MAX_TASKS } from '../spec/validation/task-count.js';
import type { NamedTable } from './pairs.js';
import { columnsOf, recordsOf, type TaskTable, tasksByValue } from './task-table.js';

type Row = Record<string, string>;

export interface Growth {
  /** With the new tasks, which get the next numbers, and the changed values. */
  table: TaskTable;
  added: number[];
  changed: number[];
  /** How many of the sweep's tasks the given rows leave out. They stay as they are. */
  leftOut: number;
}

const keyOf = (row: Row, names: readonly string[]) => JSON.stringify(names.map((name) => row[name]));

/** Fills in the columns that these axes lack, with each combination of them that the sweep has. */
export function completeRows(sweep: NamedTable, axes: SweepSpec): SweepSpec {
  const names = columnsOf(sweep);
  const others = names.filter((name) => !axes.names.includes(name));
  const combinations = [...new Map([...sweep.rows.values()].map((row) => [keyOf(row, others), row])).values()];
  if (sweep.taskId !== undefined && (combinations.length > 1 || others.includes(sweep.taskId))) {
    const message = `Each task of ${sweep.name} has an id of its own, so a new or changed one needs its whole row.`;
    throw new SortieError('invalid_job', message, { hint: `Give ${others.join(' and ')} too, or use a table file.` });
  }
  checkCount(sweep, combinations.length * axes.rows.length);
  const given = recordsOf(axes);
  const rows = combinations.flatMap((old) =>
    given.map((row) => names.map((name) => row[name] ?? (old[name] as string))),
  );
  return { names, rows };
}

export function growTable(sweep: NamedTable, given: SweepSpec): Growth {
  const hasOtherColumns = checkColumns(sweep, given);
  // The order of the columns is that of {args}.
  const names = hasOtherColumns ? given.names : columnsOf(sweep);
  const identity = sweep.taskId === undefined ? names : [sweep.taskId];
  // Without ids, a sweep may have the same point several times.
  const unmatched = new Map<string, number[]>();
  for (const [task, row] of sweep.rows) {
    const key = keyOf(row, identity);
    unmatched.get(key)?.push(task) ?? unmatched.set(key, [task]);
  }
  const rows = new Map(sweep.rows);
  const added: number[] = [];
  const changed: number[] = [];
  let matched = 0;
  for (const record of recordsOf(given)) {
    const old = unmatched.get(keyOf(record, identity))?.pop();
    if (old !== undefined) matched++;
    if (old !== undefined && !hasOtherColumns && keyOf(rows.get(old) as Row, names) === keyOf(record, names)) continue;
    const task = old ?? rows.size;
    (old === undefined ? added : changed).push(task);
    rows.set(task, Object.fromEntries(names.map((name) => [name, record[name] as string])));
  }
  checkCount(sweep, rows.size);
  checkNewIds(
    sweep,
    added.map((task) => rows.get(task) as Row),
  );
  changed.sort((a, b) => a - b);
  return { table: { taskId: sweep.taskId, rows }, added, changed, leftOut: sweep.rows.size - matched };
}

/** All tasks have the same columns. So other columns are taken only if they come for every task, which then changes. */
function checkColumns(sweep: NamedTable, given: SweepSpec): boolean {
  const names = columnsOf(sweep);
  const extra = given.names.find((name) => !names.includes(name));
  const missing = names.find((name) => !given.names.includes(name));
  if (extra === undefined && missing === undefined) return false;
  const givenIds = tasksByValue({ rows: new Map(recordsOf(given).entries()) }, sweep.taskId);
  const ids = [...(tasksByValue(sweep, sweep.taskId)?.keys() ?? [])];
  if (givenIds && ids.every((id) => givenIds.has(id))) return true;
  if (extra !== undefined) throw unknownColumnError(sweep.name, extra, names);
  throw new SortieError('invalid_job', `The new rows lack the column ${missing}, which ${sweep.name} has.`, {
    hint: `Give them all of its columns: ${names.join(', ')}.`,
  });
}

/** An id that is only spelled another way would run the same sample twice. */
function checkNewIds(sweep: NamedTable, added: readonly Row[]): void {
  const { taskId, name } = sweep;
  if (taskId === undefined) return;
  const oldIds = new Map([...sweep.rows.values()].map((row) => [asFolderName(row[taskId] ?? ''), row[taskId]]));
  for (const { [taskId]: id = '' } of added) {
    const oldId = oldIds.get(asFolderName(id));
    if (oldId === undefined) continue;
    const message = `${name} has a task ${oldId}, and the new id ${id} differs from that only in case or in how it is encoded.`;
    throw new SortieError('invalid_job', message, {
      hint: `Write it as \`sortie results ${name}\` shows it, or choose another.`,
    });
  }
}

export const unknownColumnError = (run: string, column: string, names: readonly string[]): SortieError =>
  new SortieError('invalid_job', `${run} has no column ${column}, so its tasks have no value for it.`, {
    hint: didYouMean(column, names) ?? `Its columns are ${names.join(', ')}. For other ones, submit a new run.`,
  });

function checkCount({ name }: NamedTable, count: number): void {
  if (count <= MAX_TASKS) return;
  throw new SortieError('invalid_job', `${name} would have ${count} tasks, and a sweep can have ${MAX_TASKS}.`, {
    hint: 'Submit the new ones as a sweep of their own.',
  });
}
