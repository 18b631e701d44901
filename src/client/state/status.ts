// A run's state as the library reports it.
import { FORMAT } from '../../plan/records.js';
import type { Facts } from '../../slurm/facts.js';
import { explainPending } from '../../slurm/pending.js';
import { formatDuration } from '../../spec/units.js';
import type { RunState, RunStatus, Worker } from '../types.js';
import { type RunEvidence, WHOLE_RUN } from './evidence.js';
import type { RunView, Unit } from './run-state.js';

export interface Place {
  cluster: string;
  /** The store's absolute path on the cluster, and the user's home there. */
  store: string;
  home: string;
  facts?: Facts;
}

export const isoTime = (seconds: number | undefined): string | null =>
  seconds && Number.isFinite(seconds) ? new Date(seconds * 1000).toISOString().replace('.000', '') : null;

export function statusOf(view: RunView, place: Place): RunStatus {
  const { evidence, round, units, parts, summary } = view;
  const header = evidence.header as NonNullable<RunEvidence['header']>;
  if (summary) return { ...summary, cluster: place.cluster, directory: directoryOf(view, place) };
  const jobs = parts.map(([name, part]): [string, RunStatus] => [name, statusOf(part, place)]);
  const ids = [...evidence.queued]
    .filter(([key]) => key.startsWith(`${view.roundNumber}.`))
    .map(([, { jobId }]) => jobId);
  const [unit] = units;
  const status: RunStatus = {
    id: header.id,
    name: header.name,
    cluster: place.cluster,
    kind: header.kind,
    experiment: header.experiment ?? null,
    slurmIds: [
      ...ids.filter((id) => id !== 'none').sort((a, b) => Number(a) - Number(b)),
      ...jobs.flatMap(([, job]) => job.slurmIds),
    ],
    state: view.state,
    done: view.done,
    stale: units.some((each) => !each.done && each.sighting.stale) || jobs.some(([, job]) => job.stale),
    reason: null,
    exitCode: null,
    attempt: view.roundNumber,
    nodes: [],
    directory: directoryOf(view, place),
    submittedAt: isoTime(evidence.rounds.get(1)?.time),
    startedAt: null,
    endedAt: null,
    ...defined({ git: round.git, key: header.key, pipeline: header.pipeline, allocation: header.allocation }),
  };
  if (header.kind === 'pipeline')
    return {
      ...status,
      ...ofParts(
        view,
        jobs.map(([, job]) => job),
      ),
      jobs: Object.fromEntries(jobs),
    };
  if (unit?.task === WHOLE_RUN) return { ...status, ...ofUnit(view, unit, place) };
  const tasks = units.map((each) => ({
    ...each,
    name: `Task ${each.task}`,
    startedAt: isoTime(each.startedAt),
    endedAt: isoTime(each.endedAt),
  }));
  const waiting = units.find((each) => each.state === 'pending');
  const whole = ofParts(view, tasks);
  const mended = evidence.journal.some(([kind]) => kind === 'mended')
    ? 'sortie queued tasks that the sweep could not queue from its nodes.'
    : null;
  const reasons = [
    whole.reason ?? (view.state === 'pending' && waiting ? reasonOf(view, waiting, place) : null),
    mended,
  ];
  return { ...status, ...whole, reason: reasons.filter(Boolean).join(' ') || null, counts: countStates(units) };
}

