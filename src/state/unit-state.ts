// The state function: from evidence about one job or task to its state. It is pure, and it calls something done
// only on the job's own record or on Slurm's word, never because evidence is missing.
import { type JobRow, nodesOf } from '../slurm/job-rows.js';
import type { Attempt, Exit } from './attempts.js';
import * as ends from './endings.js';
import type { Cancel } from './journal.js';
import type { SlurmAnswer } from './slurm-answers.js';
import type { RunState } from './types.js';

export interface UnitEvidence {
  submissionNumber: number;
  /** 0 for an external job, which keeps no records. */
  firstAttempt: number;
  attempts: Attempt[];
  /** What Slurm wrote to the job's output. */
  slurmMessages: string;
  row?: JobRow;
  /** The controller said that it does not know the job, and accounting has nothing either. */
  forgotten?: SlurmAnswer['forgotten'];
  /** The login node's time. */
  now?: number;
  cancel?: Cancel;
  /** An end that was decided outside the job, as when a dependency cannot be met any more. */
  verdict?: ends.Verdict;
  /** Only for a run inside an allocation, which has no row of its own. */
  allocation?: { ending?: ends.Verdict };
  /** Only for a unit with dependencies. Says which was not met. `named` is the run that the job itself blamed. */
  explainUnmet?(named: string | undefined): ends.Ending;
}

export interface UnitState extends ends.Ending {
  done: boolean;
  attempt: number;
  nodes: string[];
  startedAt?: number;
  endedAt?: number;
  /** The attempt that the state is about, once the job has recorded it. */
  record?: Attempt;
  /** The job is ending, and only Slurm can say how: it is worth asking now. */
  awaitsSlurm?: boolean;
  /** The end is known from Slurm's row, which must be kept. */
  fromRow?: boolean;
}

const WAITING = /^(PENDING|REQUEUED|REQUEUE_FED|REQUEUE_HOLD|SPECIAL_EXIT|RESV_DEL_HOLD|CONFIGURING|EXPEDITING)$/;
const ACTIVE = /^(RUNNING|COMPLETING|STAGE_OUT|RESIZING|SIGNALING)$/;
const RETRY_CAUSES: Record<string, string> = {
  timeout: 'reached its time limit',
  preempted: 'was preempted',
  node_failed: 'lost a node',
  out_of_memory: 'ran out of memory',
  failed: 'failed',
};
/** How long a shared file system may hide what a job has written. */
const RECORD_PATIENCE_SECONDS = 90;

