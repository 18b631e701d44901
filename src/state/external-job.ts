// The status of a job that was submitted without sortie. All that is known of it is Slurm's rows.

import { indicesOf, type JobRow } from '../slurm/job-rows.js';
import { explainPending } from '../slurm/pending.js';
import { CANCELLED_OUTSIDE } from './endings.js';
import { NO_LABELS } from './labels.js';
import { combineStates } from './run-state.js';
import { type ClusterInfo, countStates, fieldsFromParts, isoTime, withoutUndefined } from './status.js';
import type { RunStatus, TaskStatus } from './types.js';
import { unitState } from './unit-state.js';

/** `rows` belong to the id: a single row, those of an array, or the parts of a heterogeneous job. */
export function externalJobStatus(
  id: string,
  rows: readonly JobRow[],
  known: { stale: boolean; forgotten?: boolean },
  clusterInfo: ClusterInfo,
): RunStatus {
  const parts = rows.map((row) => stateOfRow(row, known.forgotten, clusterInfo));
  const [first] = parts as [ReturnType<typeof stateOfRow>];
  const { row } = first;
  const status: RunStatus = {
    id,
    name: row.name,
    cluster: clusterInfo.cluster,
    kind: 'foreign',
    ...NO_LABELS,
    slurmIds: [id],
    children: [],
    state: first.state,
    done: first.done,
    stale: known.stale && !first.done,
    reason: first.reason,
    exitCode: first.exitCode,
    attempt: first.attempt,
    nodes: parts.flatMap((part) => part.nodes),
    directory: row.workDir,
    submittedAt: isoTime(row.submit),
    startedAt: first.startedAt,
    endedAt: first.endedAt,
    ...withoutUndefined({
      estimatedStartAt: (first.state === 'pending' && isoTime(row.start)) || undefined,
      expiresAt: (first.state === 'running' && isoTime(row.end)) || undefined,
    }),
  };
  const isWholeArray = row.id.includes('_') && !id.includes('_');
  if (!isWholeArray) return status;

  const tasks = parts
    .flatMap((part) => indicesOf(part.row).map((index) => ({ ...part, index, name: `Task ${index}` })))
    .sort((a, b) => a.index - b.index);
  const whole = combineStates(tasks, false);
  const fromTasks = fieldsFromParts(whole, tasks, ({ name }) => name);
  return {
    ...status,
    ...whole,
    ...fromTasks,
    stale: known.stale && !whole.done,
    counts: countStates(tasks),
    reason: fromTasks.reason ?? (whole.state === 'pending' ? first.reason : null),
    tasks: tasks.map(({ index, state, exitCode, attempt, reason, startedAt, endedAt }): TaskStatus => {
      return {
        index,
        id: null,
        pruned: false,
        commit: null,
        params: {},
        state,
        exitCode,
        attempt,
        directory: row.workDir,
        reason,
        startedAt,
        endedAt,
      };
    }),
  };
}

function stateOfRow(row: JobRow, forgotten: boolean | undefined, { facts }: ClusterInfo) {
  const noRecords = { submissionNumber: 1, firstAttempt: 0, attempts: [], slurmMessages: '' };
  const unit = unitState({ ...noRecords, row, forgotten: forgotten ? 'unknown' : undefined });
  let { reason } = unit;
  if (unit.state === 'pending') reason = explainPending(row.reason, facts, row);
  // Nothing records who cancelled an external job, so it may well have been sortie.
  else if (unit.state === 'cancelled' && reason === CANCELLED_OUTSIDE.reason) reason = 'It was cancelled.';
  return {
    ...unit,
    row,
    reason,
    attempt: (row.restarts ?? 0) + 1,
    startedAt: isoTime(unit.startedAt),
    endedAt: isoTime(unit.endedAt),
  };
}
