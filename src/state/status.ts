// A run's state as the library reports it.
import { labelledCommands } from '../plan/command-text.js';
import type { RunHeader } from '../plan/records.js';
import { runFileNames, runFolder, unitPrefix } from '../protocol/store.js';
import type { Facts } from '../slurm/facts.js';
import { baseId, nodesOf } from '../slurm/job-rows.js';
import { CANCELLED_EXIT_CODE } from './endings.js';
import { NO_JOB, type RunEvidence, WHOLE_RUN } from './evidence.js';
import { labelsOf, NO_LABELS } from './labels.js';
import { pipelineReason } from './pipeline-reason.js';
import { reasonOf } from './reasons.js';
import { timeLimitOf } from './requests.js';
import { gitOf } from './task-code.js';
import type { RunState, RunStatus, Worker } from './types.js';
import { childrenIn, type RunView, slurmUnitsOf, type Unit } from './view.js';

/** What a status needs to know of the cluster. */
export interface ClusterInfo {
  cluster: string;
  /** The store's absolute path on the cluster, and the user's home there. */
  store: string;
  home: string;
  facts?: Facts;
}

export const isoTime = (seconds: number | undefined): string | null =>
  seconds && Number.isFinite(seconds) ? new Date(seconds * 1000).toISOString().replace('.000', '') : null;

export function statusOf(view: RunView, clusterInfo: ClusterInfo): RunStatus {
  const { evidence, submission, units, parts, summary } = view;
  const header = evidence.header as RunHeader;
  const labels = labelsOf(evidence);
  if (summary) {
    const current = { cluster: clusterInfo.cluster, directory: directoryOf(view, clusterInfo) };
    // The first release leaves the command out of the summaries that it writes.
    const command = submission.command ? { command: submission.command } : {};
    return { ...summary, ...command, ...labels, ...childFields(view), ...current };
  }
  const jobs = parts.map(([name, part]) => ({ name, view: part, status: statusOf(part, clusterInfo) }));
  const jobStatuses = jobs.map((job) => job.status);
  const status: RunStatus = {
    id: header.id,
    name: header.name,
    cluster: clusterInfo.cluster,
    kind: header.kind,
    ...labels,
    slurmIds: [...slurmIdsOf(view), ...jobStatuses.flatMap((job) => job.slurmIds)],
    ...childFields(view),
    state: view.state,
    done: view.done,
    stale: slurmUnitsOf(view).some((unit) => !unit.done && unit.slurm.stale) || jobStatuses.some((job) => job.stale),
    reason: null,
    exitCode: null,
    attempt: view.submissionNumber,
    nodes: [],
    directory: directoryOf(view, clusterInfo),
    submittedAt: isoTime(evidence.submissions.get(1)?.time),
    startedAt: null,
    endedAt: null,
    ...withoutUndefined({
      command: header.jobs ? undefined : submission.command || undefined,
      git: submission.git,
      from: header.from,
      key: header.key,
      pipeline: header.pipeline,
      allocation: header.allocation,
    }),
  };
  if (view.damage) {
    const slurmIds = [...new Set(view.damage.rows.map((row) => baseId(row.id)))];
    return { ...status, slurmIds, nodes: [...new Set(view.damage.rows.flatMap(nodesOf))], reason: view.damage.reason };
  }
  if (header.kind === 'pipeline') {
    const gone = Object.keys(header.jobs ?? {}).filter((name) => view.done && !jobs.some((job) => job.name === name));
    const damage = gone.length > 0 ? `It is damaged: the folder of ${gone.join(' and ')} is gone.` : undefined;
    const byName = Object.fromEntries(jobs.map((job) => [job.name, job.status]));
    return {
      ...status,
      ...withoutUndefined({ command: commandOfPipeline(byName) }),
      ...fieldsFromParts(view, jobStatuses, ({ name }) => name),
      ...(damage && view.state === 'failed' && { exitCode: 1 }),
      reason: damage ?? cancelReason(view.state, jobStatuses) ?? pipelineReason(jobs),
      jobs: byName,
    };
  }
  const [unit] = units;
  if (unit?.task === WHOLE_RUN) return { ...status, ...fieldsFromUnit(view, unit, clusterInfo) };
  return { ...status, ...fieldsFromTasks(view, clusterInfo) };
}

export const commandOfPipeline = (jobs: Record<string, RunStatus>): string | undefined =>
  labelledCommands(Object.entries(jobs).map(([name, { command }]) => [name, command]));

