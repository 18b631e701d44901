// What a retry or an extension runs, and what must run again in a pipeline because of that.
import { SortieError } from '../../core/errors.js';
import { pairById, partnerOf } from '../../plan/pairs.js';
import type { Dependency, FrozenJob } from '../../plan/records.js';
import type { TaskTable } from '../../plan/task-table.js';
import type { Job } from '../../spec/types.js';
import { isPerTask } from '../../state/dependencies.js';
import { frozenJobOf } from '../../state/evidence.js';
import { hasAllValues, tableOfRun } from '../../state/tasks.js';
import type { RunView } from '../../state/view.js';
import type { RunReader } from '../reader.js';

/** The next submission of one run. */
export interface Rerun {
  view: RunView;
  /** Of a sweep, sorted. */
  tasks?: number[];
  /** All of the sweep's tasks, if it gains or changes some. */
  table?: TaskTable;
  changes?: Job;
  /** They replace its command. */
  words?: readonly string[];
}

/** Reads the run in detail, with the pipeline that it is, or is a job of. */
export async function readWithPipeline(
  reader: RunReader,
  id: string,
  signal: AbortSignal | undefined,
): Promise<{ asked: RunView; pipeline?: RunView }> {
  await reader.inspect([id], 'detail', signal);
  const { pipeline: ownPipeline } = reader.view(id).evidence.header ?? {};
  if (ownPipeline) await reader.inspect([ownPipeline], 'detail', signal);
  const top = reader.view(reader.pipelineOf(id) ?? id);
  return { asked: reader.view(id), pipeline: top.evidence.header?.jobs ? top : undefined };
}

/** `verb` is what cannot be done to it, such as `retried`. */
export function refuseDamaged(view: RunView, verb: string): void {
  const { evidence, submissionNumber, damage, parts } = view;
  const hasAllParts = parts.length === Object.keys(evidence.header?.jobs ?? {}).length;
  if (!damage && hasAllParts && hasAllValues(view) && frozenJobOf(evidence, submissionNumber)) return;
  throw new SortieError(
    'conflict',
    `${evidence.id} cannot be ${verb}: its folder is damaged, perhaps by a purge of old files.`,
    {
      hint: `Submit a new run; --link can reach this one's files, and \`sortie pull ${evidence.id}\` fetches them.`,
    },
  );
}

export const lastFrozenJob = ({ evidence, submissionNumber }: RunView): FrozenJob =>
  frozenJobOf(evidence, submissionNumber) as FrozenJob;

/** What the run was first submitted to wait for. That has all its needs of the pipeline's other jobs. */
export const firstNeeds = ({ evidence }: RunView): Dependency[] => evidence.submissions.get(1)?.needs ?? [];

export const nameOf = ({ evidence }: RunView): string =>
  evidence.header?.pipeline ? evidence.header.name : evidence.id;

export const tableOf = ({ view, table }: Rerun) => ({ ...(table ?? tableOfRun(view)), name: nameOf(view) });

/**
 * These reruns and all that depends on them, in the pipeline's order.
 * After `on: each` that is the paired tasks, and after any other condition the whole job.
 */
export function withDependents(pipeline: RunView, given: readonly Rerun[]): Rerun[] {
  const reruns = new Map<string, Rerun>();
  for (const [, view] of pipeline.parts) {
    const own: Rerun = given.find((each) => each.view.evidence.id === view.evidence.id) ?? { view };
    const needs = firstNeeds(view).filter(({ id }) => reruns.has(id));
    if (view.evidence.header?.kind !== 'sweep') {
      if (needs.length > 0) reruns.set(view.evidence.id, own);
      continue;
    }
    const tasks = new Set(own.tasks);
    for (const { id, on } of needs) {
      const needed = reruns.get(id) as Rerun;
      const affected = isPerTask(on)
        ? pairedWith(own, needed)
        : view.units.filter(({ pruned }) => !pruned).map(({ task }) => task);
      for (const task of affected) tasks.add(task);
    }
    if (tasks.size > 0) reruns.set(view.evidence.id, { ...own, tasks: [...tasks].sort((a, b) => a - b) });
  }
  return [...reruns.values()];
}

/** The tasks of `waiting` whose partner runs again. */
function pairedWith(waiting: Rerun, needed: Rerun): number[] {
  const table = tableOf(waiting);
  const pairs = pairById(table, tableOf(needed));
  const neededTasks = new Set(needed.tasks);
  return [...table.rows.keys()].filter((task) => neededTasks.has(partnerOf(pairs, task)));
}
