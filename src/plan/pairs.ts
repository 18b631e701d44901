// `on: each`: which task of the needed sweep each task waits for, and links to.
import { SortieError } from '../core/errors.js';
import { columnsOf, type TaskTable, tasksByValue } from './task-table.js';

/** The needed task by the waiting task. A task that is not listed needs the one of its own number. */
export type Pairs = Record<number, number>;

export interface NamedTable extends TaskTable {
  /** What to call the sweep in a message. */
  name: string;
}

const MOST_IDS_SHOWN = 5;

export const partnerOf = (pairs: Pairs | undefined, task: number): number => pairs?.[task] ?? task;

/** Pairs by id where the sweeps have ids. Undefined if they have none. Refuses a task that has no partner. */
export function pairById(waiting: NamedTable, needed: NamedTable): Pairs | undefined {
  // If only one of them has ids, the same column of the other serves.
  const own = tasksByValue(waiting, waiting.taskId ?? needed.taskId);
  const theirs = tasksByValue(needed, needed.taskId ?? waiting.taskId);
  if (!own || !theirs) return undefined;
  const missing = [...own.keys()].filter((id) => !theirs.has(id));
  if (missing.length > 0) {
    const more = missing.length > MOST_IDS_SHOWN ? ` and ${missing.length - MOST_IDS_SHOWN} more` : '';
    const ids = missing.slice(0, MOST_IDS_SHOWN).join(', ') + more;
    const message = `on: each pairs tasks by id, and ${waiting.name} has ids that ${needed.name} lacks: ${ids}.`;
    throw new SortieError('invalid_job', message, { hint: `Add them to ${needed.name}, or leave them out.` });
  }
  const pairs = [...own].map(([id, task]) => [task, theirs.get(id) as number]);
  return Object.fromEntries(pairs.filter(([task, partner]) => task !== partner));
}

/** Without ids, tasks pair by number. Refuses sweeps for which that is plainly wrong, and notes where it may be. */
export function checkPairingByNumber(waiting: NamedTable, needed: NamedTable, note: (text: string) => void): void {
  const both = `${waiting.name} and ${needed.name}`;
  if ([...waiting.rows.keys()].join() !== [...needed.rows.keys()].join()) {
    throw new SortieError('invalid_job', `on: each pairs tasks, so ${both} must be sweeps of the same size.`, {
      hint: 'Give both the same sweep, name their tasks with taskId, or use on: success.',
    });
  }
  const mismatch = findMismatch(waiting, needed);
  if (!mismatch) return;
  const { task, own, theirs, isPlain } = mismatch;
  const describe = ({ name, rows }: NamedTable, column: string) => `${column}=${rows.get(task)?.[column]} in ${name}`;
  const example = `task ${task} has ${describe(waiting, own)}, and ${describe(needed, theirs)}`;
  const remedy = tasksByValue(waiting, own)
    ? `To pair them by value, give ${own === theirs ? `both taskId: ${own}` : 'each a taskId'}.`
    : 'Put them in the same order.';
  const message = `on: each pairs rows by position, and those of ${both} are in different orders: ${example}.`;
  if (isPlain) throw new SortieError('invalid_job', message, { hint: remedy });
  note(`on: each pairs the rows of ${both} by position, but ${example}. ${remedy}`);
}

interface Mismatch {
  task: number;
  /** A column of each sweep. */
  own: string;
  theirs: string;
  isPlain: boolean;
}

/** Two columns that hold the same values at different rows. Each sweep may have columns that say nothing of the other. */
function findMismatch(waiting: TaskTable, needed: TaskTable): Mismatch | undefined {
  const tasks = [...waiting.rows.keys()];
  const columnsWithValues = (table: TaskTable) =>
    columnsOf(table).map((name) => {
      const values = tasks.map((task) => table.rows.get(task)?.[name] ?? '');
      return { name, values, distinct: new Set(values), sorted: JSON.stringify(values.toSorted()) };
    });
  const neededColumns = columnsWithValues(needed);
  const mismatches: Mismatch[] = [];
  let agreesOnEveryRow = false;
  for (const own of columnsWithValues(waiting)) {
    const isUnique = own.distinct.size === tasks.length;
    for (const theirs of neededColumns) {
      const hasSameName = own.name === theirs.name;
      const hasSameValues = own.sorted === theirs.sorted;
      if (!hasSameName && !(hasSameValues && isUnique)) continue;
      if (!hasSameValues && !isUnique) continue;
      const at = own.values.findIndex((value, row) => value !== theirs.values[row] && theirs.distinct.has(value));
      if (at < 0) {
        agreesOnEveryRow ||= hasSameName && hasSameValues && isUnique;
        continue;
      }
      const isPlain = hasSameName && hasSameValues;
      mismatches.push({ task: tasks[at] as number, own: own.name, theirs: theirs.name, isPlain });
    }
  }
  const worst = mismatches.find(({ isPlain }) => isPlain) ?? mismatches[0];
  // A column that tells all rows apart is in the same order, so the other difference may be meant.
  return worst && { ...worst, isPlain: worst.isPlain && !agreesOnEveryRow };
}

/** The pairs of these tasks. Undefined if each needs the task of its own number. */
export function pairsOf(pairs: Pairs | undefined, tasks: readonly number[]): Pairs | undefined {
  const listed = tasks.flatMap((task) => (pairs?.[task] === undefined ? [] : [[task, pairs[task]]]));
  return listed.length > 0 ? Object.fromEntries(listed) : undefined;
}

/** The text of `pairs.S`: lines of `TASK NEEDED_RUN NEEDED_TASK`. */
export const pairsText = (pairsByRun: Record<string, Pairs>): string =>
  Object.entries(pairsByRun)
    .flatMap(([run, pairs]) => Object.entries(pairs).map(([task, partner]) => `${task} ${run} ${partner}\n`))
    .join('');
