// All tasks of a sweep with their values, whichever submission added them.
import type { JobSpec, SweepSpec } from '../spec/resolved.js';

export interface TaskTable {
  /** The column that names the tasks. */
  taskId?: string;
  /** Each task's values by its number, in the order of the numbers. */
  rows: Map<number, Record<string, string>>;
}

/** Of a job that has not been submitted yet. Undefined unless it is a sweep. */
export function tableOfJob({ script, sweep, taskId }: JobSpec): TaskTable | undefined {
  const indices = script?.array?.indices.toSorted((a, b) => a - b);
  if (indices) return { rows: new Map(indices.map((task) => [task, {}])) };
  return sweep && { taskId, rows: new Map(recordsOf(sweep).entries()) };
}

export const recordsOf = ({ names, rows }: SweepSpec): Record<string, string>[] =>
  rows.map((row) => Object.fromEntries(names.map((name, column) => [name, row[column] ?? ''])));

export const columnsOf = ({ rows }: TaskTable): string[] => Object.keys(rows.values().next().value ?? {});

/** The rows of these tasks, in their order. */
export function sweepOf({ rows }: TaskTable, tasks: readonly number[]): SweepSpec {
  const records = tasks.map((task) => rows.get(task) ?? {});
  const names = Object.keys(records[0] ?? {});
  return { names, rows: records.map((record) => names.map((name) => record[name] ?? '')) };
}

/** The task that has each value of a column. Undefined unless every task has a value of its own there. */
export function tasksByValue({ rows }: TaskTable, column: string | undefined): Map<string, number> | undefined {
  if (column === undefined) return undefined;
  const tasks = new Map<string, number>();
  for (const [task, row] of rows) {
    if (!Object.hasOwn(row, column)) return undefined;
    tasks.set(row[column] as string, task);
  }
  return tasks.size === rows.size ? tasks : undefined;
}

/** The text of `ids.S`: a line for each task, with its number, a tab and its id. */
export function idsText(tasks: readonly number[], { names, rows }: SweepSpec, taskId: string): string {
  const column = names.indexOf(taskId);
  return tasks.map((task, row) => `${task}\t${rows[row]?.[column]}\n`).join('');
}
