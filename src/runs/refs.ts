// From a reference, which is what a user types, to the run or external job that it means.
import { attempt } from '../core/batch.js';
import { SortieError } from '../core/errors.js';
import { looksLikeRunId, slugOf } from '../plan/ids.js';
import { runFileNames, runFolder } from '../protocol/store.js';
import { baseId, expandRanges } from '../slurm/job-rows.js';
import { WHOLE_RUN } from '../state/evidence.js';
import { isRowOf } from '../state/slurm-answers.js';
import type { RunView, Unit } from '../state/view.js';
import { type Depth, isSlurmId, type RunReader } from './reader.js';

export interface RunOrTask {
  /** A run id, or the Slurm id of an external job. */
  id: string;
  /** Given when only one task of a sweep is meant. */
  task?: number;
}

/** An id, a name or a Slurm id. Undefined means the newest run. */
type Ref = string | undefined;

export async function findRun(reader: RunReader, ref: Ref, depth: Depth = 'full'): Promise<RunOrTask> {
  const [found] = await findRuns(reader, [ref], depth);
  if (found instanceof Error) throw found;
  return found as RunOrTask;
}

/** Finds what each reference means, and reads its evidence. One request does that for all the usual cases. */
export async function findRuns(reader: RunReader, given: readonly Ref[], depth: Depth): Promise<(RunOrTask | Error)[]> {
  const prefix = `${reader.clusterInfo.cluster}:`;
  const refs = given.map((ref) => (ref?.startsWith(prefix) ? ref.slice(prefix.length) : ref));
  const { refs: answers } = await reader.inspectRefs([...new Set(refs.flatMap(queriesFor))], depth);
  const ids = new Map<Ref, string | undefined>();
  for (const ref of refs) {
    const [id] = queriesFor(ref).flatMap((query) => answers.get(query) ?? []);
    if (id && isMeantBy(reader, ref, id)) ids.set(ref, id);
  }

  const unanswered = refs.filter((ref): ref is string => ref !== undefined && !ids.has(ref));
  for (const [ref, id] of await findUnindexedJobs(reader, unanswered.filter(isSlurmId), depth)) ids.set(ref, id);
  for (const name of unanswered.filter((ref) => !isSlurmId(ref))) {
    const isSlugInUse = Boolean(answers.get(`name:${slugOf(name)}`)?.length);
    const olderRun = isSlugInUse ? await findOlderRunNamed(reader, name, depth) : undefined;
    ids.set(name, olderRun ?? (await externalJobNamed(reader, name, depth)));
  }
  return refs.map((ref) => attempt(() => checkFound(reader, ref, ids.get(ref))));
}

function isMeantBy(reader: RunReader, ref: Ref, id: string): boolean {
  if (ref === undefined || ref === id) return true;
  if (!isSlurmId(ref)) return hasName(reader, id, ref);
  // Slurm may have given the run's id to another job since. That is then the one which `ls` and squeue show.
  const [row] = reader.knowledge.listedFamilyOf(ref) ?? [];
  return !row || isRowOf(id, row) || reader.knowledge.stateOf(id)?.done === false;
}

function queriesFor(ref: Ref): string[] {
  if (ref === undefined) return ['newest:'];
  if (isSlurmId(ref)) return [`slurm:${baseId(ref)}`];
  return [...(looksLikeRunId(ref) ? [`id:${ref}`] : []), `name:${slugOf(ref)}`];
}

function checkFound(reader: RunReader, ref: Ref, id: string | undefined): RunOrTask {
  if (!id) throw reader.notFound(ref);
  if (isSlurmId(id)) return { id };
  const view = reader.view(id);
  if (!ref || !isSlurmId(ref) || !ref.includes('_')) return { id };
  const task = taskOfSlurmId(view, ref);
  if (task === undefined) throw reader.notFound(ref);
  return { id, task };
}

/** Looks in every submission, so that the Slurm id from before a retry still means its task. */
function taskOfSlurmId({ evidence }: RunView, slurmId: string): number | undefined {
  const [jobId, index] = slurmId.split('_');
  const [key = ''] = [...evidence.queued].findLast(([, queued]) => queued.jobId === jobId) ?? [];
  const [submissionNumber = 0, chunkNumber = 0] = key.split('.').map(Number);
  const { chunks = [], packing } = evidence.submissions.get(submissionNumber) ?? {};
  if (packing) {
    throw new SortieError('usage', `Job ${slurmId} is a worker of ${evidence.id}, and runs many of its tasks.`, {
      hint: `Name the sweep, and choose a task with --task: ${evidence.id}.`,
    });
  }
  const chunk = chunks[chunkNumber];
  return chunk && expandRanges(chunk.indices).includes(Number(index)) ? chunk.offset + Number(index) : undefined;
}

