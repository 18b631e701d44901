// The state of a run's children: the jobs that it submitted with sbatch. The run's folder has their ids, and Slurm's
// shared listing has their states. Once a child has ended, the journal keeps how.
import { type ChildRecord, encodeJournalEntry } from '../protocol/events.js';
import type { JobRow } from '../slurm/job-rows.js';
import { CANCELLED_EXIT_CODE } from './endings.js';
import type { RunEvidence } from './evidence.js';
import { externalJobStatus } from './external-job.js';
import type { SlurmAnswers } from './slurm-answers.js';
import type { ChildJob, RunState } from './types.js';
import type { Child } from './view.js';

/** Slurm's authentication fails between hosts whose clocks differ by half as much. */
const CLOCK_SLACK_SECONDS = 600;
/** Only a child's state is taken from its status, so no name or folder is needed. */
const ANY_CLUSTER = { cluster: '', store: '', home: '' };

type ChildState = Omit<ChildJob, 'slurmId'>;

/** In the order of their submission. */
export function childrenOf({ children, journal }: RunEvidence, slurm: SlurmAnswers): Child[] {
  if (children.size === 0) return [];
  const kept = new Map<string, ChildState>();
  for (const entry of journal) {
    if (entry.type === 'child_cancelled') {
      kept.set(entry.slurmId, { state: 'cancelled', done: true, exitCode: CANCELLED_EXIT_CODE });
    } else if (entry.type === 'child_ended' && !kept.has(entry.slurmId)) {
      const exitCode = Number.isNaN(entry.exitCode) ? null : entry.exitCode;
      kept.set(entry.slurmId, { state: entry.state as RunState, done: true, exitCode });
    }
  }
  return [...children.values()]
    .sort((a, b) => Number(a.slurmId) - Number(b.slurmId))
    .map((record) => {
      const end = kept.get(record.slurmId);
      return end ? { record, ...end, isKept: true } : { record, ...stateInSlurm(record, slurm) };
    });
}

function stateInSlurm(record: ChildRecord, slurm: SlurmAnswers): Omit<Child, 'record'> {
  const { slurmId } = record;
  const known = slurm.externalJobRows(slurmId);
  const rows = known.rows.filter((row) => isRowOfChild(record, row));
  const shouldBeListed = (slurm.listings.about(slurmId)?.goodSerial ?? 0) > record.serial;
  if (rows.length === 0) {
    if (!shouldBeListed) return { state: 'pending', done: false, exitCode: null, isNew: true };
    const isReused = known.rows.length > 0;
    return { state: 'unknown', done: known.forgotten || isReused, exitCode: null, isMissing: known.missing };
  }
  const { state, done, exitCode } = externalJobStatus(slurmId, rows, known, ANY_CLUSTER);
  const isListed = Boolean(slurm.listings.about(slurmId)?.rows.family(slurmId).length);
  // The controller forgets an array's tasks one by one, so how the whole has ended takes a question.
  const isMissing = known.missing && (isListed ? done : shouldBeListed);
  return { state, done: done && !isMissing, exitCode, isMissing };
}

/** Ids are given out again, and a requeue changes a job's time of submission. */
export const isRowOfChild = ({ time }: ChildRecord, { submit = time, restarts = 0 }: JobRow): boolean =>
  restarts > 0 || Math.abs(submit - time) <= CLOCK_SLACK_SECONDS;

/** The journal lines that keep the ends of these children. */
export const childEndLines = (children: readonly Child[]): string[] =>
  children
    .filter(({ done, isKept }) => done && !isKept)
    .map(({ record: { slurmId }, state, exitCode }) =>
      encodeJournalEntry({ type: 'child_ended', slurmId, state, exitCode: exitCode ?? Number.NaN }),
    );

/** Stands in for the row of a child that is newer than the listing. */
export function rowOfNewChild({ slurmId, time }: ChildRecord): JobRow {
  const unknown = { nodeList: '', reason: 'None', workDir: '', name: '' };
  return { id: slurmId, state: 'PENDING', exitCode: 0, signal: 0, submit: time, ...unknown };
}
