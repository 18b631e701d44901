// From a run's evidence to its units: which Slurm job each one is, and what is known about it.
import type { Dependency, Submission } from '../plan/records.js';
import { runFileNames } from '../protocol/store.js';
import { expandRanges, type JobRow } from '../slurm/job-rows.js';
import { readAttempts } from './attempts.js';
import { canBeUnmet, isMetBy, isPerTask, type SuspectDependency, unmetEnding } from './dependencies.js';
import { CANCELLED_EXIT_CODE, type Ending, type Verdict } from './endings.js';
import { latestSubmissionNumber, NO_JOB, parseJsonFile, type Queued, type RunEvidence, WHOLE_RUN } from './evidence.js';
import { type Journal, readJournal } from './journal.js';
import type { RunState, RunStatus } from './types.js';
import { type UnitEvidence, type UnitState, unitState } from './unit-state.js';

/** What Slurm has said about one job id. */
export interface SlurmAnswer {
  row?: JobRow;
  /** Neither the controller nor accounting knows the job. */
  forgotten?: boolean;
  /** It should have been in the listing, and was not. */
  missing?: boolean;
  /** Slurm could not be asked, or its listing is not to be trusted. */
  stale?: boolean;
}

/** What a run's state depends on besides its own files. */
export interface RunLookup {
  slurmAnswerFor(slurmId: string, queuedAtSerial: number): SlurmAnswer;
  stateOf(runId: string): RunView | undefined;
}

export interface Unit extends UnitState {
  /** WHOLE_RUN, or the task's number. */
  task: number;
  submissionNumber: number;
  slurmId?: string;
  queued?: Queued;
  slurm: SlurmAnswer;
  verdict?: Verdict;
}

/** A run's evidence, with the states that follow from it. */
export interface RunView {
  evidence: RunEvidence;
  /** The latest submission, and its number. */
  submission: Submission & { time: number };
  submissionNumber: number;
  units: Unit[];
  /** The runs that it needs and that have not ended. */
  waitsFor?: string[];
  /** In place of the units, where they were not read. */
  summary?: RunStatus;
  /** A pipeline's jobs, by name. */
  parts: [string, RunView][];
  state: RunState;
  done: boolean;
  cancelled: boolean;
}

export function viewRun(evidence: RunEvidence, lookup: RunLookup): RunView | undefined {
  const submissionNumber = latestSubmissionNumber(evidence);
  const submission = evidence.submissions.get(submissionNumber);
  if (!evidence.header || !submission) return undefined;
  const stored = { evidence, submissionNumber, submission };

  const summary = evidence.summarised ? parseJsonFile<RunStatus>(evidence, runFileNames.summary) : undefined;
  if (summary) {
    const { state } = summary;
    return { ...stored, summary, units: [], parts: [], state, done: true, cancelled: state === 'cancelled' };
  }

  const journal = readJournal(evidence);
  const parts = Object.entries(evidence.header.jobs ?? {}).flatMap(([name, id]): [string, RunView][] => {
    const part = lookup.stateOf(id);
    return part ? [[name, part]] : [];
  });
  const units = evidence.header.kind === 'pipeline' ? [] : unitsOf(evidence, journal, lookup);
  const cancelled = journal.cancelOf(submissionNumber) !== undefined;
  const waitsFor = submission.needs.map(({ id }) => id).filter((id) => !lookup.stateOf(id)?.done);
  const view = { ...stored, units, parts, cancelled, waitsFor };
  const [only] = units;
  if (only?.task === WHOLE_RUN) return { ...view, state: only.state, done: only.done };
  return { ...view, ...combineStates([...units, ...parts.map(([, part]) => part)], cancelled) };
}

/** The run, and then a pipeline's jobs. */
export const withParts = (view: RunView): RunView[] => [view, ...view.parts.map(([, part]) => part)];

/** The state of a sweep or a pipeline, from those of its tasks or jobs. */
export function combineStates(
  parts: readonly { state: RunState; done: boolean }[],
  cancelled: boolean,
): { state: RunState; done: boolean } {
  const allAre = (state: RunState) => parts.every((part) => part.state === state);
  const done = parts.every((part) => part.done);
  if (done && allAre('completed')) return { done, state: 'completed' };
  if (cancelled) return { done, state: 'cancelled' };
  if (done) return { done, state: allAre('cancelled') ? 'cancelled' : 'failed' };
  return { done, state: allAre('pending') ? 'pending' : 'running' };
}

