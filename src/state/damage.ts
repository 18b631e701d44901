// A run whose records are partly gone, usually to a site's purge of old files. Its other files, and its jobs, may
// still be there.
import { FORMAT, type RunHeader, type Submission } from '../plan/records.js';
import { runFileNames } from '../protocol/store.js';
import type { JobRow } from '../slurm/job-rows.js';
import { endingOfRow } from './endings.js';
import { latestSubmissionNumber, NO_JOB, type RunEvidence } from './evidence.js';
import type { RunState } from './types.js';
import type { RunView } from './view.js';

/** The records that a run's state cannot be worked out without, and that are missing or unreadable. */
export function missingRecords({ header, submissions, queued }: RunEvidence): string[] {
  const withJobs = [...queued].filter(([, { jobId }]) => jobId !== NO_JOB).map(([chunk]) => Number.parseInt(chunk, 10));
  const latest = Math.max(1, ...submissions.keys(), ...new Set(withJobs));
  const numbers = Array.from({ length: latest }, (_, at) => at + 1);
  const rounds = numbers.filter((number) => !submissions.has(number)).map((number) => `round.${number}`);
  return header ? rounds : [runFileNames.header, ...rounds];
}

export function viewDamagedRun(
  evidence: RunEvidence,
  missing: readonly string[],
  listedRows: readonly JobRow[],
  parts: RunView['parts'],
): RunView {
  const { id } = evidence;
  const rows = listedRows.filter((row) => !endingOfRow(row));
  const header: RunHeader = evidence.header ?? { format: FORMAT, id, name: id.replace(/-[^-]*$/, ''), kind: 'job' };
  const blank: Submission = { firstAttempt: 1, chunks: [], request: {}, roles: [], needs: [] };
  const lost = `${missing.join(' and ')} ${missing.length > 1 ? 'are' : 'is'} missing or unreadable`;
  return {
    evidence: { ...evidence, header },
    submissionNumber: latestSubmissionNumber(evidence),
    submission: { ...blank, time: 0 },
    units: [],
    workers: [],
    parts,
    state: stateOfRows(rows),
    done: rows.length === 0 && !evidence.live && parts.every(([, part]) => part.done),
    cancelled: false,
    damage: { rows, reason: `Its folder is damaged, perhaps by a purge of old files: ${lost}.` },
  };
}

function stateOfRows(rows: readonly JobRow[]): RunState {
  if (rows.length === 0) return 'unknown';
  return rows.every(({ state }) => state === 'PENDING') ? 'pending' : 'running';
}
