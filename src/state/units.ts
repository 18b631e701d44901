// From a run's evidence to its units: which Slurm job each one is, and what is known about it.
import { runFileNames } from '../protocol/store.js';
import type { JobRow } from '../slurm/job-rows.js';
import { readAttempts } from './attempts.js';
import { type ChunkJob, chunkJobsOf } from './chunks.js';
import { CANCELLED, CANCELLED_EXIT_CODE, endingOfRow, NEVER_QUEUED, type Verdict } from './endings.js';
import { type RunEvidence, WHOLE_RUN, workerEventsOf } from './evidence.js';
import type { Journal } from './journal.js';
import { addPackedTasks } from './packed-tasks.js';
import type { SlurmAnswer } from './slurm-answers.js';
import { type UnitEvidence, unitState } from './unit-state.js';
import { explainUnmet, verdictOnNeeds } from './unmet-needs.js';
import type { RunLookup, RunView, Unit } from './view.js';

/** A submitter gives up after a minute and one last sbatch call. */
export const SUBMITTER_SECONDS = 120;

/** Each task belongs to the latest submission that names it. With `only`, the other tasks are left out. */
export function unitsOf(
  evidence: RunEvidence,
  journal: Journal,
  lookup: RunLookup,
  only?: ReadonlySet<number>,
): Pick<RunView, 'units' | 'workers'> {
  const units = new Map<number, Unit>();
  const allWorkers: Unit[] = [];
  const isWanted = (task: number) => !units.has(task) && only?.has(task) !== false;
  for (const chunk of chunkJobsOf(evidence).reverse()) {
    const { submissionNumber, offset, indices } = chunk;
    const unitAt = chunkReader(evidence, journal, lookup, chunk);
    const packing = evidence.submissions.get(submissionNumber)?.packing;
    if (!packing) {
      for (const index of indices) if (isWanted(offset + index)) units.set(offset + index, unitAt(index));
      continue;
    }
    const workers = indices.map(unitAt);
    allWorkers.push(...workers);
    const submission = { evidence, journal, lookup, submissionNumber, packing, workers };
    addPackedTasks(submission, isWanted, (unit) => units.set(unit.task, unit));
  }
  return { units: [...units.values()].sort((a, b) => a.task - b.task), workers: allWorkers };
}

/** Gives the unit at an index of the chunk: a run, a task or a worker. */
function chunkReader(
  evidence: RunEvidence,
  journal: Journal,
  lookup: RunLookup,
  chunk: ChunkJob,
): (index: number) => Unit {
  const allocationId = evidence.header?.allocation;
  const now = lookup.clockOf(evidence.id);
  const { submissionNumber, queued, jobId } = chunk;
  const { needs, firstAttempt, time, packing } = evidence.submissions.get(submissionNumber) as RunView['submission'];
  const keptEnding = journal.endings.get(submissionNumber);
  const allocation = allocationId ? stateOfAllocation(allocationId, keptEnding, lookup) : undefined;
  const keptVerdict = journal.verdicts.get(submissionNumber);
  const unmetVerdict = evidence.live ? verdictOnNeeds(evidence, needs, jobId !== undefined, lookup) : undefined;
  const isAbandoned = !evidence.live && now - time > SUBMITTER_SECONDS;
  const neverQueued = jobId || allocation ? undefined : endingWithoutJob(chunk, journal, isAbandoned);
  const stepName = (index: number) => (packing ? `step_${index}` : 'step');
  return (index) => {
    const task = chunk.offset + index;
    const slurmId = jobId && (index === WHOLE_RUN ? jobId : `${jobId}_${index}`);
    const attempts = readAttempts(
      packing ? workerEventsOf(evidence, submissionNumber, index) : (evidence.events.get(task) ?? []),
    );
    const slurm = slurmId ? answerFor({ evidence, journal, chunk, slurmId, attempts }, lookup) : {};
    const verdict = keptVerdict ?? (wasCancelledBySomeone(slurm.row) ? undefined : unmetVerdict);
    const output = runFileNames.slurmOutput(
      submissionNumber,
      chunk.number,
      allocation ? stepName(index) : `${slurmId}`,
    );
    // What Slurm says of a feeder is not about its task.
    const feeding = evidence.files.get(runFileNames.feeding(submissionNumber, `${slurmId}`));
    const wholeCancel = journal.cancelOf(submissionNumber);
    const isSpared = wholeCancel && !packing && journal.spared.has(`${submissionNumber} ${task}`);
    const ownCancel = packing ? undefined : journal.cancelOf(submissionNumber, task);
    const cancel = ownCancel ?? (isSpared ? undefined : wholeCancel);
    // This runs for every task of a sweep, where spreading objects would take most of the time.
    const state = unitState({
      row: feeding ? undefined : slurm.row,
      forgotten: feeding ? 'unknown' : slurm.forgotten,
      now,
      submissionNumber,
      firstAttempt,
      verdict: verdict ?? (cancel?.stage === 'done' ? undefined : neverQueued),
      allocation,
      attempts,
      slurmMessages: (evidence.files.get(output) ?? []).filter((line) => !feeding || !line.includes('***')).join('\n'),
      cancel,
      explainUnmet: needs.length > 0 ? (named) => explainUnmet({ evidence, needs, task, named }, lookup) : undefined,
    });
    const isFeeder = feeding !== undefined && feeding.at(-1) !== 'left ;';
    const ownFields = { task, submissionNumber, chunk: chunk.key, slurmId, isFeeder, queued, slurm, verdict };
    return Object.assign(state, ownFields, { allocationEnding: allocation?.ending });
  };
}

