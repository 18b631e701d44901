// Which of a run's log files a request means, and what prefix each gets.

import { SortieError } from '../../core/errors.js';
import { parseAttemptFile, parseWorkerFile, type WorkerAttempt } from '../../protocol/store.js';
import { readAttempts } from '../../state/attempts.js';
import { WHOLE_RUN } from '../../state/evidence.js';
import { startedAttempts } from '../../state/ledger.js';
import type { RunView, Unit } from '../../state/view.js';
import { requireTask } from '../refs.js';
import type { LogRequest } from '../types.js';
import type { ChooseAttempt } from './packed-logs.js';

export interface SelectedLog {
  prefix: string;
  /** Logs are shown by task, attempt, role and rank. */
  sortKey: number[];
}

export interface LogSelection {
  /** Whether lines of several logs can meet, and so need prefixes. */
  isMerged: boolean;
  /** `path` is within the run's folder. */
  match(path: string): SelectedLog | undefined;
  /** Only for a run that has packed tasks. */
  choosePacked?: ChooseAttempt;
}

/** A damaged run does not say which logs it has, so those that are left are shown. */
function everyLog({ task, rank, group, attempt }: LogRequest): LogSelection {
  const isWanted = (wanted: unknown, found: unknown) => wanted === undefined || wanted === found;
  const match = (path: string): SelectedLog | undefined => {
    const log = parseLogPath(path);
    if (!log || !isWanted(task, log.task) || !isWanted(attempt, log.attempt)) return undefined;
    if (!isWanted(rank, log.rank) || !isWanted(group, log.roleName)) return undefined;
    const prefix = log.task === WHOLE_RUN && !log.roleName ? '' : `[${path}] `;
    return { prefix, sortKey: [log.task, log.attempt, log.roleName ? 0 : -1, log.rank] };
  };
  return { isMerged: true, match };
}

/** `label` is the name of a pipeline's job, which then starts each prefix. */
export function selectLogs(view: RunView, options: LogRequest, label?: string): LogSelection {
  if (view.damage) return everyLog(options);
  const { task, rank, group, attempt, fromAttempt = Infinity, follow } = options;
  const { roles, hasGroups } = view.submission;
  const units = task === undefined ? view.units : [requireTask(view, task)];
  const chosenRoles = chooseRoles(view, options);
  checkAttempt(view, units, attempt);
  const latest = (unit: Unit) => latestAttempt(view, unit, follow);
  const isShown = (unit: Unit) => !options.latest || unit.submissionNumber === view.submissionNumber;
  const firstAttemptOf = (unit: Unit) => (isShown(unit) ? (attempt ?? Math.min(fromAttempt, latest(unit))) : Infinity);
  const firstAttempts = new Map(units.map((unit) => [unit.task, firstAttemptOf(unit)]));
  const submissionsShown = new Set(units.filter(isShown).map(({ submissionNumber }) => submissionNumber));
  const rankCount = chosenRoles.reduce((sum, role) => sum + (rank === undefined ? role.count : 1), 0);
  const hasTasks = task === undefined && units[0]?.task !== WHOLE_RUN;
  // The sweep may gain tasks while it is followed.
  const firstShownOf = (number: number) => firstAttempts.get(number) ?? (follow && hasTasks ? 1 : Infinity);

  function match(path: string): SelectedLog | undefined {
    const ofWorker = parseWorkerFile(path);
    if (ofWorker) return ofWorker.name === 'log' ? matchWorkerLog(ofWorker) : undefined;
    const log = parseLogPath(path);
    if (!log || log.attempt < firstShownOf(log.task)) return undefined;
    if (attempt !== undefined && log.attempt !== attempt) return undefined;
    const role = roles.find((each) => each.log === (log.roleName ? `log.${log.roleName}` : 'log'));
    const isOfChosenRank =
      role !== undefined && chosenRoles.includes(role) && (rank === undefined || rank === log.rank);
    // The main log also holds the setup's output, so it is shown unless ranks were asked for.
    const isWantedMainLog = !log.roleName && rank === undefined && group === undefined;
    if (!isOfChosenRank && !isWantedMainLog) return undefined;
    const rolePosition = log.roleName && role ? roles.indexOf(role) : -1;
    return { prefix: prefixOf(log), sortKey: [log.task, log.attempt, rolePosition, log.rank] };
  }

  /** It holds the output of the prolog and the setup. For one task, that matters only if the worker failed it. */
  function matchWorkerLog({ submission, worker, attempt: number }: WorkerAttempt): SelectedLog | undefined {
    const sortKey = [-1, submission, worker, number];
    if (hasTasks) {
      const prefix = `[${label ? `${label} ` : ''}worker ${worker}] `;
      return submissionsShown.has(submission) ? { prefix, sortKey } : undefined;
    }
    const blamed = units[0]?.endedWith;
    return blamed?.submissionNumber === submission && blamed.task === worker ? { prefix: '', sortKey } : undefined;
  }

  const choosePacked: ChooseAttempt = (task, number) => {
    const isWanted = number >= firstShownOf(task) && number === (attempt ?? number);
    return isWanted ? prefixOf({ task, attempt: number, rank: 0 }) : undefined;
  };

  function prefixOf(log: LogFile): string {
    const words = label ? [label] : [];
    if (hasTasks) words.push(`task ${log.task}`);
    if (log.roleName && rankCount > 1) {
      if (hasGroups) words.push(`${log.roleName}.${log.rank}`);
      else words.push(hasTasks ? `rank ${log.rank}` : `${log.rank}`);
    }
    return words.length > 0 ? `[${words.join(' ')}] ` : '';
  }

  return {
    isMerged: hasTasks || rankCount > 1 || label !== undefined,
    match,
    ...(view.workers.length > 0 && { choosePacked }),
  };
}

