// The detailed status: tasks, attempts, usage, and for a failure the last lines and what to do next.

import { commandOfJob } from '../plan/command-text.js';
import type { FrozenJob } from '../plan/records.js';
import { linkedRun } from '../plan/run-files.js';
import type { ExitCause } from '../protocol/events.js';
import { operations } from '../protocol/operations.js';
import { attemptFile, runFolder, slotLogFile, workerFile } from '../protocol/store.js';
import { recogniseCause } from '../slurm/log-causes.js';
import { keysFromColumns } from '../spec/resolve/task-resources.js';
import { readAttempts } from '../state/attempts.js';
import { frozenJobOf, type RunEvidence, taskNumber, WHOLE_RUN, workerEventsOf } from '../state/evidence.js';
import { limitsOfAttempt } from '../state/growth.js';
import { hintsFor, hintToRebuild } from '../state/hints.js';
import { startedAttempts } from '../state/ledger.js';
import { reasonOf } from '../state/reasons.js';
import { chunkOf, resourcesOf } from '../state/requests.js';
import {
  type ClusterInfo,
  commandOfPipeline,
  directoryOf,
  isoTime,
  statusOfTask,
  withoutUndefined,
} from '../state/status.js';
import { commitFields, gitOf } from '../state/task-code.js';
import { paramsOf } from '../state/tasks.js';
import type { AttemptStatus, RunStatus, TaskStatus } from '../state/types.js';
import { sumUsage, usageOf } from '../state/usage.js';
import type { RunView, Unit } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import { isSlurmId, type RunReader } from './reader.js';
import { findRuns, type RunOrTask } from './refs.js';
import { addAccountedUsage } from './usage/accounting.js';

const LAST_LINES = 15;
const LOG_END_BYTES = 8192;
/** With these causes, the job had got as far as starting its ranks. */
const CAUSES_AFTER_START: ExitCause[] = ['exited', 'signalled', 'interrupted', 'lost', 'problem', 'checkpointed'];

interface DetailServices {
  agent: Agent;
  reader: RunReader;
}

export interface StatusRequest extends RunOrTask {
  /** Its evidence was read in detail a moment ago, so it need not be read again. */
  wasJustRead: boolean;
}

/** Gives a status or an error for each request. */
export async function readDetailedStatuses(
  services: DetailServices,
  requests: readonly StatusRequest[],
): Promise<(RunStatus | Error)[]> {
  const unread = requests.filter(({ wasJustRead }) => !wasJustRead).map(({ id }) => id);
  const found = unread.length > 0 ? await findRuns(services.reader, unread, 'detail') : [];
  const errors = new Map<string | undefined, Error>();
  for (const [at, each] of found.entries()) {
    if (each instanceof Error) errors.set(unread[at], each);
  }
  const readable = requests.filter(({ id }) => !errors.has(id));
  const statuses = await detailedStatuses(services, readable);
  return requests.map((request) => errors.get(request.id) ?? (statuses[readable.indexOf(request)] as RunStatus));
}

/**
 * For runs whose evidence was just read in detail. One more request fetches the ends of all failed logs.
 * The status of a task has that task's own hints and last lines.
 */
export async function detailedStatuses(
  { agent, reader }: DetailServices,
  runs: readonly RunOrTask[],
): Promise<RunStatus[]> {
  const failures: { status: RunStatus; log: LogPart; isDamaged: boolean }[] = [];
  const describe = (view: RunView, status: RunStatus, task?: number): RunStatus => {
    const unit = task === undefined ? undefined : view.units.find((each) => each.task === task);
    const whole = { ...status, ...detailsOf(view, reader.clusterInfo, unit ? [unit] : view.units) };
    const detailed = unit ? statusOfTask(whole, view, unit, reader.clusterInfo) : whole;
    const { jobs } = status;
    if (jobs) {
      detailed.jobs = Object.fromEntries(
        view.parts.map(([name, part]) => [name, describe(part, jobs[name] as RunStatus)]),
      );
    }
    const ownJob = unit ? frozenJobOf(view.evidence, unit.submissionNumber)?.job : detailed.job;
    const command = detailed.jobs ? commandOfPipeline(detailed.jobs) : commandOfJob(ownJob ?? {});
    if (command) detailed.command = command;
    detailed.hints = hintsFor(detailed);
    const units = unit ? [unit] : view.units;
    const damage = [...units, ...view.parts.flatMap(([, part]) => part.units)].map(damageOf).find(Boolean);
    if (damage) addDamage(detailed, damage);
    const failed = units.find((each) => hasFailedAfterStart(each) && (each === unit || !each.pruned));
    if (failed) failures.push({ status: detailed, log: logOfFailure(view, failed), isDamaged: Boolean(damage) });
    return detailed;
  };
  const statuses = runs.map(({ id, task }) =>
    isSlurmId(id) ? reader.status(id) : describe(reader.view(id), reader.status(id), task),
  );
  const external = statuses.filter(({ kind }) => kind === 'foreign');
  if (external.length > 0) await addAccountedUsage({ agent, reader }, external);
  const logEnds = await readLogEnds(
    agent,
    failures.map(({ log }) => log),
  );
  for (const [at, { status, isDamaged }] of failures.entries()) {
    status.lastLines = lastLines(logEnds[at] ?? '');
    // A module that a purge has deleted is not one that the user forgot to install.
    if (!isDamaged) addCauseFromLog(status, logEnds[at] ?? '');
  }
  return statuses;
}

