// What a run's journal says: cancels, verdicts, and the answers of Slurm's that were kept.
import { encodeJournalEntry } from '../protocol/events.js';
import { type JobRow, RowIndex } from '../slurm/job-rows.js';
import type { Ending, Verdict } from './endings.js';
import { parseJson, type RunEvidence } from './evidence.js';

/** `asked` is recorded before scancel is called, and `done` after it. */
export interface Cancel {
  stage: 'asked' | 'done';
  time: number;
}

export interface Journal {
  /** The cancel of a whole submission, or of one task alone. */
  cancelOf(submissionNumber: number, task?: number): Cancel | undefined;
  /** By submission number. */
  verdicts: Map<number, Verdict | undefined>;
  /** Slurm's last rows for jobs that have ended. */
  rows: RowIndex;
  /** The Slurm ids that Slurm had forgotten when it was asked. */
  forgotten: Set<string>;
}

export function readJournal({ journal }: RunEvidence): Journal {
  const cancels = new Map<string, Cancel>();
  const verdicts: Journal['verdicts'] = new Map();
  const rows: JobRow[] = [];
  const forgotten = new Set<string>();
  for (const entry of journal) {
    switch (entry.type) {
      case 'cancelling':
      case 'cancelled':
      case 'uncancelled': {
        const key = `${entry.submission} ${entry.task}`;
        if (cancels.get(key)?.stage === 'done') break;
        if (entry.type === 'uncancelled') cancels.delete(key);
        else cancels.set(key, { stage: entry.type === 'cancelled' ? 'done' : 'asked', time: entry.time });
        break;
      }
      case 'verdict':
        verdicts.set(entry.submission, parseJson<Verdict>(entry.json));
        break;
      case 'slurm': {
        const row = parseJson<JobRow>(entry.json);
        if (row) rows.push(row);
        break;
      }
      case 'forgotten':
        forgotten.add(entry.slurmId);
        break;
    }
  }
  return {
    cancelOf: (submissionNumber, task) => cancels.get(`${submissionNumber} ${task ?? 'all'}`),
    verdicts,
    rows: new RowIndex(rows),
    forgotten,
  };
}

export function verdictLine(submission: number, { state, exitCode, reason }: Ending, time: number): string {
  return encodeJournalEntry({ type: 'verdict', submission, json: JSON.stringify({ state, exitCode, reason, time }) });
}

/** Keeps only what decides a job's state. */
export function slurmRowLine({ id, state, restarts, exitCode, signal, start, end, nodeList, reason }: JobRow): string {
  const row: JobRow = { id, state, restarts, exitCode, signal, start, end, nodeList, reason, workDir: '', name: '' };
  return encodeJournalEntry({ type: 'slurm', json: JSON.stringify(row) });
}
