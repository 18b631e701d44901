// Queueing the chunks that a run's own jobs could not, or deciding that they will never be queued.
import { encodeJournalEntry } from '../protocol/events.js';
import { operations } from '../protocol/operations.js';
import { CANCELLED_OUTSIDE, endingOfRow, NEVER_QUEUED, refusedEnding, type Verdict } from '../state/endings.js';
import { WHOLE_RUN } from '../state/evidence.js';
import type { Knowledge } from '../state/knowledge.js';
import { SUBMITTER_SECONDS } from '../state/units.js';
import { type RunView, slurmUnitsOf, type Unit } from '../state/view.js';
import type { Agent } from '../transport/agent.js';

interface FeedServices {
  agent: Agent;
  knowledge: Knowledge;
}

/** For a live run with chunks that are not queued. Returns whether it changed the run. */
export async function feedRun(services: FeedServices, view: RunView, isFirstTry: () => boolean): Promise<boolean> {
  const { agent, knowledge } = services;
  const { evidence, submission, submissionNumber } = view;
  const inSlurm = slurmUnitsOf(view).filter((unit) => unit.slurmId && unit.submissionNumber === submissionNumber);
  const unfinished = inSlurm.filter(({ done }) => !done);
  const close = async (ending: Verdict) => {
    const json = JSON.stringify({ ...ending, time: knowledge.clockOf(evidence.id) });
    const lines = encodeJournalEntry({ type: 'ending', submission: submissionNumber, json });
    await agent.call(operations.closeChunks, { run: evidence.id, submission: submissionNumber, lines });
    return true;
  };

  if (wasStoppedOutside(inSlurm)) return unfinished.length === 0 && isFirstTry() && close(NEVER_QUEUED.stopped);
  // A sweep's tasks queue its later chunks as they end, unless the site keeps its nodes from submitting.
  if (unfinished.some(({ state, awaitsSlurm }) => state === 'pending' || awaitsSlurm)) return false;
  // These may have been cancelled, and their nodes not have heard of it yet. Their places in the queue are free already.
  if (unfinished.some(({ slurm }) => slurm.row?.state === 'COMPLETING')) return false;
  // It may only be waiting for the room that an earlier submission takes.
  const isBehindOthers = view.units.some((unit) => unit.submissionNumber < submissionNumber && !unit.done);
  const hasNoJob = evidence.queued.size === 0 || view.units[0]?.task === WHOLE_RUN;
  const hasNeeds = submission.needs.length > 0;
  const maySubmitterLive = knowledge.clockOf(evidence.id) - submission.time <= SUBMITTER_SECONDS;
  if (inSlurm.length === 0 && !hasNeeds && maySubmitterLive) return false;
  if (!isFirstTry()) return false;

  const request = { run: evidence.id, inDoubt: hasNoJob && !hasNeeds };
  const { outcome, body } = await agent.call(operations.feed, request);
  // While tasks still run, a refusal may be a site's own way to limit the queue.
  if (unfinished.length > 0 || isBehindOthers) return outcome === 'fed';
  if (outcome === 'refused') return close(refusedEnding(body));
  if (outcome === 'damaged') return close(NEVER_QUEUED.damaged);
  return outcome === 'fed';
}

/**
 * Whether someone has cancelled all that the sweep had in Slurm, as an administrator does to stop it. Then the last of
 * its jobs to end is a cancelled one. After the cancel of a single task, others end later.
 */
function wasStoppedOutside(units: readonly Unit[]): boolean {
  if (units.some(({ isFeeder, slurm }) => isFeeder && (slurm.forgotten || slurm.row?.state === 'CANCELLED'))) {
    return true;
  }
  // A task that was cancelled while it waited leaves no record, and Slurm forgets it.
  if (units.at(-1)?.done && units.at(-1)?.state === 'unknown') return true;
  const ended = units.filter(({ done }) => done);
  // Slurm's times come first, since they are all from one clock.
  const endOf = ({ slurm: { row }, endedAt }: Unit) => (row && endingOfRow(row) ? row.end : endedAt) ?? 0;
  const lastEnd = ended.reduce((last, unit) => Math.max(last, endOf(unit)), 0);
  const last = ended.filter((unit) => endOf(unit) === lastEnd);
  const cancelled = last.filter(({ reason }) => reason === CANCELLED_OUTSIDE.reason);
  // Times are whole seconds, so the others may end in the same second as a single cancelled task.
  return cancelled.length > (last.length > 1 ? 1 : 0);
}