/** A whole log, or a packed task's part of one. */
interface LogPart {
  path: string;
  range?: [start: number, end: number];
}

async function readLogEnds(agent: Agent, logs: readonly LogPart[]): Promise<string[]> {
  const paths = logs.filter(({ range }) => !range).map(({ path }) => path);
  const wholeEnds = paths.length > 0 ? await agent.call(operations.ends, { paths }) : [];
  const ends: string[] = [];
  for (const { path, range } of logs) {
    if (!range) {
      ends.push(wholeEnds.shift() ?? '');
      continue;
    }
    const offset = Math.max(range[0], range[1] - LOG_END_BYTES);
    const length = range[1] - offset;
    const parts = length > 0 ? await agent.call(operations.read, { path, offset, length }) : [];
    ends.push(Buffer.concat(parts).toString().replaceAll('\0', ''));
  }
  return ends;
}

function detailsOf(view: RunView, clusterInfo: ClusterInfo, units: readonly Unit[]): Partial<RunStatus> {
  const frozen = frozenJobOf(view.evidence, view.submissionNumber);
  const job = frozen?.job;
  const links = frozen && linksIntoRuns(frozen);
  const [unit] = units;
  if (!unit) return withoutUndefined({ job });
  if (unit.task === WHOLE_RUN)
    return withoutUndefined({ job, links, usage: usageOf(view, unit), attempts: attemptsOf(view, unit) });
  const tasks = tasksOf(view, clusterInfo, units);
  const workers = units === view.units ? view.workers : [];
  const usages = [
    ...tasks.flatMap((task) => task.usage ?? []),
    ...workers.flatMap((each) => usageOf(view, each) ?? []),
  ];
  return withoutUndefined({ job, links, tasks, usage: sumUsage(usages) });
}

function linksIntoRuns({ job, links, linkedRuns }: FrozenJob): RunStatus['links'] {
  const resolved = Object.entries(links).flatMap(([path, target]) => {
    const stated = job.links?.[path];
    const run = linkedRuns?.[path] ?? linkedRun(target);
    return run && typeof stated === 'object' ? [[path, { run, path: stated.path ?? '.' }]] : [];
  });
  return resolved.length > 0 ? Object.fromEntries(resolved) : undefined;
}

export function tasksOf(view: RunView, clusterInfo: ClusterInfo, units: readonly Unit[] = view.units): TaskStatus[] {
  const params = paramsOf(view.evidence);
  const idColumn = view.evidence.header?.taskId;
  const withColumns = [...view.evidence.submissions.keys()].filter(
    (number) => keysFromColumns(frozenJobOf(view.evidence, number)?.job ?? {}).length > 0,
  );
  const hasColumns = (submissionNumber: number) => withColumns.includes(submissionNumber);
  // The tasks of a large sweep have few different times and folders, and then share those texts.
  const times = new Map<number | undefined, string | null>();
  const timeOf = (seconds: number | undefined) =>
    times.get(seconds) ?? times.set(seconds, isoTime(seconds)).get(seconds) ?? null;
  const sharedDirectory = view.evidence.header?.sharedFolder && directoryOf(view, clusterInfo);
  return units.map((unit) => {
    const task: TaskStatus = {
      index: unit.task,
      id: (idColumn && params.get(unit.task)?.[idColumn]) ?? null,
      pruned: unit.pruned ?? false,
      params: params.get(unit.task) ?? {},
      state: unit.state,
      exitCode: unit.exitCode,
      attempt: unit.attempt,
      ...commitFields(gitOf(view, unit)),
      directory: sharedDirectory || directoryOf(view, clusterInfo, unit.task),
      reason: reasonOf(view, unit, clusterInfo.facts),
      startedAt: timeOf(unit.startedAt),
      endedAt: timeOf(unit.endedAt),
    };
    const usage = usageOf(view, unit);
    if (usage) task.usage = usage;
    if (hasColumns(unit.submissionNumber)) task.resources = resourcesOf(view, unit);
    if (unit.attempt > 1) task.attempts = attemptsOf(view, unit);
    return task;
  });
}

