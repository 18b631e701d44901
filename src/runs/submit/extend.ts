// `extend`: a new submission with a sweep's new and changed tasks, and with all that depends on them in a pipeline.
import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { sleep } from '../../core/abort.js';
import { attempt } from '../../core/batch.js';
import { hasCode, SortieError } from '../../core/errors.js';
import { currentFolder } from '../../core/this-machine.js';
import { type Growth, growTable } from '../../plan/grow-table.js';
import { sweepOf } from '../../plan/task-table.js';
import { checkTaskIds } from '../../spec/resolve/task-ids.js';
import type { SweepSpec } from '../../spec/resolved.js';
import { checkUses } from '../../spec/sweep/check-uses.js';
import { objectOrigin, SourceLocation } from '../../spec/validation/source-location.js';
import { frozenJobOf } from '../../state/evidence.js';
import type { RunView } from '../../state/view.js';
import type { ExtendOptions } from '../types.js';
import { type GivenRows, isGrid, readGivenRows, type SweepKeys } from './new-rows.js';
import {
  lastFrozenJob,
  nameOf,
  type Rerun,
  readWithPipeline,
  refuseDamaged,
  tableOf,
  withDependents,
} from './reruns.js';
import { type ResubmitServices, resubmit } from './resubmit.js';

const MOST_TRIES = 5;
const PAUSE_MS = 500;
/** Only this many new values are looked for among the project's files. */
const MOST_VALUES_EXAMINED = 200;

export async function extendRun(services: ResubmitServices, id: string, options: ExtendOptions): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await extendOnce(services, id, options);
    } catch (error) {
      // Another extension or a retry has taken the submission's number. The rows are compared with its result.
      const isOvertaken = hasCode(error, 'conflict') && error.message.includes('came first');
      if (!isOvertaken || tries === MOST_TRIES) throw error;
      await sleep(PAUSE_MS * tries, options.signal);
    }
  }
}

async function extendOnce(services: ResubmitServices, id: string, options: ExtendOptions): Promise<void> {
  const { reader, note } = services;
  const { sweep, samples, sampleSeed, cwd = currentFolder(), signal } = options;
  const { asked, pipeline } = await readWithPipeline(reader, id, signal);
  const views = pipeline ? [pipeline, ...pipeline.parts.map(([, part]) => part)] : [asked];
  for (const view of views) refuseDamaged(view, 'extended');

  const given = await readGivenRows({ asked, pipeline, given: { sweep, samples, sampleSeed }, cwd, note });
  if (given.length === 0) {
    throw new SortieError('usage', `${id} has no table file to read again, so it needs the new values.`, {
      hint: 'Give them with --sweep NAME=V1,V2 or --sweep-file FILE.',
    });
  }
  const growths = new Map(given.map((each) => [each.view, grow(each, note)]));
  const grown = given.flatMap((each) => rerunOf(each, growths.get(each.view) as Growth) ?? []);
  if (grown.length === 0) return note(`${id} has all these rows already, so nothing was submitted.`);

  const reruns = pipeline ? withDependents(pipeline, grown) : grown;
  await resubmit(services, { pipeline, reruns, isExtension: true }, options);
  for (const rerun of reruns) note(describeRerun(rerun, growths.get(rerun.view)));
  const onFiles = options.sync ? [] : [grown.map(noteOnNewFiles).find(Boolean), noteOnOldTable(given, reruns)];
  const notes = [...reruns.map(noteOnFailures), ...onFiles];
  for (const text of notes) if (text) note(text);
}

function grow({ view, rows, isReread }: GivenRows, note: (text: string) => void): Growth {
  const before = tableOf({ view });
  const { taskId, name } = before;
  const where = new SourceLocation(objectOrigin('invalid_job', name));
  if (taskId !== undefined) checkTaskIds(rows, taskId, where);
  const growth = growTable(before, rows);
  const { added, changed, leftOut } = growth;
  // The columns may be others now.
  if (changed.length === before.rows.size) checkUses(lastFrozenJob(view).job, rows, where, note);
  if (isReread && leftOut > 0) {
    const edits =
      taskId === undefined && added.length > 0 ? ' Without taskId, an edited row counts as a new task.' : '';
    note(`The file no longer has the row of ${count(leftOut, 'task')} of ${name}. Such a task stays as it is.${edits}`);
  }
  return growth;
}

