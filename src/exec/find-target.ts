// From a run or an external job to its exec target, waiting briefly for one that is about to start.
import { throwIfAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import type { FrozenJob } from '../plan/records.js';
import { endedError, isOver } from '../runs/ended.js';
import { isSlurmId, type RunReader } from '../runs/reader.js';
import { findRun } from '../runs/refs.js';
import type { Watcher } from '../runs/watcher.js';
import { baseId, nodesOf } from '../slurm/job-rows.js';
import { frozenJobOf, taskNumber } from '../state/evidence.js';
import type { RunStatus } from '../state/types.js';
import type { RunView, Unit } from '../state/view.js';
import { heldProject } from './project.js';
import type { ExecTarget, TargetNode } from './target.js';
import type { TargetCache } from './target-cache.js';

/** A job that was queued a moment ago on an idle cluster is worth waiting for. */
const ABOUT_TO_START_MS = 8000;
/** A job that is stopping gets this long to record how it ended. */
const STOPPING_MS = 3000;

export interface TargetServices {
  reader: RunReader;
  watcher: Watcher;
  targetCache: TargetCache;
  note(text: string): void;
}

export interface TargetOptions {
  /** Of a sweep. */
  task?: number;
  signal?: AbortSignal;
}

export async function findTarget(
  services: TargetServices,
  id: string,
  { task, signal }: TargetOptions,
): Promise<ExecTarget> {
  const { reader } = services;
  await (isSlurmId(id) ? findRun(reader, id) : reader.inspect([id], 'detail', signal));
  await requireRunning(services, id, signal);
  return isSlurmId(id) ? targetOfExternalJob(reader, id) : targetOfRun(services, id, { task });
}

/** Waits for as long as the run, or its task, is in the queue. */
export async function waitWhileQueued(
  services: TargetServices,
  id: string,
  { task, signal }: TargetOptions,
): Promise<void> {
  const { reader, watcher, note } = services;
  const isQueued = (status: RunStatus) => {
    const unit = reader.knowledge.stateOf(id)?.units.find((each) => each.task === task);
    return (unit ?? status).state === 'pending';
  };
  await (isSlurmId(id) ? findRun(reader, id) : reader.inspect([id], 'full', signal));
  if (isSlurmId(id) && isQueued(reader.status(id))) await reader.lookUp([id]);
  if (!isQueued(reader.status(id))) return;
  note(`Waiting for ${id} to start. ${reader.status(id).reason ?? ''}`.trim());
  for await (const status of watcher.statuses(id, signal)) if (!isQueued(status)) return;
}

/** For a running run whose evidence has been read: in detail, unless `submitted` is given. An allocation's is cached. */
export function targetOfRun(
  { reader, targetCache }: Pick<TargetServices, 'reader' | 'targetCache'>,
  id: string,
  { task, submitted }: { task?: number; submitted?: FrozenJob },
): ExecTarget {
  const view = reader.view(id);
  const unit = requireOneRunningUnit(view, task);
  const { roles, heterogeneous } = view.submission;
  const { groups = {}, kind } = reader.status(id);
  const nodes = unit.nodes.map((host): TargetNode => {
    const role = roles.findIndex(({ name }) => groups[name]?.some((worker) => worker.host === host));
    if (role < 0) return { host, role: 0 };
    return { host, role, group: roles[role]?.name, hetGroup: heterogeneous ? role : undefined };
  });
  const target: ExecTarget = {
    id,
    // A run inside an allocation is a step such as `12.4`, and is entered through its job.
    slurmId: (unit.slurmId ?? unit.record?.start?.slurmId ?? '').replace(/[.+].*/, ''),
    nodes,
    unit: { submission: unit.submissionNumber, attempt: unit.attempt, task: taskNumber(unit.task) },
  };
  const frozen = kind === 'allocation' && (submitted ?? frozenJobOf(view.evidence, unit.submissionNumber));
  if (frozen) {
    target.project = heldProject(view.evidence.header?.project, frozen);
    targetCache.write(target);
  }
  return target;
}

function requireOneRunningUnit({ units, evidence, parts }: RunView, task: number | undefined): Unit {
  const running = units.filter(({ state }) => state === 'running');
  const [unit, another] = running.filter((each) => task === undefined || each.task === task);
  if (unit?.isPacked) {
    throw new SortieError('usage', `The tasks of ${evidence.id} run in workers, so none can be entered.`, {
      hint: 'To try a task by hand, hold a node with `sortie up`.',
    });
  }
  if (unit && !another) return unit;
  throw notOneJobError(evidence.id, [
    ...running.flatMap(({ slurmId }) => slurmId ?? []),
    ...parts.filter(([, part]) => part.state === 'running').map(([, part]) => part.evidence.id),
  ]);
}

function targetOfExternalJob({ knowledge }: RunReader, id: string): ExecTarget {
  const rows = knowledge.externalJobRows(id).rows.filter(({ state }) => state === 'RUNNING');
  const [first] = rows;
  const runningIds = rows.map((row) => row.id);
  // Several rows are one job only if they are the parts of a heterogeneous job, and not an array's tasks.
  if (!first || (rows.length > 1 && first.id.includes('_'))) throw notOneJobError(id, runningIds);
  const nodes = rows.flatMap((row) => {
    const part = row.id.split('+')[1];
    return nodesOf(row).map((host) => ({ host, role: 0, hetGroup: part === undefined ? undefined : Number(part) }));
  });
  return { id, slurmId: first.id.includes('+') ? baseId(first.id) : first.id, nodes };
}

const notOneJobError = (id: string, running: string[]) =>
  new SortieError('usage', `${id} does not name one running job.`, {
    hint: running.length ? `Name one of those that run: ${running.slice(0, 5).join(', ')}.` : 'None of its parts runs.',
  });

const isStarting = ({ state, ready }: RunStatus) => state === 'pending' || (state === 'running' && ready === false);

async function requireRunning(services: TargetServices, id: string, signal: AbortSignal | undefined): Promise<void> {
  const { reader } = services;
  // An external job keeps no record of its start, and the shared listing may be older than that.
  const askController = async () => {
    if (isSlurmId(id) && isStarting(reader.status(id))) await reader.lookUp([id]);
  };
  await askController();
  if (isStarting(reader.status(id))) {
    await waitForStart(services, id, signal);
    await (isSlurmId(id) ? askController() : reader.inspect([id], 'detail', signal));
  }
  const status = reader.status(id);
  if (isOver(status)) throw endedError(status);
  if (status.state === 'running') return;
  throw new SortieError('conflict', `${id} is ${status.state}. ${status.reason ?? ''}`.trim(), {
    hint: `Try again when \`sortie status ${id}\` shows it running.`,
  });
}

/** Gives up soon on a job that stays in the queue. One that has its nodes is waited for until it is ready. */
async function waitForStart(
  { reader, watcher, note }: TargetServices,
  id: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  const giveUp = new AbortController();
  const timer = setTimeout(() => {
    if (reader.status(id).state === 'pending') giveUp.abort();
    else note(`Waiting for ${id} to be ready.`);
  }, ABOUT_TO_START_MS);
  try {
    for await (const status of watcher.statuses(
      id,
      signal ? AbortSignal.any([giveUp.signal, signal]) : giveUp.signal,
    )) {
      if (!isStarting(status)) break;
    }
  } catch (error) {
    throwIfAborted(signal);
    if (!giveUp.signal.aborted) throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** The error for a step that failed or was refused. It says how the job ended, or `otherwise` if the job has not. */
export async function explainFailedStep(
  { reader, watcher }: Pick<TargetServices, 'reader' | 'watcher'>,
  id: string,
  { otherwise = `${id} is stopping.`, waitMs = STOPPING_MS } = {},
): Promise<SortieError> {
  await findRun(reader, id);
  if (waitMs > 0 && !isOver(reader.status(id))) await watcher.untilDone(id, AbortSignal.timeout(waitMs));
  const status = reader.status(id);
  if (isOver(status)) return endedError(status);
  return new SortieError('cluster_error', otherwise, { hint: `\`sortie status ${id}\` shows how the job is.` });
}

/** Reads the job again, and gives the error that says how it ended, if it has. */
export async function errorIfEnded(reader: RunReader, id: string): Promise<SortieError | undefined> {
  await findRun(reader, id);
  const status = reader.status(id);
  return isOver(status) ? endedError(status) : undefined;
}