function attemptsOf(view: RunView, unit: Unit): RunStatus['attempts'] {
  const attempts = readAttempts(view.evidence.events.get(unit.task) ?? []);
  const hasGrown = attempts.some(({ growth, growthRefusal }) => growth ?? growthRefusal);
  const ofOwnJobs = attempts.flatMap((attempt) => {
    const { number, start, exit } = attempt;
    if (!start) return [];
    const times = { startedAt: isoTime(start.time) as string, endedAt: isoTime(exit?.time) };
    const limits = hasGrown ? withoutUndefined(limitsOfAttempt(view, unit, attempt, attempts)) : {};
    return [{ attempt: number, ...times, exitCode: exit?.code ?? null, nodes: start.nodes, ...limits }];
  });
  return [...ofOwnJobs, ...packedAttemptsOf(view.evidence, unit.task)];
}

function packedAttemptsOf(evidence: RunEvidence, task: number): AttemptStatus[] {
  return [...startedAttempts(evidence.packedTasks, task)]
    .reverse()
    .map(({ number, worker, startedAt, endedAt, cause, code }) => {
      const ofWorker = readAttempts(workerEventsOf(evidence, worker.submission, worker.worker));
      return {
        attempt: number,
        startedAt: isoTime(startedAt) as string,
        endedAt: isoTime(endedAt),
        // An attempt that ended with its worker has no code of its own.
        exitCode: code !== 0 || cause === 'exited' ? code : null,
        nodes: ofWorker.find((each) => each.number === worker.attempt)?.start?.nodes ?? [],
      };
    });
}

const hasFailedAfterStart = ({ done, state, record, endedWith }: Unit): boolean =>
  done && state !== 'completed' && state !== 'cancelled' && (record ?? endedWith?.record)?.start !== undefined;

function logOfFailure(view: RunView, unit: Unit): LogPart {
  const folder = runFolder(view.evidence.id);
  if (!unit.isPacked) return { path: `${folder}/${ownLogOfFailure(view, unit)}` };
  const { endedWith } = unit;
  if (endedWith) {
    const worker = { submission: endedWith.submissionNumber, worker: endedWith.task, attempt: endedWith.attempt };
    return { path: `${folder}/${workerFile(worker, 'log')}` };
  }
  const [last] = startedAttempts(view.evidence.packedTasks, unit.task);
  if (!last) return { path: folder, range: [0, 0] };
  return { path: `${folder}/${slotLogFile(last.worker, last.slot)}`, range: [last.logStart, last.logEnd ?? 0] };
}

/** Where ranks have their own logs and had started: that of the rank that failed first. Otherwise the main log. */
function ownLogOfFailure(view: RunView, unit: Unit): string {
  const { submission } = view;
  const { task, record } = unit;
  const { culprit, exit, number = 1 } = record ?? {};
  const role = (chunkOf(view, unit)?.roles ?? submission.roles).find(({ name }) => name === (culprit?.group ?? 'main'));
  const hasRankLog = role && role.log !== 'log' && CAUSES_AFTER_START.includes(exit?.cause ?? 'lost');
  const name = hasRankLog ? (`${role.log}.${culprit?.rank ?? 0}` as `log.${string}`) : 'log';
  return attemptFile(taskNumber(task), number, name);
}

/** Damage does not explain a job that ran out of time or memory. */
const damageOf = ({ state, record }: Unit): string | undefined => (state === 'failed' ? record?.damage : undefined);

function addDamage(status: RunStatus, damage: string): void {
  if (!status.reason?.includes(damage)) status.reason = [status.reason, damage].filter(Boolean).join(' ');
  if (status.done) status.hints = [hintToRebuild(status)];
}

function addCauseFromLog(status: RunStatus, logEnd: string): void {
  const known = status.state === 'failed' ? recogniseCause(logEnd) : undefined;
  if (!known) return;
  status.reason = `${status.reason} ${known.cause}`;
  status.hints?.unshift(known.hint);
}

/** As a terminal would show them: of a progress bar, only its last state. */
function lastLines(text: string): string[] {
  if (!text) return [];
  const lines = text.replace(/[\r\n]+$/, '').split('\n');
  return lines.slice(-LAST_LINES).map((line) => line.replace(/\r+$/, '').split('\r').at(-1) ?? '');
}
