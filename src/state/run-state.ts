// From a run's evidence to its state, which for a sweep or a pipeline follows from those of its tasks or jobs.
import { runFileNames } from '../protocol/store.js';
import { missingRecords, viewDamagedRun } from './damage.js';
import { latestSubmissionNumber, parseJsonFile, type RunEvidence, WHOLE_RUN } from './evidence.js';
import { type Journal, readJournal } from './journal.js';
import { isAnyWorkerFinishing } from './packed-tasks.js';
import type { RunState, RunStatus } from './types.js';
import { unitsOf } from './units.js';
import type { RunLookup, RunView, Unit } from './view.js';

/** A run's units as they were worked out before. Since then, only these tasks' events have changed. */
export interface EarlierUnits {
  units: Unit[];
  changedTasks: ReadonlySet<number>;
}

export function viewRun(evidence: RunEvidence, lookup: RunLookup, earlier?: EarlierUnits): RunView {
  const jobs = Object.entries(evidence.header?.jobs ?? {});
  const parts = jobs.flatMap(([name, id]): [string, RunView][] => {
    const part = lookup.stateOf(id);
    return part ? [[name, part]] : [];
  });
  const submissionNumber = latestSubmissionNumber(evidence);
  const submission = evidence.submissions.get(submissionNumber);
  const missing = missingRecords(evidence);
  if (!submission || missing.length > 0) {
    return viewDamagedRun(evidence, missing, lookup.listedRowsOf(evidence.id), parts);
  }
  const stored = { evidence, submissionNumber, submission };

  const summary = evidence.summarised ? parseJsonFile<RunStatus>(evidence, runFileNames.summary) : undefined;
  if (summary) {
    const { state } = summary;
    return {
      ...stored,
      summary,
      units: [],
      workers: [],
      parts: [],
      state,
      done: true,
      cancelled: state === 'cancelled',
    };
  }

  const journal = readJournal(evidence);
  const { units, workers } =
    evidence.header?.kind === 'pipeline'
      ? { units: [], workers: [] }
      : currentUnits(evidence, journal, lookup, earlier);
  const cancelled = journal.cancelOf(submissionNumber) !== undefined;
  const waitsFor = submission.needs.map(({ id }) => id).filter((id) => !lookup.stateOf(id)?.done);
  const view = { ...stored, units, workers, parts, cancelled, waitsFor };
  const [only] = units;
  if (only?.task === WHOLE_RUN) return { ...view, state: only.state, done: only.done };
  // A job whose folder is gone has not completed.
  const jobStates = jobs.map(
    ([, id]) => lookup.stateOf(id) ?? { state: 'unknown' as const, done: lookup.hasHeardOf(id) },
  );
  const whole = combineStates(units.length > 0 ? units : jobStates, cancelled);
  if (!whole.done || !isAnyWorkerFinishing(evidence, workers)) return { ...view, ...whole };
  return { ...view, state: cancelled ? 'cancelled' : 'running', done: false };
}

/** A follower of a large sweep works out only the tasks that have changed. The end is always worked out in full. */
function currentUnits(
  evidence: RunEvidence,
  journal: Journal,
  lookup: RunLookup,
  earlier?: EarlierUnits,
): Pick<RunView, 'units' | 'workers'> {
  const workOut = (only?: ReadonlySet<number>) => {
    const fresh = unitsOf(evidence, journal, lookup, only);
    if (journal.pruned.size > 0) for (const unit of fresh.units) markIfPruned(unit, journal);
    return fresh;
  };
  if (!earlier || earlier.units.length < 2 || !evidence.live) return workOut();
  const tasks = new Set(earlier.changedTasks);
  // How long these have waited counts too.
  for (const unit of earlier.units) if (unit.awaitsSlurm) tasks.add(unit.task);
  const { units: some, workers } = workOut(tasks);
  const changed = new Map(some.map((unit) => [unit.task, unit]));
  const units = earlier.units.map((unit) => changed.get(unit.task) ?? unit);
  // With time alone, the last worker can come to count as ended.
  const haveWorkersEnded = workers.length > 0 && workers.every(({ done }) => done);
  return haveWorkersEnded || units.every(({ done }) => done) ? workOut() : { units, workers };
}

/** A task that completed before the cancel reached it counts as any other. */
function markIfPruned(unit: Unit, { pruned }: Journal): void {
  if (unit.state === 'completed' || !pruned.has(`${unit.submissionNumber} ${unit.task}`)) return;
  unit.pruned = true;
  if (unit.done)
    unit.reason = unit.state === 'cancelled' ? 'It was pruned.' : `${unit.reason ?? ''} It was then pruned.`.trim();
}

/** The run, and then a pipeline's jobs. */
export const withParts = (view: RunView): RunView[] => [view, ...view.parts.map(([, part]) => part)];

/** The state of a sweep or a pipeline, from those of its tasks or jobs. */
export function combineStates(
  parts: readonly { state: RunState; done: boolean; pruned?: boolean }[],
  cancelled: boolean,
): { state: RunState; done: boolean } {
  const allAre = (state: RunState) => parts.every((part) => part.state === state);
  const done = parts.every((part) => part.done);
  if (done && parts.every(({ state, pruned }) => state === 'completed' || pruned)) return { done, state: 'completed' };
  if (cancelled) return { done, state: 'cancelled' };
  if (done) return { done, state: allAre('cancelled') ? 'cancelled' : 'failed' };
  return { done, state: allAre('pending') ? 'pending' : 'running' };
}
