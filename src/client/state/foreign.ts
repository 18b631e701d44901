// Jobs that were submitted without sortie. All that is known of them is Slurm's rows.
import { indicesOf, type JobRow } from '../../slurm/job-rows.js';
import { explainPending } from '../../slurm/pending.js';
import type { RunStatus, TaskStatus } from '../types.js';
import { combine } from './run-state.js';
import { countStates, defined, isoTime, ofParts, type Place } from './status.js';
import { unitState } from './unit-state.js';

/** `rows` are those of the id: one, an array's, or the parts of a heterogeneous job. */
export function foreignStatus(
  id: string,
  rows: readonly JobRow[],
  known: { stale: boolean; forgotten?: boolean },
  place: Place,
): RunStatus & { tasks?: TaskStatus[] } {
  const parts = rows.map((row) => partOf(row, known.forgotten, place));
  const [first] = parts as [ReturnType<typeof partOf>];
  const { row } = first;
  const status: RunStatus = {
    ...{ id, name: row.name, cluster: place.cluster, kind: 'foreign', experiment: null, slurmIds: [id] },
    ...{ state: first.state, done: first.done, stale: known.stale && !first.done, reason: first.reason },
    ...{ exitCode: first.exitCode, attempt: first.attempt, nodes: parts.flatMap((part) => part.nodes) },
    ...{ directory: row.workDir, submittedAt: isoTime(row.submit), startedAt: first.startedAt, endedAt: first.endedAt },
    ...defined({
      estimatedStartAt: (first.state === 'pending' && isoTime(row.start)) || undefined,
      expiresAt: (first.state === 'running' && isoTime(row.end)) || undefined,
    }),
  };
  if (id.includes('_') || !row.id.includes('_')) return status;
  const tasks = parts
    .flatMap((part) => indicesOf(part.row).map((index) => ({ ...part, index, name: `Task ${index}` })))
    .sort((a, b) => a.index - b.index);
  const whole = combine(tasks, false);
  const more = ofParts(whole, tasks);
  return {
    ...{ ...status, ...whole, ...more, stale: known.stale && !whole.done, counts: countStates(tasks) },
    reason: more.reason ?? (whole.state === 'pending' ? first.reason : null),
    tasks: tasks.map(({ index, state, exitCode, attempt, reason, startedAt, endedAt }) => {
      return { index, params: {}, state, exitCode, attempt, directory: row.workDir, reason, startedAt, endedAt };
    }),
  };
}

function partOf(row: JobRow, forgotten: boolean | undefined, { facts }: Place) {
  const unit = unitState({ round: 1, firstAttempt: 0, attempts: [], news: '', row, forgotten });
  const cancelled =
    unit.state === 'cancelled' && !row.reason.startsWith('Dependency') ? 'It was cancelled.' : undefined;
  const reason = unit.state === 'pending' ? explainPending(row.reason, facts, row) : (cancelled ?? unit.reason);
  const times = { startedAt: isoTime(unit.startedAt), endedAt: isoTime(unit.endedAt) };
  return { ...unit, ...times, row, reason, attempt: (row.restarts ?? 0) + 1 };
}