export function unitState(evidence: UnitEvidence): UnitState {
  const { attempts, submissionNumber, cancel, verdict, allocation, forgotten } = evidence;
  const record = attempts.findLast(({ start, exit }) => (start ?? exit)?.submissionNumber === submissionNumber);
  const { start, exit } = record ?? {};
  const lastStarted = attempts.findLast((attempt) => attempt.start)?.number ?? 0;
  const attempt = record?.number ?? Math.max(evidence.firstAttempt, lastStarted + 1);
  // A row from before the job's latest restart says nothing about it.
  const row = (evidence.row?.restarts ?? Infinity) < (start?.restarts ?? 0) ? undefined : evidence.row;
  const rowEnding = row && endingOfOwnRow(row);
  const inMessages = ends.endingOfMessages(evidence.slurmMessages + (record?.slurmMessages ?? ''));
  const saidEnding = inMessages === 'requeued' ? undefined : inMessages;
  const messageEnding = record?.wasPreempted ? ends.PREEMPTED : saidEnding;
  const hasRestarted = start !== undefined && (row?.restarts ?? 0) > start.restarts;
  const nodes = start?.nodes ?? (row ? nodesOf(row) : []);

  if (verdict && !start) return ended(verdict, verdict.time);
  if (record && (exit?.cause === 'preempted' || exit?.cause === 'node_failed')) {
    return ended(ends.endingOfExit(record, exit), exit.time);
  }
  if (hasRestarted || exit?.requeued || (inMessages === 'requeued' && exit)) return afterRequeue();
  if (record && exit) return afterExit(ends.endingOfExit(record, exit), exit);
  return withoutExit();

  /** Accounting keeps no reason, but does name whoever cancelled a job. */
  function endingOfOwnRow(own: JobRow): ends.Ending | undefined {
    const isSlurmsCancel = own.state === 'CANCELLED' && own.reason === '' && own.cancelledBy === undefined;
    if (!isSlurmsCancel || evidence.firstAttempt === 0) return ends.endingOfRow(own);
    return !start && evidence.explainUnmet ? ends.UNMET_DEPENDENCY : ends.CANCELLED_BY_SLURM;
  }

  /** The recorded attempt is over, and another was to follow. */
  function afterRequeue(): UnitState {
    const next = { attempt: attempt + 1, nodes: [], startedAt: undefined };
    if (rowEnding)
      return hasRestarted ? { ...endedUnrecorded(rowEnding), attempt: attempt + 1 } : endedByRow(rowEnding);
    if (cancel?.stage === 'done') {
      // Only Slurm's final row is kept, so an end must not rest on a restart that only this row shows.
      return hasRestarted ? { ...stopping(), ...next } : ended(ends.CANCELLED, cancel.time);
    }
    if (allocation?.ending) return ended(allocation.ending, exit?.time);
    if (forgotten) return ended(ends.FORGOTTEN[forgotten], exit?.time);
    if (hasRestarted && row?.state === 'RUNNING') {
      return { ...live('running'), ...next, nodes: nodesOf(row), startedAt: row.start };
    }
    const why = RETRY_CAUSES[record?.retryCause ?? messageEnding?.state ?? ''] ?? 'was requeued';
    return { ...live('pending', `Attempt ${attempt} ${why}.`), ...next };
  }

  /** The job has recorded its exit. `own` is its own account, which Slurm may have to correct. */
  function afterExit(own: ends.Ending, { time, cause, code }: Exit): UnitState {
    if (own.state === 'completed' || own.state === 'cancelled' || own.state === 'out_of_memory')
      return ended(own, time);
    // Nothing requeues a step.
    if (own.state === 'preempted' && allocation) return ended(own, time);
    if (messageEnding === ends.OUT_OF_MEMORY) return ended(messageEnding, time);
    if (rowEnding?.state === 'out_of_memory') return endedByRow(own.state === 'preempted' ? own : rowEnding);
    // 137 may be the kernel's kill for memory, which only Slurm knows of.
    const wasStoppedFromOutside = cause === 'interrupted' || cause === 'lost' || code === 137;
    if (!wasStoppedFromOutside) return ended(own, time);
    if (messageEnding === ends.TIMED_OUT) return ended(messageEnding, time);
    if (cancel) return ended(ends.CANCELLED, time);
    if (allocation) {
      // A step that was stopped from outside ends as its allocation did, unless it alone was stopped.
      if (allocation.ending && record?.stopped !== 'step') return ended(allocation.ending, time);
      if (record?.stopped === 'allocation') return live('running', 'It is stopping with its allocation.');
      return ended(cause === 'interrupted' ? ends.STEP_STOPPED : own, time);
    }
    if (messageEnding === ends.CANCELLED_OUTSIDE) return ended(messageEnding, time);
    // After a preemption or a node's failure, Slurm may requeue the job, so only its row decides those.
    if (rowEnding) return endedByRow(rowEnding.state === 'completed' || rowEnding.state === 'failed' ? own : rowEnding);
    if (forgotten) return ended(messageEnding ?? own, time);
    return { ...live('running', 'It is ending; Slurm has not said how yet.'), awaitsSlurm: true };
  }

  /** The job has not started, is running, or was ended before it could record its exit. */
  function withoutExit(): UnitState {
    if (allocation?.ending) return ended(cancel ? ends.CANCELLED : allocation.ending, allocation.ending.time);
    if (rowEnding && messageEnding === ends.OUT_OF_MEMORY) return endedByRow(messageEnding);
    if (rowEnding) return start ? endedByRow(rowEnding) : endedUnrecorded(rowEnding);
    const mayBeRunning = start !== undefined || ACTIVE.test(row?.state ?? '');
    if (cancel?.stage === 'done') return mayBeRunning && !forgotten ? stopping() : ended(ends.CANCELLED, cancel.time);
    if (forgotten) return ended(messageEnding ?? ends.FORGOTTEN[forgotten], undefined);
    if (row?.state === 'SUSPENDED' || row?.state === 'STOPPED') return live('suspended', 'Slurm has suspended it.');
    if (row && !WAITING.test(row.state) && !ACTIVE.test(row.state)) {
      return live('unknown', `Slurm calls its state ${row.state}.`);
    }
    // Most tasks of a large sweep come here. A spread copy that later gets more fields costs V8 over 1 KB each.
    if (!mayBeRunning) return Object.assign(live('pending'), { nodes: [] });
    const awaitsSlurm = inMessages !== undefined && !allocation;
    return { ...live('running'), startedAt: start?.time ?? row?.start, awaitsSlurm };
  }

  /** Slurm says that an attempt has ended of which not even the start is on record. */
  function endedUnrecorded(how: ends.Ending): UnitState {
    if (!row || evidence.firstAttempt === 0 || (how.state !== 'completed' && how.state !== 'failed'))
      return endedByRow(how);
    // The job's exit code alone does not show that the user's program ran. sortie also uses these codes itself.
    const needsRecord =
      how.exitCode === 0 || how.exitCode === ends.TIMED_OUT.exitCode || how.exitCode === ends.CANCELLED_EXIT_CODE;
    if (!needsRecord) return endedByRow(ends.launchFailureOf(row) ?? how);
    // Clocks that differ only shorten the wait.
    if (Math.abs((evidence.now ?? Infinity) - (row.end ?? 0)) <= RECORD_PATIENCE_SECONDS) {
      return {
        ...live('running', 'Slurm says that it has ended, and its record is not visible yet.'),
        awaitsSlurm: true,
      };
    }
    return endedByRow(how.state === 'completed' ? ends.NO_RECORD : how);
  }

  function live(state: RunState, reason: string | null = null): UnitState {
    return { attempt, nodes, startedAt: start?.time, record, state, reason, exitCode: null, done: false };
  }

  function stopping(): UnitState {
    return { ...live('cancelled', 'You cancelled it, and it is stopping.'), awaitsSlurm: !allocation };
  }

  function ended(how: ends.Ending, endedAt: number | undefined): UnitState {
    const { state, exitCode, reason } = mostExact(how);
    return { attempt, nodes, startedAt: start?.time, record, state, exitCode, reason, endedAt, done: true };
  }

  function endedByRow(how: ends.Ending): UnitState {
    // A job that never had a node did not start, whatever time Slurm gives for that.
    const startedAt = start?.time ?? (row?.nodeList ? row.start : undefined);
    return { ...ended(how, row?.end ?? exit?.time), fromRow: true, startedAt };
  }

  function mostExact(how: ends.Ending): ends.Ending {
    if (cancel && how.state === 'cancelled') return ends.CANCELLED;
    if (how !== ends.UNMET_DEPENDENCY) return how;
    return evidence.explainUnmet?.(exit?.cause === 'unmet' ? record?.note : undefined) ?? how;
  }
}