function rerunOf(given: GivenRows, { table, added, changed }: Growth): Rerun | undefined {
  const tasks = [...changed, ...added];
  if (tasks.length === 0) return undefined;
  return { view: given.view, tasks, table, changes: keysToStore(given, sweepOf(table, [...table.rows.keys()])) };
}

/** What the stored description says of the sweep from now on. The tasks' own values are stored apart from it. */
function keysToStore({ view, keys }: GivenRows, { names, rows }: SweepSpec): SweepKeys {
  const { sweep: stored, samples } = lastFrozenJob(view).job;
  if (typeof keys.sweep === 'string' || keys.samples) return keys;
  if (typeof stored === 'string' || samples) return {};
  const axes = names.map((name, column) => [name, [...new Set(rows.map((row) => row[column] as string))]] as const);
  const isWholeGrid = isGrid(stored) && axes.reduce((size, [, values]) => size * values.length, 1) === rows.length;
  if (isWholeGrid) return { sweep: Object.fromEntries(axes) };
  return { sweep: rows.map((row) => Object.fromEntries(names.map((name, column) => [name, row[column] as string]))) };
}

const count = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

function describeRerun({ view, tasks }: Rerun, growth: Growth | undefined): string {
  if (!tasks) return `${nameOf(view)} runs again.`;
  const [added, changed] = [growth?.added.length ?? 0, growth?.changed.length ?? 0];
  const dependent = tasks.length - added - changed;
  const parts = [
    added > 0 && count(added, 'new task'),
    changed > 0 && count(changed, 'changed task'),
    dependent > 0 && `${count(dependent, 'task')} with new inputs`,
  ];
  return `${nameOf(view)} runs ${parts.filter(Boolean).join(' and ')}.`;
}

function noteOnFailures({ view, tasks }: Rerun): string | undefined {
  const submitted = new Set(tasks);
  const failed = view.units.filter(
    ({ task, done, state, pruned }) => done && state !== 'completed' && !pruned && !submitted.has(task),
  );
  if (!tasks || failed.length === 0) return undefined;
  const { id } = view.evidence;
  return `${count(failed.length, 'earlier task')} of ${nameOf(view)} did not complete. Only \`sortie retry ${id}\` runs such a task again.`;
}

/** A new row often names a new file of the project, which the frozen code lacks. */
function noteOnNewFiles({ view, tasks = [], table }: Rerun): string | undefined {
  const { workdir } = lastFrozenJob(view).job;
  const { local, start = '' } = typeof workdir === 'object' ? workdir : {};
  if (!local) return undefined;
  const values = tasks.flatMap((task) => Object.values(table?.rows.get(task) ?? {})).slice(0, MOST_VALUES_EXAMINED);
  const isNewFile = (value: string) => {
    const stats = attempt(() => statSync(join(local, start, value)));
    return !(stats instanceof Error) && stats.isFile() && stats.mtimeMs / 1000 > frozenAt(view);
  };
  const file = values.find(isNewFile);
  return file && `${file} is newer than the run's copy of the project. If the tasks need it, retry them with --sync.`;
}

/** A gathering job often reads the table itself. */
function noteOnOldTable(given: readonly GivenRows[], reruns: readonly Rerun[]): string | undefined {
  const tables = given.flatMap(({ keys: { sweep } }) => (typeof sweep === 'string' ? basename(sweep) : []));
  for (const { view } of reruns) {
    const table = tables.find((name) => `${lastFrozenJob(view).job.run}`.includes(name));
    if (table)
      return `${nameOf(view)} reads ${table}, and its copy of the project has the old one. To give it today's, retry it with --sync.`;
  }
  return undefined;
}

/** When the run's code was last uploaded, by the login node's clock. That is good enough for a note. */
function frozenAt(view: RunView): number {
  const { id } = lastFrozenJob(view).code;
  const first = [...view.evidence.submissions].find(([number]) => frozenJobOf(view.evidence, number)?.code.id === id);
  return (first?.[1].time ?? 0) + 1;
}