interface LogFile {
  task: number;
  attempt: number;
  /** Absent for the main log. */
  roleName?: string;
  rank: number;
}

/** An attempt has the main `log`, and may have a `log.ROLE.RANK` for each rank. */
function parseLogPath(path: string): LogFile | undefined {
  const file = parseAttemptFile(path);
  const [isLog, roleName, rank = 0] = /^log(?:\.(.+)\.(\d+))?$/.exec(file?.name ?? '') ?? [];
  if (!file || !isLog) return undefined;
  return { task: file.task ?? WHOLE_RUN, attempt: file.attempt, roleName, rank: Number(rank) };
}

function chooseRoles({ evidence: { id }, submission }: RunView, { group, rank }: LogRequest) {
  const { roles: all, hasGroups } = submission;
  const roles =
    group === undefined
      ? all.filter(({ name }) => rank === undefined || name !== 'controller')
      : all.filter(({ name }) => hasGroups && name === group);
  if (roles.length === 0) {
    const hint = hasGroups ? `Its groups: ${all.map(({ name }) => name).join(', ')}.` : 'It has no groups.';
    throw new SortieError('usage', `${id} has no group ${group}.`, { hint });
  }
  const most = Math.max(...roles.map(({ count }) => count));
  if (rank === undefined || rank < most) return roles.filter(({ count }) => (rank ?? 0) < count);
  throw new SortieError('usage', `${id} has no rank ${rank}.`, { hint: `Its ranks are numbered 0 to ${most - 1}.` });
}

function checkAttempt({ evidence: { id } }: RunView, units: readonly Unit[], attempt: number | undefined): void {
  const last = units.reduce((most, unit) => Math.max(most, unit.attempt), 1);
  if (attempt === undefined || (attempt >= 1 && attempt <= last)) return;
  throw new SortieError('usage', `${id} has no attempt ${attempt}.`, {
    hint: `Its attempts are numbered 1 to ${last}.`,
  });
}

/** The attempt that is shown unless another is asked for. A follower of one that has not begun does not want the one before. */
export const latestAttempt = (view: RunView, unit: Unit, follow = false): number =>
  follow && !unit.done ? unit.attempt : lastStarted(view, unit);

function lastStarted({ evidence }: RunView, unit: Unit): number {
  if (unit.record?.start && unit.isPacked) return unit.attempt;
  const [packed] = unit.isPacked ? startedAttempts(evidence.packedTasks, unit.task) : [];
  return (
    packed?.number ??
    readAttempts(evidence.events.get(unit.task) ?? []).findLast(({ start }) => start)?.number ??
    unit.attempt
  );
}