/** The cluster finds runs by their name's slug, which `train*` shares with `train`. This tells them apart. */
export function hasName({ knowledge }: RunReader, id: string, name: string): boolean {
  const ownName = knowledge.evidenceOf(id)?.header?.name;
  return name === slugOf(name) || ownName?.normalize('NFC') === name.normalize('NFC');
}

/** For when the newest run with this name's slug has another name. */
async function findOlderRunNamed(reader: RunReader, name: string, depth: Depth): Promise<string | undefined> {
  const { refs } = await reader.list({ selection: 'name', filter: slugOf(name) });
  const timeOf = (id: string) => reader.knowledge.evidenceOf(id)?.submissions.get(1)?.time ?? 0;
  const named = (refs.get('list') ?? []).filter((id) => hasName(reader, id, name));
  const [newest] = named.sort((a, b) => timeOf(b) - timeOf(a));
  if (newest) await reader.inspect([newest], depth);
  return newest;
}

/** A name that no run has may be that of an external job, if only one has it. */
async function externalJobNamed(reader: RunReader, name: string, depth: Depth): Promise<string | undefined> {
  const rows = (await reader.listedRowsNamed(name)).filter((row) => !runInFolder(reader, row.workDir));
  const [id, another] = new Set(rows.map((row) => baseId(row.id)));
  if (!id || another) return undefined;
  await reader.inspectRefs([`slurm:${id}`], depth);
  return id;
}

/** Slurm ids that the store's index lacks are external jobs, unless their working folder shows them to be runs. */
async function findUnindexedJobs(
  reader: RunReader,
  slurmIds: readonly string[],
  depth: Depth,
): Promise<Map<string, string>> {
  const { knowledge } = reader;
  const unlisted = slurmIds.filter((id) => knowledge.externalJobRows(id).missing);
  if (unlisted.length > 0) await reader.lookUp(unlisted);
  const found = new Map<string, string>();
  for (const slurmId of slurmIds) {
    const [row] = knowledge.externalJobRows(slurmId).rows;
    if (!row) continue;
    const run = runInFolder(reader, row.workDir);
    if (run) await reader.inspect([run], depth);
    found.set(slurmId, run && knowledge.evidenceOf(run) ? run : slurmId);
  }
  return found;
}

/** The id of the run whose folder this is. */
export function runInFolder({ clusterInfo }: RunReader, folder: string): string | undefined {
  const id = folder.slice(folder.lastIndexOf('/') + 1);
  return folder === `${clusterInfo.store}/${runFolder(id)}` ? id : undefined;
}

/** The id of the run whose notifier works in this folder. */
export function runOfNotifier(reader: RunReader, folder: string): string | undefined {
  const end = `/${runFileNames.notifier}`;
  return folder.endsWith(end) ? runInFolder(reader, folder.slice(0, -end.length)) : undefined;
}

export function requireTask(view: RunView, task: number): Unit {
  const unit = view.units.find((each) => each.task === task && task !== WHOLE_RUN);
  if (!unit) throw noSuchTaskError(view, task);
  return unit;
}

export function requireTasks(view: RunView, tasks: readonly number[]): Unit[] {
  const units = new Map(view.units.map((unit) => [unit.task, unit]));
  return tasks.map((task) => (task !== WHOLE_RUN && units.get(task)) || requireTask(view, task));
}

function noSuchTaskError({ evidence: { id, header }, units }: RunView, task: number): SortieError {
  const isSweep = header?.kind === 'sweep';
  return new SortieError('usage', `${id} has no task ${task}.`, {
    hint: isSweep ? `Its tasks are numbered ${units[0]?.task} to ${units.at(-1)?.task}.` : 'Only a sweep has tasks.',
  });
}

export function tasksOfPipelineError({ evidence, parts }: RunView): SortieError {
  const sweeps = parts.map(([, part]) => part.evidence).filter(({ header }) => header?.kind === 'sweep');
  return new SortieError('usage', `${evidence.id} is a pipeline, so tasks belong to its jobs.`, {
    hint:
      sweeps.length > 0
        ? `Name one of its sweeps: ${sweeps.map(({ id }) => id).join(', ')}.`
        : 'None of them is a sweep.',
  });
}

/** A newer run may have a live allocation's name. Given the run that `ref` found, this prefers the allocation. */
export async function preferAllocation(reader: RunReader, ref: string, foundId: string): Promise<string> {
  const { kind, name } = reader.status(foundId);
  if (kind === 'allocation' || name !== ref) return foundId;
  const { runs } = await reader.list({ selection: 'live', filter: slugOf(ref) });
  return [...runs.values()].find(({ header }) => header?.kind === 'allocation' && header.name === ref)?.id ?? foundId;
}