/** A sweep's status, narrowed to one of its tasks. */
export function statusOfTask(sweep: RunStatus, view: RunView, unit: Unit, clusterInfo: ClusterInfo): RunStatus {
  const tasks = sweep.tasks?.filter(({ index }) => index === unit.task);
  const { childJobs: _, ...withoutChildren } = sweep;
  return {
    ...withoutChildren,
    ...childFields(view, unit.task),
    ...fieldsFromUnit(view, unit, clusterInfo),
    done: unit.done,
    state: unit.state,
    counts: { [unit.state]: 1 },
    slurmIds: unit.slurmId ? [unit.slurmId] : [],
    ...(tasks && { tasks, usage: tasks[0]?.usage }),
    ...withoutUndefined({ attempts: tasks?.[0]?.attempts, git: gitOf(view, unit) }),
  };
}

function childFields(view: RunView, task?: number): Pick<RunStatus, 'children' | 'childJobs'> {
  const childJobs = childrenIn(view, task).map(({ record: { slurmId }, state, done, exitCode }) => {
    return { slurmId, state, done, exitCode };
  });
  return { children: childJobs.map(({ slurmId }) => slurmId), ...(childJobs.length > 0 && { childJobs }) };
}

/** Those of the latest submission, and of any that ran beside it. */
function slurmIdsOf({ evidence, submission, submissionNumber }: RunView): string[] {
  const numbers = [...(submission.beside ?? []), submissionNumber];
  return [...evidence.queued]
    .filter(([chunk, { jobId }]) => numbers.includes(Number.parseInt(chunk, 10)) && jobId !== NO_JOB)
    .map(([, { jobId }]) => jobId)
    .sort((a, b) => Number(a) - Number(b));
}

function fieldsFromTasks(view: RunView, { facts }: ClusterInfo): Partial<RunStatus> {
  const fields = fieldsFromParts(view, view.units, (unit) => `Task ${unit.task}`);
  const isAnyRunning = view.units.some((unit) => !unit.done && unit.state !== 'pending');
  const waiting = isAnyRunning ? undefined : view.units.find((unit) => unit.state === 'pending');
  const reasons = [fields.reason, waiting && reasonOf(view, waiting, facts)];
  const pruned = view.units.filter((unit) => unit.pruned).length;
  if (pruned > 0) reasons.push(pruned === 1 ? '1 task was pruned.' : `${pruned} tasks were pruned.`);
  // `mended` is the journal's name for a repair.
  if (view.evidence.journal.some(({ type }) => type === 'mended')) {
    reasons.push('sortie queued tasks that the sweep could not queue from its nodes.');
  }
  return {
    ...fields,
    reason: reasons.filter(Boolean).join(' ') || null,
    counts: countStates(view.units),
    ...packingOf(view),
  };
}

function packingOf({ submission: { packing }, workers, done }: RunView): Pick<RunStatus, 'packing'> {
  const running = done ? 0 : workers.filter(({ state }) => state === 'running').length;
  return packing ? { packing: { workers: packing.workers, slots: packing.slots, running } } : {};
}

