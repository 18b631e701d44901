// After `retry --sync` or `extend --sync`, the tasks of one sweep have run different code.
import type { Submission } from '../plan/records.js';
import { readAttempts } from './attempts.js';
import { startedAttempts } from './ledger.js';
import type { TaskStatus } from './types.js';
import type { RunView, Unit } from './view.js';

/** The submission whose code made the unit's files. Until a retry has started, that is an earlier one. */
export function submissionThatRan({ evidence }: RunView, unit: Unit): number {
  if (unit.submissionNumber === 1 || unit.record?.start) return unit.submissionNumber;
  const [packed] = startedAttempts(evidence.packedTasks, unit.task);
  const own = readAttempts(evidence.events.get(unit.task) ?? []).findLast(({ start }) => start)?.start;
  return Math.max(packed?.submissionNumber ?? 0, own?.submissionNumber ?? 0) || unit.submissionNumber;
}

/** The one whose code the unit ran. While it has not ended, the one whose code it is to run. */
export const submissionOfCode = (view: RunView, unit: Unit): number =>
  unit.done ? submissionThatRan(view, unit) : unit.submissionNumber;

export const gitOf = (view: RunView, unit: Unit): Submission['git'] =>
  view.evidence.submissions.get(submissionOfCode(view, unit))?.git;

export const commitFields = (git: Submission['git']): Pick<TaskStatus, 'commit' | 'dirty'> =>
  git?.commit && git.dirty ? { commit: git.commit, dirty: true } : { commit: git?.commit ?? null };