export function countStates(parts: readonly { state: RunState }[]): Partial<Record<RunState, number>> {
  const counts: Partial<Record<RunState, number>> = {};
  for (const { state } of parts) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

type Part = Pick<RunStatus, 'name' | 'state' | 'done' | 'exitCode' | 'reason' | 'nodes' | 'startedAt' | 'endedAt'>;

/** What a sweep or a pipeline takes from its parts. The first failure gives the exit code. */
export function ofParts({ state, done }: Pick<RunView, 'state' | 'done'>, parts: readonly Part[]): Partial<RunStatus> {
  const times = (key: 'startedAt' | 'endedAt') => parts.flatMap((part) => part[key] ?? []).sort();
  const unfinished = parts.filter((part) => part.done && part.state !== 'completed');
  const first = unfinished.find((part) => part.state !== 'cancelled') ?? unfinished[0];
  const failure =
    first && `${unfinished.length} of ${parts.length} did not complete. ${first.name}: ${first.reason ?? first.state}`;
  return {
    reason: (state === 'cancelled' && unfinished.find((part) => part.state === state)?.reason) || (failure ?? null),
    exitCode: !done
      ? null
      : state === 'cancelled'
        ? 130
        : first
          ? (first.state !== 'cancelled' && first.exitCode) || 1
          : 0,
    nodes: [...new Set(parts.flatMap((part) => (done || part.state === 'running' ? part.nodes : [])))],
    startedAt: times('startedAt')[0] ?? null,
    endedAt: (done && times('endedAt').at(-1)) || null,
  };
}

export function ofUnit(view: RunView, unit: Unit, place: Place): Partial<RunStatus> {
  const { header } = view.evidence;
  const { row } = unit.sighting;
  const record = unit.record?.number === unit.attempt ? unit.record : undefined;
  const isAllocation = header?.kind === 'allocation';
  const peers = record?.peers ?? [];
  const groups: Record<string, Worker[]> = {};
  for (const { name } of view.round.roles) if (name !== 'controller') groups[name] = [];
  for (const { role, ...worker } of peers) groups[role]?.push(worker);
  const limit =
    unit.startedAt && view.round.request.timeSeconds ? unit.startedAt + view.round.request.timeSeconds : undefined;
  return {
    reason: reasonOf(view, unit, place),
    exitCode: unit.exitCode,
    attempt: unit.attempt,
    nodes: unit.nodes,
    startedAt: isoTime(unit.startedAt),
    endedAt: isoTime(unit.endedAt),
    ...defined({
      slurmIds: header?.allocation ? (record?.start ? [record.start.slurmId] : []) : undefined,
      estimatedStartAt: (unit.state === 'pending' && row?.state === 'PENDING' && isoTime(row.start)) || undefined,
      expiresAt: (unit.state === 'running' && isoTime(row?.state === 'RUNNING' ? row.end : limit)) || undefined,
      failure: unit.done && unit.state !== 'completed' ? record?.culprit : undefined,
      ready:
        isAllocation || view.round.hasGroups ? record?.readyAt !== undefined && unit.state === 'running' : undefined,
      groups: view.round.hasGroups ? groups : undefined,
      hosts: isAllocation
        ? [...new Map(peers.map(({ host, address }) => [host, { host, address }])).values()]
        : undefined,
      idleSeconds: isAllocation ? (header.idleSeconds ?? null) : undefined,
    }),
  };
}

export function reasonOf(
  { evidence, round, cancelled, waitsFor: open = [] }: RunView,
  unit: Unit,
  { facts }: Place,
): string | null {
  const { kind, allocation, idleSeconds } = evidence.header ?? {};
  if (kind === 'allocation' && cancelled)
    return unit.done ? 'You released it.' : 'You released it, and it is stopping.';
  if (unit.record?.exit?.cause === 'idle')
    return `It released its nodes after ${formatDuration(idleSeconds ?? 0)} idle.`;
  const { peers = [], readyAt } = unit.record ?? {};
  if (unit.state === 'running' && !unit.reason && readyAt === undefined && peers.some(({ port }) => port)) {
    return `Not every worker of ${[...new Set(peers.flatMap(({ role, port }) => (port ? [role] : [])))].join(', ')} listens on its port yet.`;
  }
  if (unit.state !== 'pending') return unit.reason;
  const waitsFor = open.map((id) => id.replace('#', 'job ')).join(', ');
  const code = pendingCode(unit, evidence.header?.pipeline !== undefined);
  let why: string;
  if (allocation) why = `Waiting for room in ${allocation}.`;
  else if (waitsFor && (!unit.slurmId || code === 'Dependency')) why = `Waiting for ${waitsFor}.`;
  else if (code === 'Dependency' && round.needs.length > 0) why = 'What it waited for has ended.';
  else if (!unit.slurmId)
    why = unit.task === WHOLE_RUN ? 'It is being submitted.' : 'It is queued when earlier tasks have made room.';
  else if (unit.reason && /^(BeginTime|None)$/.test(code)) why = 'Slurm starts the next one after a short pause.';
  else why = explainPending(code, facts, { ...round.request, ...defined({ partition: unit.sighting.row?.partition }) });
  return [unit.reason, why].filter(Boolean).join(' ');
}

/** Slurm's reason from its listing, or else from the moment of submission, when sortie's own hold may have been on. */
export function pendingCode({ sighting: { row }, queued, reason }: Unit, mayBeGated = false): string {
  if (row?.state === 'PENDING') return row.reason;
  return reason || !queued || (mayBeGated && queued.reason === 'JobHeldUser') ? 'None' : queued.reason;
}

export function directoryOf({ evidence }: RunView, { store, home }: Place, task?: number): string {
  const folder = `${store}/runs/${evidence.id}`;
  const { kind, remote } = evidence.header ?? {};
  const recorded = evidence.files.get('directory')?.[0];
  if (remote) return recorded ?? (remote.startsWith('/') ? remote : `${home}/${remote.replace(/^~\/?/, '')}`);
  if (task !== undefined) return `${folder}/tasks/${task}/work`;
  return kind === 'sweep' ? `${folder}/tasks` : kind === 'pipeline' ? folder : `${folder}/work`;
}

/** A run that this version cannot read: listed, and otherwise left alone. */
export function unreadableStatus({ id, header }: RunEvidence, { cluster }: Place): RunStatus {
  const isNewer = (header?.format ?? 0) > FORMAT;
  const reason = isNewer
    ? 'A newer sortie made this run. Upgrade sortie to read it.'
    : 'Its folder is damaged: run.json or its round is missing.';
  const nothing = {
    exitCode: null,
    directory: null,
    submittedAt: null,
    startedAt: null,
    endedAt: null,
    experiment: null,
  };
  const name = id.replace(/-[^-]*$/, '');
  return {
    id,
    name,
    cluster,
    kind: 'job',
    slurmIds: [],
    state: 'unknown',
    done: !isNewer,
    stale: false,
    reason,
    attempt: 1,
    nodes: [],
    ...nothing,
  };
}

export function defined<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}
