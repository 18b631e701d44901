// Which of a run's log files a request means, and what prefix each gets.
import { SortieError } from '../../errors.js';
import type { LogOptions } from '../api.js';
import { taskOf } from '../cancel.js';
import { readAttempts } from '../state/attempts.js';
import { WHOLE_RUN } from '../state/evidence.js';
import type { RunView, Unit } from '../state/run-state.js';

const LOG_PATH = /^(?:tasks\/(\d+)\/)?attempt\.(\d+)\/(log(?:\.(.+)\.(\d+))?)$/;

export interface Selected {
  prefix: string;
  order: number[];
}

export interface Selection {
  /** Whether lines of several logs can meet, and so need prefixes. */
  isMerged: boolean;
  /** `path` is within the run's folder. */
  match(path: string): Selected | undefined;
}

export function selectLogs(view: RunView, options: LogOptions, label?: string): Selection {
  const { task, rank, group, attempt, follow } = options;
  const roles = view.round.roles;
  const units = task === undefined ? view.units : [taskOf(view, task)];
  const chosenRoles = chooseRoles(view, options);
  checkAttempt(view, units, attempt);
  // A follower of an attempt that has not begun does not want the one before.
  const firstAttempts = new Map(
    units.map((unit) => [unit.task, attempt ?? (follow && !unit.done ? unit.attempt : lastStarted(view, unit))]),
  );
  const ranks = chosenRoles.reduce((sum, role) => sum + (rank === undefined ? role.count : 1), 0);
  const hasTasks = task === undefined && units[0]?.task !== WHOLE_RUN;
  return {
    isMerged: hasTasks || ranks > 1 || label !== undefined,
    match(path) {
      const [, taskText, attemptText, name, roleName, rankText] = LOG_PATH.exec(path) ?? [];
      const [itsTask, itsAttempt, itsRank] = [
        Number(taskText ?? WHOLE_RUN),
        Number(attemptText),
        Number(rankText ?? 0),
      ];
      const first = firstAttempts.get(itsTask);
      if (!name || first === undefined || itsAttempt < first || (attempt !== undefined && itsAttempt !== attempt))
        return undefined;
      const role = roles.find(({ log }) => log === (roleName ? `log.${roleName}` : 'log'));
      const isWanted = (role ? chosenRoles.includes(role) : false) && (rank === undefined || rank === itsRank);
      if (!isWanted && (name !== 'log' || rank !== undefined || group !== undefined)) return undefined;
      const rankLabel = view.round.hasGroups ? `${roleName}.${itsRank}` : hasTasks ? `rank ${itsRank}` : `${itsRank}`;
      const words = [label, hasTasks && `task ${itsTask}`, roleName && ranks > 1 && rankLabel].filter(Boolean);
      const order = [itsTask, itsAttempt, roleName && role ? roles.indexOf(role) : -1, itsRank];
      return { prefix: words.length > 0 ? `[${words.join(' ')}] ` : '', order };
    },
  };
}

function chooseRoles({ evidence: { id }, round }: RunView, { group, rank }: LogOptions) {
  const workers = round.roles.filter(({ name }) => rank === undefined || name !== 'controller');
  const roles = group === undefined ? workers : round.roles.filter(({ name }) => round.hasGroups && name === group);
  if (roles.length === 0) {
    const hint = round.hasGroups
      ? `Its groups: ${round.roles.map(({ name }) => name).join(', ')}.`
      : 'It has no groups.';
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

function lastStarted({ evidence }: RunView, unit: Unit): number {
  return readAttempts(evidence.events.get(unit.task) ?? []).findLast(({ start }) => start)?.number ?? unit.attempt;
}