export function countStates(parts: readonly { state: RunState }[]): Partial<Record<RunState, number>> {
  const counts: Partial<Record<RunState, number>> = {};
  for (const { state } of parts) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

type Part = Pick<RunStatus, 'state' | 'done' | 'exitCode' | 'reason' | 'nodes'> &
  Pick<Unit, 'pruned'> & {
    /** As text, or in seconds since 1970. */
    startedAt?: string | number | null;
    endedAt?: string | number | null;
  };

/**
 * What a sweep or a pipeline takes from its parts. The first failure gives the exit code.
 * A follower calls this at each change, so it makes nothing new for each part.
 */
export function fieldsFromParts<P extends Part>(
  { state, done }: Pick<RunView, 'state' | 'done'>,
  parts: readonly P[],
  nameOf: (part: P) => string,
): Partial<RunStatus> {
  const nodes = new Set<string>();
  let firstStart: Part['startedAt'];
  let lastEnd: Part['endedAt'];
  for (const part of parts) {
    if (done || part.state === 'running') for (const node of part.nodes) nodes.add(node);
    if (part.startedAt && !(firstStart && firstStart <= part.startedAt)) firstStart = part.startedAt;
    if (part.endedAt && !(lastEnd && lastEnd >= part.endedAt)) lastEnd = part.endedAt;
  }
  const asText = (time: Part['startedAt']) => (typeof time === 'number' ? isoTime(time) : (time ?? null));
  const incomplete = parts.filter((part) => part.done && part.state !== 'completed' && !part.pruned);
  const first = incomplete.find((part) => part.state !== 'cancelled') ?? incomplete[0];
  const failure =
    first &&
    `${incomplete.length} of ${parts.length} tasks did not complete. ${nameOf(first)}: ${first.reason ?? first.state}`;
  return {
    reason: cancelReason(state, parts) ?? failure ?? null,
    exitCode: done ? combinedExitCode(state, first) : null,
    nodes: [...nodes],
    startedAt: asText(firstStart),
    endedAt: done ? asText(lastEnd) : null,
  };
}

/** A sweep or a pipeline that was cancelled as a whole gives the reason of its first cancelled part. */
function cancelReason(state: RunState, parts: readonly Part[]): string | undefined {
  if (state !== 'cancelled') return undefined;
  return parts.find((part) => part.done && part.state === 'cancelled' && !part.pruned)?.reason ?? undefined;
}

function combinedExitCode(state: RunState, firstIncomplete: Part | undefined): number {
  if (state === 'cancelled') return CANCELLED_EXIT_CODE;
  if (!firstIncomplete) return 0;
  if (firstIncomplete.state === 'cancelled') return 1;
  return firstIncomplete.exitCode || 1;
}

function fieldsFromUnit(view: RunView, unit: Unit, { facts }: ClusterInfo): Partial<RunStatus> {
  const { header } = view.evidence;
  const { row } = unit.slurm;
  const record = unit.record?.number === unit.attempt ? unit.record : undefined;
  const isAllocation = header?.kind === 'allocation';
  const peers = record?.peers ?? [];
  const groups: Record<string, Worker[]> = {};
  for (const { name } of view.submission.roles) if (name !== 'controller') groups[name] = [];
  for (const { role, ...worker } of peers) groups[role]?.push(worker);
  const timeSeconds = timeLimitOf(view, unit);
  const limit = unit.startedAt && timeSeconds ? unit.startedAt + timeSeconds : undefined;
  const stepIds = record?.start ? [record.start.slurmId] : [];
  const hosts = new Map(peers.map(({ host, address }) => [host, { host, address }]));
  const isReady = record?.readyAt !== undefined && unit.state === 'running';
  return {
    reason: reasonOf(view, unit, facts),
    exitCode: unit.exitCode,
    attempt: unit.attempt,
    nodes: unit.nodes,
    startedAt: isoTime(unit.startedAt),
    endedAt: isoTime(unit.endedAt),
    ...withoutUndefined({
      slurmIds: header?.allocation ? stepIds : undefined,
      estimatedStartAt: (unit.state === 'pending' && row?.state === 'PENDING' && isoTime(row.start)) || undefined,
      expiresAt: (unit.state === 'running' && isoTime(row?.state === 'RUNNING' ? row.end : limit)) || undefined,
      failure: unit.done && unit.state !== 'completed' ? record?.culprit : undefined,
      ready: isAllocation || view.submission.hasGroups ? isReady : undefined,
      groups: view.submission.hasGroups ? groups : undefined,
      hosts: isAllocation ? [...hosts.values()] : undefined,
      idleSeconds: isAllocation ? (header.idleSeconds ?? null) : undefined,
    }),
  };
}

/** Where the run, or one of its tasks, works on the cluster. */
export function directoryOf({ evidence }: RunView, { store, home }: ClusterInfo, task?: number): string {
  const { kind, remote, sharedFolder } = evidence.header ?? {};
  if (remote) {
    const recorded = evidence.files.get(runFileNames.remoteDirectory)?.[0];
    return recorded ?? (remote.startsWith('/') ? remote : `${home}/${remote.replace(/^~\/?/, '')}`);
  }
  const folder = `${store}/${runFolder(evidence.id)}`;
  if (sharedFolder) return `${folder}/${runFileNames.work}`;
  if (task === undefined && kind === 'pipeline') return folder;
  if (task === undefined && kind === 'sweep') return `${folder}/${runFileNames.tasks}`;
  return `${folder}/${unitPrefix(task)}${runFileNames.work}`;
}

/** A run in a format that this version cannot read: listed, and otherwise left alone. */
export function newerFormatStatus({ id }: RunEvidence, { cluster }: ClusterInfo): RunStatus {
  return {
    id,
    name: id.replace(/-[^-]*$/, ''),
    cluster,
    kind: 'job',
    slurmIds: [],
    children: [],
    state: 'unknown',
    done: false,
    stale: false,
    reason: 'A newer sortie made this run. Upgrade sortie to read it.',
    attempt: 1,
    nodes: [],
    exitCode: null,
    directory: null,
    submittedAt: null,
    startedAt: null,
    endedAt: null,
    ...NO_LABELS,
  };
}

export function withoutUndefined<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}
