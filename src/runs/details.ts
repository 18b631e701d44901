// The detailed status: tasks, attempts, usage, and for a failure the last lines and what to do next.

import type { ExitCause } from '../protocol/events.js';
import { operations } from '../protocol/operations.js';
import { attemptFile, runFolder } from '../protocol/store.js';
import { recogniseCause } from '../slurm/log-causes.js';
import { keysFromColumns } from '../spec/resolve/task-resources.js';
import { readAttempts } from '../state/attempts.js';
import { frozenJobOf, taskNumber, WHOLE_RUN } from '../state/evidence.js';
import { limitsOfAttempt } from '../state/growth.js';
import { hintsFor, hintToRebuild } from '../state/hints.js';
import { reasonOf } from '../state/reasons.js';
import { chunkOf, resourcesOf } from '../state/requests.js';
import { type ClusterInfo, directoryOf, isoTime, statusOfTask, withoutUndefined } from '../state/status.js';
import { paramsOf } from '../state/tasks.js';
import type { RunStatus, TaskStatus } from '../state/types.js';
import { sumUsage, usageOf } from '../state/usage.js';
import type { RunView, Unit } from '../state/view.js';
import type { Agent } from '../transport/agent.js';
import { isSlurmId, type RunReader } from './reader.js';
import { findRuns, type RunOrTask } from './refs.js';

const LAST_LINES = 15;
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
  const failures: { status: RunStatus; logPath: string; isDamaged: boolean }[] = [];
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
    detailed.hints = hintsFor(detailed);
    const units = unit ? [unit] : view.units;
    const damage = [...units, ...view.parts.flatMap(([, part]) => part.units)].map(damageOf).find(Boolean);
    if (damage) addDamage(detailed, damage);
    const failed = units.find((each) => hasFailedAfterStart(each) && (each === unit || !each.pruned));
    if (failed) failures.push({ status: detailed, logPath: logOfFailure(view, failed), isDamaged: Boolean(damage) });
    return detailed;
  };
  const statuses = runs.map(({ id, task }) =>
    isSlurmId(id) ? reader.status(id) : describe(reader.view(id), reader.status(id), task),
  );
  const paths = failures.map(({ logPath }) => logPath);
  const logEnds = paths.length > 0 ? await agent.call(operations.ends, { paths }) : [];
  for (const [at, { status, isDamaged }] of failures.entries()) {
    status.lastLines = lastLines(logEnds[at] ?? '');
    // A module that a purge has deleted is not one that the user forgot to install.
    if (!isDamaged) addCauseFromLog(status, logEnds[at] ?? '');
  }
  return statuses;
}

function detailsOf(view: RunView, clusterInfo: ClusterInfo, units: readonly Unit[]): Partial<RunStatus> {
  const job = frozenJobOf(view.evidence, view.submissionNumber)?.job;
  const [unit] = units;
  if (!unit) return withoutUndefined({ job });
  if (unit.task === WHOLE_RUN)
    return withoutUndefined({ job, usage: usageOf(view, unit), attempts: attemptsOf(view, unit) });
  const tasks = tasksOf(view, clusterInfo, units);
  return withoutUndefined({ job, tasks, usage: sumUsage(tasks.flatMap((task) => task.usage ?? [])) });
}

export function tasksOf(view: RunView, clusterInfo: ClusterInfo, units: readonly Unit[] = view.units): TaskStatus[] {
  const params = paramsOf(view.evidence);
  const idColumn = view.evidence.header?.taskId;
  const withColumns = [...view.evidence.submissions.keys()].filter(
    (number) => keysFromColumns(frozenJobOf(view.evidence, number)?.job ?? {}).length > 0,
  );
  const hasColumns = (submissionNumber: number) => withColumns.includes(submissionNumber);
  return units.map((unit) => ({
    index: unit.task,
    id: (idColumn && params.get(unit.task)?.[idColumn]) ?? null,
    pruned: unit.pruned ?? false,
    params: params.get(unit.task) ?? {},
    state: unit.state,
    exitCode: unit.exitCode,
    attempt: unit.attempt,
    directory: directoryOf(view, clusterInfo, unit.task),
    reason: reasonOf(view, unit, clusterInfo.facts),
    startedAt: isoTime(unit.startedAt),
    endedAt: isoTime(unit.endedAt),
    ...withoutUndefined({
      usage: usageOf(view, unit),
      resources: hasColumns(unit.submissionNumber) ? resourcesOf(view, unit) : undefined,
      attempts: unit.attempt > 1 ? attemptsOf(view, unit) : undefined,
    }),
  }));
}

function attemptsOf(view: RunView, unit: Unit): RunStatus['attempts'] {
  const attempts = readAttempts(view.evidence.events.get(unit.task) ?? []);
  const hasGrown = attempts.some(({ growth, growthRefusal }) => growth ?? growthRefusal);
  return attempts.flatMap((attempt) => {
    const { number, start, exit } = attempt;
    if (!start) return [];
    const times = { startedAt: isoTime(start.time) as string, endedAt: isoTime(exit?.time) };
    const limits = hasGrown ? withoutUndefined(limitsOfAttempt(view, unit, attempt, attempts)) : {};
    return [{ attempt: number, ...times, exitCode: exit?.code ?? null, nodes: start.nodes, ...limits }];
  });
}

const hasFailedAfterStart = ({ done, state, record }: Unit): boolean =>
  done && state !== 'completed' && state !== 'cancelled' && record?.start !== undefined;

/** Where ranks have their own logs and had started: that of the rank that failed first. Otherwise the main log. */
function logOfFailure(view: RunView, unit: Unit): string {
  const { evidence, submission } = view;
  const { task, record } = unit;
  const { culprit, exit, number = 1 } = record ?? {};
  const role = (chunkOf(view, unit)?.roles ?? submission.roles).find(({ name }) => name === (culprit?.group ?? 'main'));
  const hasRankLog = role && role.log !== 'log' && CAUSES_AFTER_START.includes(exit?.cause ?? 'lost');
  const name = hasRankLog ? (`${role.log}.${culprit?.rank ?? 0}` as `log.${string}`) : 'log';
  return `${runFolder(evidence.id)}/${attemptFile(taskNumber(task), number, name)}`;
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
