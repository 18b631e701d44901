// `after` and `links`: what a new run has to do with other runs.
import { posix } from 'node:path';
import { SortieError } from '../../core/errors.js';
import type { Dependency, RunHeader } from '../../plan/records.js';
import { type TaskTable, tasksByValue } from '../../plan/task-table.js';
import { runFileNames, runFolder, unitPrefix } from '../../protocol/store.js';
import type { JobSpec } from '../../spec/resolved.js';
import { didYouMean } from '../../spec/suggest.js';
import type { Condition } from '../../spec/types.js';
import { canBeUnmet, externalDependencyId, isMetBy, isPerTask, neededId } from '../../state/dependencies.js';
import { tableOfRun } from '../../state/tasks.js';
import type { RunView } from '../../state/view.js';
import { isSlurmId, type RunReader } from '../reader.js';
import { findRuns } from '../refs.js';
import type { NeededSweep } from './pairing.js';

interface OpenNeeds {
  needs: Dependency[];
  /** The id of a needed run or external job that has already ended in the wrong way. */
  unmet?: string;
}

/** A run that another one needs or links to. */
export interface RelatedRun {
  header: RunHeader;
  /** Only a sweep has one. */
  table?: TaskTable;
}

interface Relations extends OpenNeeds {
  links: Record<string, string>;
  linkedRuns: Record<string, string>;
  /** The sweeps that it needs `on: each`. */
  partners: NeededSweep[];
}

/** `siblings` are the jobs of the same pipeline that are being submitted with it, by name. */
export async function resolveRelations(
  reader: RunReader,
  job: JobSpec,
  isSweep: boolean,
  siblings: ReadonlyMap<string, RelatedRun>,
): Promise<Relations> {
  const linked = Object.values(job.links).flatMap((link) => (typeof link === 'string' ? [] : [link.run]));
  const refs = [...new Set([...job.after.map(({ ref }) => ref), ...linked])].filter((ref) => !siblings.has(ref));
  const perTask = job.after.filter(({ on }) => isPerTask(on));
  // Only a detailed report has the tasks' values and ids.
  const depth = perTask.length + linked.length > 0 ? 'detail' : 'full';
  const found = refs.length > 0 ? await findRuns(reader, refs, depth) : [];
  const idOf = (ref: string): string => {
    const answer = siblings.get(ref)?.header ?? found[refs.indexOf(ref)];
    if (answer instanceof Error) throw answer;
    return answer?.id as string;
  };
  const runOf = (ref: string): RelatedRun => siblings.get(ref) ?? relatedRun(reader.view(idOf(ref)));

  const needs = job.after.flatMap(({ ref, on }) =>
    siblings.has(ref) ? [{ id: idOf(ref), on }] : dependenciesOn(reader, idOf(ref), on, isSweep),
  );
  const links = Object.entries(job.links).map(([path, link]) => {
    if (typeof link === 'string') return [path, `path:${link}`];
    const id = idOf(link.run);
    const isPaired = perTask.some(({ ref }) => idOf(ref) === id);
    const target = linkTarget(runOf(link.run), link.path, isPaired);
    if (job.folder === 'shared' && target.startsWith('task:')) throw linkForEachTaskError(path, link.run);
    return [path, target];
  });
  const partners = perTask.map(({ ref }): NeededSweep => {
    const table = { ...(runOf(ref).table as TaskTable), name: siblings.has(ref) ? ref : idOf(ref) };
    return { id: idOf(ref), table, submitted: siblings.has(ref) ? [...table.rows.keys()] : undefined };
  });
  const siblingIds = [...siblings.values()].map(({ header }) => header.id);
  const linkedRuns = Object.fromEntries(
    Object.entries(job.links).flatMap(([path, link]) => (typeof link === 'string' ? [] : [[path, idOf(link.run)]])),
  );
  return { ...openNeeds(reader, needs, siblingIds), links: Object.fromEntries(links), linkedRuns, partners };
}

const relatedRun = (view: RunView): RelatedRun => ({
  header: view.evidence.header as RunHeader,
  table: tableOfRun(view),
});

/**
 * Slurm is told only of needs that are still open: it forgets ended jobs, and then gives wrong answers about them.
 * `beingSubmitted` are the ids of the runs in the same submit request.
 */
export function openNeeds(reader: RunReader, all: readonly Dependency[], beingSubmitted: readonly string[]): OpenNeeds {
  const needs: Dependency[] = [];
  for (const need of all) {
    const status = beingSubmitted.includes(need.id) ? undefined : reader.status(neededId(need));
    // Some tasks of a failed sweep may have completed, so each task is left to check its own partner.
    if (!status?.done || (isPerTask(need.on) && status.state !== 'completed')) {
      needs.push(need);
    } else if (status.state === 'unknown' ? canBeUnmet(need.on) : !isMetBy(need.on, status.state)) {
      return { needs: [...all], unmet: status.id };
    }
  }
  return { needs };
}

