// What a run's journal says: cancels, verdicts, and the answers of Slurm's that were kept.
import { encodeJournalEntry } from '../protocol/events.js';
import { expandRanges, type JobRow, RowIndex } from '../slurm/job-rows.js';
import type { ChunkJob } from './chunks.js';
import type { Ending, Verdict } from './endings.js';
import { parseJson, type RunEvidence } from './evidence.js';
import type { SlurmAnswer } from './slurm-answers.js';

/** `asked` is recorded before scancel is called, and `done` after it. */
export interface Cancel {
  stage: 'asked' | 'done';
  time: number;
}

export interface Journal {
  /** The cancel of a whole submission, or of one task alone. */
  cancelOf(submissionNumber: number, task?: number): Cancel | undefined;
  /** By submission number: when its unqueued chunks were closed for a cancel, whether or not scancel then worked. */
  closedAt: Map<number, number>;
  /** The tasks that had ended before their whole submission was cancelled, as `SUBMISSION TASK`. */
  spared: Set<string>;
  /** The tasks that the user has given up, as `SUBMISSION TASK`. */
  pruned: Set<string>;
  /** By submission number. */
  verdicts: Map<number, Verdict | undefined>;
  /** By submission number: how those units ended that have no Slurm job of their own. */
  endings: Map<number, Verdict | undefined>;
  /** The chunks, as `SUBMISSION.CHUNK`, whose claim a purge has taken. */
  lost: Set<string>;
  /** What an earlier client heard from Slurm about a job that has ended. */
  keptAnswer(chunk: ChunkJob, slurmId: string): SlurmAnswer | undefined;
}

export function readJournal({ journal }: RunEvidence): Journal {
  const cancels = new Map<string, Cancel>();
  const { closedAt, spared, verdicts, endings, lost }: Omit<Journal, 'pruned' | 'cancelOf' | 'keptAnswer'> = {
    ...{ closedAt: new Map(), spared: new Set(), verdicts: new Map(), endings: new Map(), lost: new Set() },
  };
  const pruned = new Set<string>();
  const rowsByChunk = new Map<string, JobRow[]>();
  const forgotten = new Map<string, SlurmAnswer['forgotten']>();
  for (const entry of journal) {
    switch (entry.type) {
      case 'cancelling':
      case 'cancelled':
      case 'uncancelled': {
        const key = `${entry.submission} ${entry.task}`;
        if (entry.task === 'all' && !closedAt.has(entry.submission)) closedAt.set(entry.submission, entry.time);
        if (cancels.get(key)?.stage === 'done') break;
        if (entry.type === 'uncancelled') cancels.delete(key);
        else cancels.set(key, { stage: entry.type === 'cancelled' ? 'done' : 'asked', time: entry.time });
        break;
      }
      case 'spared':
        for (const task of expandRanges(entry.tasks)) spared.add(`${entry.submission} ${task}`);
        break;
      case 'pruned':
        for (const task of expandRanges(entry.tasks)) pruned.add(`${entry.submission} ${task}`);
        break;
      case 'verdict':
        verdicts.set(entry.submission, parseJson<Verdict>(entry.json));
        break;
      case 'ending':
        if (!endings.has(entry.submission)) endings.set(entry.submission, parseJson<Verdict>(entry.json));
        break;
      case 'lost':
        lost.add(`${entry.submission}.${entry.chunk}`);
        break;
      case 'slurm': {
        const row = parseJson<JobRow & { chunk?: string }>(entry.json);
        if (row?.id) rowsByChunk.get(row.chunk ?? '')?.push(row) ?? rowsByChunk.set(row.chunk ?? '', [row]);
        break;
      }
      case 'forgotten':
        forgotten.set(`${entry.chunk} ${entry.slurmId}`, entry.why === 'reused' ? 'reused' : 'unknown');
        break;
    }
  }

  const rows = new Map([...rowsByChunk].map(([chunk, some]) => [chunk, new RowIndex(some)]));
  const keptFor = (chunk: string, slurmId: string): SlurmAnswer | undefined => {
    const answer = { row: rows.get(chunk)?.get(slurmId), forgotten: forgotten.get(`${chunk} ${slurmId}`) };
    return answer.row || answer.forgotten ? answer : undefined;
  };
  return {
    ...{ closedAt, spared, pruned, verdicts, endings, lost },
    cancelOf: (submissionNumber, task) => cancels.get(`${submissionNumber} ${task ?? 'all'}`),
    // The first release named no chunk. Its entries are about the first job that had the id.
    keptAnswer: ({ key, hadEarlierJob }, slurmId) =>
      keptFor(key, slurmId) ?? (hadEarlierJob ? undefined : keptFor('', slurmId)),
  };
}

export function verdictLine(submission: number, { state, exitCode, reason }: Ending, time: number): string {
  return encodeJournalEntry({ type: 'verdict', submission, json: JSON.stringify({ state, exitCode, reason, time }) });
}

/** Keeps only what decides a job's state. */
export function slurmRowLine(chunk: string, row: JobRow): string {
  const { id, state, restarts, exitCode, signal, start, end, nodeList, reason, cancelledBy } = row;
  const kept = { id, state, restarts, exitCode, signal, start, end, nodeList, reason, cancelledBy };
  return encodeJournalEntry({ type: 'slurm', json: JSON.stringify({ ...kept, workDir: '', name: '', chunk }) });
}
