// Resources that come from a sweep's columns: which keys do, and what each task then asks for.

import { basename } from 'node:path';
import { SortieError } from '../../core/errors.js';
import type { Job } from '../job-types.js';
import { hasPlaceholder, PLACEHOLDER } from '../keys/from-column.js';
import { RESOURCE_KEYS } from '../keys/resources.js';
import { SCHEDULING_KEYS } from '../keys/scheduling.js';
import type { JobSpec, SweepSpec } from '../resolved.js';
import { didYouMean } from '../suggest.js';
import { objectOrigin, quoted, SourceLocation } from '../validation/source-location.js';

/** Each set of tasks costs at least one call of sbatch. */
const MOST_TASK_SETS = 1000;

/** `standIn` lets the rest of the job be resolved. It never reaches Slurm, since every task replaces it. */
const KEYS = {
  cpus: { shape: RESOURCE_KEYS.cpus.shape, standIn: 2 },
  memory: { shape: RESOURCE_KEYS.memory.shape, standIn: '1G' },
  gpus: { shape: RESOURCE_KEYS.gpus.shape, standIn: '1' },
  time: { shape: SCHEDULING_KEYS.time.shape, standIn: '1m' },
};
type Key = keyof typeof KEYS;

type Values = Record<string, string>;

export interface TaskRow {
  task: number;
  /** Its place in the user's table, from 1, where that is known. */
  row?: number;
  values: Values;
}

/** Tasks that ask for the same resources, and the job with those. */
export interface TaskSet {
  tasks: number[];
  job: JobSpec;
  /** Names its first task for an error: `Row 3 of samples.tsv (task 2, mem="4G")`. */
  label: string;
}

export const keysFromColumns = (job: Job): Key[] =>
  (Object.keys(KEYS) as Key[]).filter((key) => hasPlaceholder(job[key]));

export function withStandIns(job: Job): Job {
  return { ...job, ...Object.fromEntries(keysFromColumns(job).map((key) => [key, KEYS[key].standIn])) };
}

/** Refuses a column where the tasks are not Slurm jobs of their own. */
export function checkHasColumns(job: Job, where: SourceLocation, purpose: 'run' | 'up'): void {
  const [key] = keysFromColumns(job);
  if (!key) return;
  const refuse = (why: string, hint: string) =>
    where.at(key).error(`${quoted(String(job[key]))} names a column of a sweep, but ${why}.`, hint);
  if (purpose === 'up') throw refuse('an allocation has no tasks', `Give --${key} a fixed value.`);
  if (!job.sweep) throw refuse('this job has no sweep', `Add a sweep, or give ${key} a fixed value.`);
  if (job.workers !== undefined) {
    const hint = `Give ${key} a fixed value that suits every task, or leave workers out.`;
    throw refuse('with workers the resources are those of a worker, which runs many tasks', hint);
  }
}

/** `tasks` are the numbers of the rows, where they are only some of a sweep's. */
export const rowsOf = ({ names, rows }: SweepSpec, tasks?: readonly number[]): TaskRow[] =>
  rows.map((cells, at) => ({
    task: tasks?.[at] ?? at,
    row: tasks ? undefined : at + 1,
    values: Object.fromEntries(names.map((name, column) => [name, cells[column] ?? ''])),
  }));

/**
 * Sorts tasks by what they ask for, in the order of each set's first task. It refuses the first bad cell.
 * `resolve` turns a job with fixed resources into its spec.
 */
export function sortByResources(
  job: JobSpec,
  tasks: readonly TaskRow[],
  resolve: (job: Job, where: SourceLocation) => JobSpec,
  where = new SourceLocation(objectOrigin('invalid_job')),
): TaskSet[] {
  const { source } = job;
  const keys = keysFromColumns(source);
  const columns = [...new Set(keys.flatMap((key) => columnsIn(source[key])))];
  const byCells = new Map<string, TaskSet>();
  // 1G and 1024M are the same.
  const byAmounts = new Map<string, TaskSet>();
  for (const row of tasks) {
    const { task, values } = row;
    const cells = JSON.stringify(columns.map((column) => values[column]));
    let set = byCells.get(cells);
    if (!set) {
      const label = labelOf(source, row, columns);
      const filled = Object.fromEntries(keys.map((key) => [key, fillIn(key, source, values, label, where.at(key))]));
      const resolved = blaming(label, () => resolve({ ...source, ...filled }, where));
      const { cpus, memoryMb, gpus, timeSeconds, ranks, groups } = resolved;
      const amounts = JSON.stringify([cpus, memoryMb, gpus, timeSeconds]);
      const own = { ...job, cpus, memoryMb, gpus, timeSeconds, ranks, groups };
      set = byAmounts.get(amounts) ?? { tasks: [], job: own, label };
      byCells.set(cells, set);
      byAmounts.set(amounts, set);
      if (byAmounts.size > MOST_TASK_SETS) throw tooManySets(where.at(keys[0] as Key));
    }
    set.tasks.push(task);
  }
  return [...byAmounts.values()];
}

const columnsIn = (template: unknown): string[] =>
  [template].flat().flatMap((text) => [...String(text).matchAll(PLACEHOLDER)].map(([, name]) => name as string));

/** The key's value for one task, validated as if it had been written in the job. */
function fillIn(key: Key, source: Job, values: Values, label: string, where: SourceLocation): unknown {
  const cell = (_: string, column: string) => {
    if (!Object.hasOwn(values, column)) {
      const names = Object.keys(values);
      const hint = didYouMean(column, names) ?? `Its columns: ${names.join(', ')}.`;
      throw where.error(`The sweep has no column ${quoted(column)}.`, hint);
    }
    const text = values[column]?.trim();
    if (!text) throw where.error(`${label}: the cell is empty.`, `Every task needs a value for ${key}.`);
    return text;
  };
  const texts = [source[key]].flat().map((template) => String(template).replace(PLACEHOLDER, cell));
  const alternatives = key === 'gpus' ? texts.flatMap((text) => text.split(',')) : texts;
  const inRow = new SourceLocation({
    code: where.origin.code,
    describe: () => `${where.origin.describe(where.path)}: ${label}`,
  });
  return KEYS[key].shape.read(alternatives.length > 1 ? alternatives : alternatives[0], inRow);
}

function labelOf({ sweep, taskId, samples }: Job, { task, row, values }: TaskRow, columns: string[]): string {
  const shown = [...new Set([taskId ?? [], columns].flat())];
  const cells = shown.map((column) => `${column}=${quoted(values[column] ?? '')}`).join(', ');
  const isTable = typeof sweep === 'string' || Array.isArray(sweep);
  if (!row || !isTable || samples !== undefined) return `Task ${task} (${cells})`;
  return `Row ${row}${typeof sweep === 'string' ? ` of ${basename(sweep)}` : ''} (task ${task}, ${cells})`;
}

function blaming<T>(label: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw withLabel(label, error);
  }
}

/** The same error, which also says what task it is about. */
export function withLabel(label: string | undefined, error: unknown): unknown {
  if (!label || !(error instanceof SortieError)) return error;
  return new SortieError(error.code, `${label}: ${error.message}`, { hint: error.hint ?? undefined });
}

const tooManySets = (where: SourceLocation) =>
  where.error(
    `The tasks ask for more than ${MOST_TASK_SETS} different sets of resources, and each needs a job array of its own.`,
    'Round the values up to a few sizes, such as 4G, 8G and 16G.',
  );