/** One dependency, or for a live pipeline one on each of its jobs. */
function dependenciesOn(reader: RunReader, id: string, on: Condition, isSweep: boolean): Dependency[] {
  const invalid = (message: string, hint: string) => new SortieError('invalid_job', message, { hint });
  if (isSlurmId(id)) {
    if (isPerTask(on)) {
      throw invalid(`on: each needs a sweep of sortie's, and job ${id} is not one.`, 'Use on: success.');
    }
    return [{ id: externalDependencyId(id), on }];
  }
  const { evidence, parts, done } = reader.view(id);
  if (isPerTask(on) && (!isSweep || evidence.header?.kind !== 'sweep')) {
    throw invalid(
      `on: each pairs tasks, so this job and ${id} must be sweeps of the same size.`,
      'Give both the same sweep, or use on: success.',
    );
  }
  if (done) return [{ id, on }];
  if (evidence.header?.allocation) {
    throw invalid(
      `${id} runs inside an allocation, where Slurm cannot wait for it.`,
      `Submit after \`sortie wait ${id}\`.`,
    );
  }
  if (parts.length === 0) return [{ id, on }];
  if (on === 'failure') {
    throw invalid(
      `Slurm cannot wait for any one job of the pipeline ${id} to fail.`,
      'Name one of its jobs, or use on: end.',
    );
  }
  return parts.map(([, part]) => ({ id: part.evidence.id, on }));
}

const linkForEachTaskError = (path: string, run: string) =>
  new SortieError(
    'invalid_job',
    `With on: each, the link ${path} leads each task to its own partner in ${run}, so the tasks cannot share a folder.`,
    { hint: `Use folder: separate here, or folder: shared for ${run} too.` },
  );

/** The plan's `link_target` for a path in another run. With `isPaired`, each task links to its partner. */
function linkTarget({ header, table }: RelatedRun, path: string, isPaired: boolean): string {
  const { id, kind, remote, sharedFolder, jobs, taskId } = header;
  if (jobs) {
    throw new SortieError('invalid_job', `${id} is a pipeline, which has no files of its own.`, {
      hint: `Link to one of its jobs: ${Object.values(jobs).join(', ')}.`,
    });
  }
  const { work, tasks } = runFileNames;
  if (remote) return `path:${posix.join(remote, path)}`;
  if (sharedFolder) return `run:${id}/${posix.join(work, path)}`;
  if (isPaired) return `task:${id}/${posix.join(work, path)}`;
  if (kind !== 'sweep') return `run:${id}/${posix.join(work, path)}`;
  // A task's files go by the names that pull gives them.
  const tasksById = table && tasksByValue(table, taskId);
  if (tasksById) return linkTargetById(id, tasksById, path);
  const inTasks = posix.normalize(path).replace(/^task-(\d+)(?=\/|$)/, `$1/${work}`);
  return `run:${id}/${posix.join(tasks, inTasks)}`;
}

function linkTargetById(run: string, tasksById: ReadonlyMap<string, number>, path: string): string {
  const [first = '', ...inner] = posix.normalize(path).split('/');
  if (first === '.') return `named:${run}/`;
  const task = first.startsWith('task-') ? tasksById.get(first.slice('task-'.length)) : undefined;
  if (task !== undefined) return `run:${run}/${posix.join(unitPrefix(task), runFileNames.work, ...inner)}`;
  const folders = [...tasksById.keys()].map((id) => `task-${id}`);
  throw new SortieError('invalid_job', `A link leads to ${first} in ${run}, which has no such folder.`, {
    hint:
      didYouMean(first, folders) ??
      `Each task's files are under its id, as in ${folders[0]}. Without a path, the link leads to all.`,
  });
}

/** The links whose targets must exist now, as paths on the cluster. One in a run that has not ended may yet be made. */
export function linksToCheck(reader: RunReader, links: Record<string, string>): { name: string; path: string }[] {
  return Object.entries(links).flatMap(([name, target]) => {
    const [, kind, rest = ''] = /^(\w+):(.*)$/s.exec(target) ?? [];
    if (kind === 'path') return [{ name, path: rest }];
    const run = rest.slice(0, rest.indexOf('/'));
    if (kind !== 'run' || !reader.knowledge.stateOf(run)?.done) return [];
    return [{ name, path: `${reader.clusterInfo.store}/${runFolder(run)}${rest.slice(run.length)}` }];
  });
}