/** Each task belongs to the latest submission that names it. */
function unitsOf(evidence: RunEvidence, journal: Journal, lookup: RunLookup): Unit[] {
  const units = new Map<number, Unit>();
  const allocationId = evidence.header?.allocation;
  const allocation = allocationId ? stateOfAllocation(allocationId, lookup.stateOf(allocationId)) : undefined;
  const latestFirst = [...evidence.submissions].sort(([a], [b]) => b - a);
  for (const [submissionNumber, submission] of latestFirst) {
    const { needs, firstAttempt } = submission;
    const verdict =
      journal.verdicts.get(submissionNumber) ?? (evidence.live ? verdictOnNeeds(evidence, needs, lookup) : undefined);
    // A run inside an allocation has no chunk, since sbatch is not called for it.
    const chunks = submission.chunks.length > 0 ? submission.chunks : [{ offset: 0, indices: '' }];
    for (const [chunk, { offset, indices }] of chunks.entries()) {
      const queued = evidence.queued.get(`${submissionNumber}.${chunk}`);
      const jobId = queued?.jobId === NO_JOB ? undefined : queued?.jobId;
      for (const index of indices ? expandRanges(indices) : [WHOLE_RUN]) {
        const task = offset + index;
        if (units.has(task)) continue;
        const slurmId = jobId && (indices ? `${jobId}_${index}` : jobId);
        const current = slurmId && evidence.live ? lookup.slurmAnswerFor(slurmId, queued?.serial ?? 0) : {};
        const slurm = current.row || !slurmId ? current : (keptAnswer(journal, slurmId) ?? current);
        const output = runFileNames.slurmOutput(submissionNumber, chunk, allocation ? 'step' : `${slurmId}`);
        // This runs for every task of a sweep, where spreading objects would take most of the time.
        const state = unitState({
          row: slurm.row,
          forgotten: slurm.forgotten,
          submissionNumber,
          firstAttempt,
          verdict,
          allocation,
          attempts: readAttempts(evidence.events.get(task) ?? []),
          slurmMessages: evidence.files.get(output)?.join('\n') ?? '',
          cancel: journal.cancelOf(submissionNumber, task) ?? journal.cancelOf(submissionNumber),
          explainUnmet: (named) => explainUnmet({ evidence, needs, task, named }, lookup),
        });
        units.set(task, Object.assign(state, { task, submissionNumber, slurmId, queued, slurm, verdict }));
      }
    }
  }
  return [...units.values()].sort((a, b) => a.task - b.task);
}

/** What an earlier client heard from Slurm and put in the journal. */
function keptAnswer({ rows, forgotten }: Journal, slurmId: string): SlurmAnswer | undefined {
  const answer = { row: rows.get(slurmId), forgotten: forgotten.has(slurmId) };
  return answer.row || answer.forgotten ? answer : undefined;
}

/** The allocation as a run inside it sees it. */
function stateOfAllocation(id: string, allocation: RunView | undefined): UnitEvidence['allocation'] {
  if (allocation && !allocation.done) return {};
  const [unit] = allocation?.units ?? [];
  const why = allocation?.cancelled ? 'It was released.' : unit?.reason;
  const ended = { reason: `Its allocation ${id} ended.${why ? ` ${why}` : ''}`, time: unit?.endedAt };
  if (unit?.state === 'timeout' || unit?.state === 'node_failed' || unit?.state === 'preempted') {
    return { ending: { ...ended, state: unit.state, exitCode: unit.exitCode ?? 1 } };
  }
  return { ending: { ...ended, state: 'cancelled', exitCode: CANCELLED_EXIT_CODE } };
}

/** Slurm also cancels a job whose dependency cannot be met. This says which dependency it is, and says it at once. */
function verdictOnNeeds(evidence: RunEvidence, needs: readonly Dependency[], lookup: RunLookup): Verdict | undefined {
  for (const dependency of needs) {
    const needed = lookup.stateOf(dependency.id);
    if (!needed?.done || isPerTask(dependency.on) || needed.state === 'unknown') continue;
    if (isMetBy(dependency.on, needed.state)) continue;
    return { ...unmetEnding([examine(evidence, dependency, WHOLE_RUN, lookup)]), time: needed.evidence.now };
  }
  return undefined;
}

/** For a unit that Slurm, or the job itself, ended for a dependency. `named` is the run that the job blamed. */
function explainUnmet(
  {
    evidence,
    needs,
    task,
    named,
  }: { evidence: RunEvidence; needs: readonly Dependency[]; task: number; named?: string },
  lookup: RunLookup,
): Ending {
  const suspects = needs.filter(({ id, on }) => canBeUnmet(on) && id === (named ?? id));
  return unmetEnding(suspects.map((dependency) => examine(evidence, dependency, task, lookup)));
}

function examine({ header }: RunEvidence, dependency: Dependency, task: number, lookup: RunLookup): SuspectDependency {
  const needed = lookup.stateOf(dependency.id);
  const neededHeader = needed?.evidence.header;
  const isSibling = header?.pipeline !== undefined && header.pipeline === neededHeader?.pipeline;
  const neededTask = isPerTask(dependency.on) ? task : undefined;
  const outcome = neededTask === undefined ? needed : needed?.units.find((unit) => unit.task === neededTask);
  // The needed run may have been retried since, and then its state says nothing about this cancel.
  const isUnmet = outcome?.done && !isMetBy(dependency.on, outcome.state);
  return {
    dependency,
    name: isSibling ? neededHeader.name : undefined,
    task: neededTask,
    endedAs: isUnmet ? outcome.state : undefined,
  };
}
