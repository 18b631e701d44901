// From a run's evidence to its state, which for a sweep or a pipeline follows from those of its tasks or jobs.
import { runFileNames } from '../protocol/store.js';
import { missingRecords, viewDamagedRun } from './damage.js';
import { latestSubmissionNumber, parseJsonFile, type RunEvidence, WHOLE_RUN } from './evidence.js';
import { type Journal, readJournal } from './journal.js';
import type { RunState, RunStatus } from './types.js';
import { unitsOf } from './units.js';
import type { RunLookup, RunView, Unit } from './view.js';

export function viewRun(evidence: RunEvidence, lookup: RunLookup): RunView {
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
    return { ...stored, summary, units: [], parts: [], state, done: true, cancelled: state === 'cancelled' };
  }

  const journal = readJournal(evidence);
  const units = evidence.header?.kind === 'pipeline' ? [] : unitsOf(evidence, journal, lookup);
  if (journal.pruned.size > 0) for (const unit of units) markIfPruned(unit, journal);
  const cancelled = journal.cancelOf(submissionNumber) !== undefined;
  const waitsFor = submission.needs.map(({ id }) => id).filter((id) => !lookup.stateOf(id)?.done);
  const view = { ...stored, units, parts, cancelled, waitsFor };
  const [only] = units;
  if (only?.task === WHOLE_RUN) return { ...view, state: only.state, done: only.done };
  // A job whose folder is gone has not completed.
  const jobStates = jobs.map(
    ([, id]) => lookup.stateOf(id) ?? { state: 'unknown' as const, done: lookup.hasHeardOf(id) },
  );
  return { ...view, ...combineStates([...units, ...jobStates], cancelled) };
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
