// The state function: from evidence about one job or task to its state. It is pure, and it calls something done
// only on the job's own record or on Slurm's word, never because evidence is missing.
import { type JobRow, nodesOf } from '../../slurm/job-rows.js';
import type { RunState } from '../types.js';
import type { Attempt } from './attempts.js';
import * as ends from './endings.js';

export interface UnitEvidence {
  round: number;
  firstAttempt: number;
  attempts: Attempt[];
  /** What Slurm wrote to the job's output. */
  news: string;
  row?: JobRow;
  /** The controller said that it does not know the job, and accounting has nothing either. */
  forgotten?: boolean;
  /** `asked` is on record before scancel is called, `done` after. */
  cancel?: { stage: 'asked' | 'done'; time: number };
  /** An end that was decided outside the job, such as a need that cannot be met any more. */
  verdict?: ends.Ending & { time?: number };
  /** Of a run inside an allocation, which has no row of its own. */
  host?: { ending?: ends.Ending & { time?: number } };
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

const HELD = /^(PENDING|REQUEUED|REQUEUE_FED|REQUEUE_HOLD|SPECIAL_EXIT|RESV_DEL_HOLD|CONFIGURING|EXPEDITING)$/;
const ACTIVE = /^(RUNNING|COMPLETING|STAGE_OUT|RESIZING|SIGNALING)$/;
const AGAIN: Record<string, string> = {
  timeout: 'reached its time limit',
  preempted: 'was preempted',
  node_failed: 'lost a node',
  out_of_memory: 'ran out of memory',
  failed: 'failed',
};

export function unitState(evidence: UnitEvidence): UnitState {
  const { attempts, round, cancel, verdict, host } = evidence;
  const record = attempts.findLast(({ start, exit }) => (start ?? exit)?.round === round);
  const { start, exit } = record ?? {};
  const lastStarted = attempts.findLast((attempt) => attempt.start)?.number ?? 0;
  const attempt = record?.number ?? Math.max(evidence.firstAttempt, lastStarted + 1);
  // A row from before the job's latest restart says nothing about it.
  const row = (evidence.row?.restarts ?? Infinity) < (start?.restarts ?? 0) ? undefined : evidence.row;
  const slurmEnding = row && ends.endingOfRow(row);
  const news = ends.endingInNews(evidence.news + (record?.news ?? ''));
  const restarted = start !== undefined && (row?.restarts ?? 0) > start.restarts;

  const base = { attempt, nodes: start?.nodes ?? (row ? nodesOf(row) : []), startedAt: start?.time, record };
  const live = (state: RunState, reason: string | null = null): UnitState => ({
    ...base,
    state,
    reason,
    exitCode: null,
    done: false,
  });
  const end = (how: ends.Ending, endedAt: number | undefined, more?: Partial<UnitState>): UnitState => {
    const { state, exitCode, reason } = cancel && how.state === 'cancelled' ? ends.CANCELLED : how;
    return { ...base, state, exitCode, reason, endedAt, done: true, ...more };
  };
  const endByRow = (how: ends.Ending) =>
    end(how, row?.end ?? exit?.time, {
      fromRow: true,
      startedAt: start?.time ?? (row?.nodeList ? row.start : undefined),
    });

  if (verdict && !start) return end(verdict, verdict.time);
  if (record && exit && /^(preempted|node_failed)$/.test(exit.cause))
    return end(ends.endingOfExit(record, exit), exit.time);

  if (restarted || exit?.requeued || (news === 'requeued' && exit)) {
    const next = { attempt: attempt + 1, nodes: [], startedAt: undefined };
    if (slurmEnding) return { ...endByRow(slurmEnding), ...(restarted && { attempt: attempt + 1 }) };
    if (cancel?.stage === 'done') {
      // Only Slurm's final row is kept, so an end must not rest on a restart that only this one shows.
      return restarted ? { ...stopping(), ...next } : end(ends.CANCELLED, cancel.time);
    }
    if (host?.ending ?? evidence.forgotten) return end(host?.ending ?? ends.FORGOTTEN, exit?.time);
    if (restarted && row?.state === 'RUNNING')
      return { ...live('running'), ...next, nodes: nodesOf(row), startedAt: row.start };
    const why = AGAIN[record?.again ?? (typeof news === 'object' ? news.state : '')] ?? 'was requeued';
    return { ...live('pending', `Attempt ${attempt} ${why}.`), ...next };
  }

  if (record && exit) {
    const own = ends.endingOfExit(record, exit);
    if (own.state === 'completed' || own.state === 'cancelled') return end(own, exit.time);
    if (news === ends.OUT_OF_MEMORY) return end(news, exit.time);
    if (slurmEnding?.state === 'out_of_memory') return endByRow(slurmEnding);
    // 137 may be the kernel's kill for memory, which only Slurm knows of.
    const isOpen = exit.cause === 'interrupted' || exit.cause === 'lost' || exit.code === 137;
    if (!isOpen) return end(own, exit.time);
    if (news === ends.TIMED_OUT) return end(news, exit.time);
    if (cancel) return end(ends.CANCELLED, exit.time);
    if (host) return hostedEnd(own, exit.time);
    if (news === ends.CANCELLED_OUTSIDE) return end(news, exit.time);
    // After a preemption or a node's failure, Slurm may requeue the job.
    if (slurmEnding) return endByRow(/^(completed|failed)$/.test(slurmEnding.state) ? own : slurmEnding);
    if (evidence.forgotten) return end(typeof news === 'object' ? news : own, exit.time);
    return { ...live('running', 'It is ending; Slurm has not said how yet.'), awaitsSlurm: true };
  }

  if (host?.ending) return end(cancel ? ends.CANCELLED : host.ending, host.ending.time);
  if (slurmEnding) return endByRow(news === ends.OUT_OF_MEMORY ? news : withoutRecord(slurmEnding));
  if (cancel?.stage === 'done') {
    const mayRun = start !== undefined || ACTIVE.test(row?.state ?? '');
    return !mayRun || evidence.forgotten ? end(ends.CANCELLED, cancel.time) : stopping();
  }
  if (evidence.forgotten) return end(typeof news === 'object' ? news : ends.FORGOTTEN, undefined);
  if (row?.state === 'SUSPENDED' || row?.state === 'STOPPED') return live('suspended', 'Slurm has suspended it.');
  if (row && !HELD.test(row.state) && !ACTIVE.test(row.state))
    return live('unknown', `Slurm calls its state ${row.state}.`);
  if (start || ACTIVE.test(row?.state ?? '')) {
    return { ...live('running'), startedAt: start?.time ?? row?.start, awaitsSlurm: news !== undefined && !host };
  }
  return { ...live('pending'), nodes: [] };

  function stopping(): UnitState {
    return { ...live('cancelled', 'You cancelled it, and it is stopping.'), awaitsSlurm: !host };
  }

  /** A step that was stopped from outside shares its allocation's fate, unless it alone was hit. */
  function hostedEnd(own: ends.Ending, time: number): UnitState {
    if (host?.ending) return end(host.ending, time);
    if (exit?.cause !== 'interrupted') return end(own, time);
    return end(ends.ending('cancelled', 130, 'It was stopped from outside, or with its allocation.'), time);
  }

  /** A job that failed before it could write anything had no say in its exit code. */
  function withoutRecord(how: ends.Ending): ends.Ending {
    if (start || how.state !== 'failed' || evidence.firstAttempt === 0) return how;
    const isLaunch = row?.signal === 53 || /Launch|Constraints/.test(row?.reason ?? '') || how.exitCode === 1;
    const reason =
      'It failed before it could record anything: its log could not be opened, or its folder is not writable from the node.';
    return isLaunch ? ends.ending('failed', 1, reason) : how;
  }
}