interface JobEvidence {
  evidence: RunEvidence;
  journal: Journal;
  chunk: ChunkJob;
  slurmId: string;
  attempts: UnitEvidence['attempts'];
}

/** What Slurm says of a job now, or else what an earlier client heard and put in the journal. */
function answerFor({ evidence, journal, chunk, slurmId, attempts }: JobEvidence, lookup: RunLookup): SlurmAnswer {
  const kept = journal.keptAnswer(chunk, slurmId);
  if (chunk.hasLaterJob) return kept ?? { forgotten: 'reused' };
  const job = { run: evidence.id, chunk: chunk.key, slurmId };
  const current = lookup.slurmAnswerFor(job, chunk.queued?.serial ?? 0, chunk.hadEarlierJob);
  if (evidence.live) return current.row ? current : (kept ?? current);
  // Someone may have requeued a run that had ended.
  const restarts = kept?.row?.restarts ?? attempts.at(-1)?.start?.restarts ?? Infinity;
  const isRequeued = current.row && !endingOfRow(current.row) && (current.row.restarts ?? 0) > restarts;
  return isRequeued ? current : (kept ?? {});
}

/** Not by Slurm itself, which cancels a job whose dependency cannot be met. */
const wasCancelledBySomeone = (row: JobRow | undefined): boolean =>
  row?.state === 'CANCELLED' &&
  (row.reason ? row.reason !== 'DependencyNeverSatisfied' : row.cancelledBy !== undefined);

/** For a chunk that has no job. Undefined while it may yet get one. */
function endingWithoutJob(chunk: ChunkJob, journal: Journal, isAbandoned: boolean): Verdict | undefined {
  if (journal.lost.has(chunk.key)) return NEVER_QUEUED.damaged;
  const closedAt = journal.closedAt.get(chunk.submissionNumber);
  const cancelled = chunk.queued && closedAt !== undefined ? { ...CANCELLED, time: closedAt } : undefined;
  return journal.endings.get(chunk.submissionNumber) ?? cancelled ?? (isAbandoned ? NEVER_QUEUED.damaged : undefined);
}

/** The allocation as a run inside it sees it. `kept` is its ending from the run's journal. */
function stateOfAllocation(id: string, kept: Verdict | undefined, lookup: RunLookup): UnitEvidence['allocation'] {
  if (kept) return { ending: kept };
  const allocation = lookup.stateOf(id);
  if (allocation ? !allocation.done : !lookup.hasHeardOf(id)) return {};
  const [unit] = allocation?.units ?? [];
  const why = allocation?.cancelled ? 'It was released.' : unit?.reason;
  const ended = { reason: `Its allocation ${id} ended.${why ? ` ${why}` : ''}`, time: unit?.endedAt };
  if (unit?.state === 'timeout' || unit?.state === 'node_failed' || unit?.state === 'preempted') {
    return { ending: { ...ended, state: unit.state, exitCode: unit.exitCode ?? 1 } };
  }
  return { ending: { ...ended, state: 'cancelled', exitCode: CANCELLED_EXIT_CODE } };
}
