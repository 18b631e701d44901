// The ways a job can end, each with its state, exit code and plain reason.
import { constants } from 'node:os';
import type { JobRow } from '../../slurm/job-rows.js';
import type { RunState } from '../types.js';
import type { Attempt, Exit } from './attempts.js';

export interface Ending {
  state: RunState;
  exitCode: number | null;
  reason: string | null;
}

export const ending = (state: RunState, exitCode: number | null, reason: string | null): Ending => ({
  state,
  exitCode,
  reason,
});

export const COMPLETED = ending('completed', 0, null);
export const TIMED_OUT = ending('timeout', 124, 'It reached its time limit.');
export const OUT_OF_MEMORY = ending('out_of_memory', 137, 'It used more memory than it asked for, and was killed.');
export const CANCELLED = ending('cancelled', 130, 'You cancelled it.');
export const CANCELLED_OUTSIDE = ending(
  'cancelled',
  130,
  'It was cancelled outside sortie, with scancel or by an administrator.',
);
export const PREEMPTED = ending('preempted', 1, 'A job with higher priority took its nodes.');
export const NODE_FAILED = ending('node_failed', 1, 'One of its nodes failed.');
export const START_TIMED_OUT = ending(
  'cancelled',
  130,
  'It was cancelled because it had not started within its startTimeout.',
);
export const FORGOTTEN = ending(
  'unknown',
  null,
  'Slurm no longer knows the job, accounting has no record of it, and it did not record its own end.',
);

export const unmet = (need: string): Ending =>
  ending('cancelled', 130, `It was cancelled because ${need}, which it waited for, did not end as it needed.`);

/** What the lines that Slurm wrote to the job's output prove. A step's plain cancel proves nothing about the job. */
export function endingInNews(news: string): Ending | 'requeued' | undefined {
  if (/oom[-_]kill|xceeded (job |step )?memory limit|Out Of Memory/.test(news)) return OUT_OF_MEMORY;
  if (news.includes('DUE TO TIME LIMIT')) return TIMED_OUT;
  if (news.includes('DUE TO PREEMPTION')) return PREEMPTED;
  if (news.includes('DUE TO NODE FAILURE')) return NODE_FAILED;
  if (news.includes('DUE TO JOB REQUEUE')) return 'requeued';
  return /\*\*\* JOB .* CANCELLED/.test(news) ? CANCELLED_OUTSIDE : undefined;
}

/** Undefined for every word that is not known to be final, new ones included. */
export function endingOfRow(row: JobRow): Ending | undefined {
  switch (row.state) {
    case 'COMPLETED':
      return COMPLETED;
    case 'FAILED':
      if (row.exitCode === 0 && signalName(row.signal))
        return ending('failed', 128 + row.signal, killedBy('It', row.signal));
      return ending(
        'failed',
        row.exitCode || 1,
        row.exitCode ? `It exited with code ${row.exitCode}.` : 'Slurm could not start it.',
      );
    case 'CANCELLED':
      return row.reason.startsWith('Dependency') ? unmet('a job') : CANCELLED_OUTSIDE;
    case 'TIMEOUT':
      return TIMED_OUT;
    case 'DEADLINE':
      return ending('timeout', 124, 'Its deadline passed.');
    case 'OUT_OF_MEMORY':
      return OUT_OF_MEMORY;
    case 'NODE_FAIL':
      return NODE_FAILED;
    case 'BOOT_FAIL':
      return ending('node_failed', 1, 'One of its nodes did not boot.');
    case 'PREEMPTED':
      return PREEMPTED;
    default:
      return undefined;
  }
}

const STAGES: Record<string, string> = {
  code: 'Its files or links could not be put in place',
  prolog: "The cluster's prolog failed",
  image: 'Its container or proxy could not be prepared',
  setup: 'Its setup failed',
};

/** The job's own account of how it ended. */
export function endingOfExit({ culprit, note }: Attempt, { cause, code }: Exit): Ending {
  const rank = culprit && `Rank ${culprit.rank}${culprit.group ? ` of ${culprit.group}` : ''} on ${culprit.node}`;
  const who = rank ?? 'It';
  const stage = STAGES[cause];
  if (stage) return ending('failed', code, `${stage} (exit code ${code}); the log says why.`);
  switch (cause) {
    case 'exited':
      return code === 0 ? COMPLETED : ending('failed', code, `${who} exited with code ${code}.`);
    case 'signalled':
      return ending('failed', code, killedBy(who, code - 128));
    case 'cancelled':
      return CANCELLED;
    case 'idle':
      return ending('completed', 0, 'It released its nodes because it was idle.');
    case 'checkpointed':
      return ending('timeout', 124, 'It stopped for its time limit, with no attempt left.');
    case 'preempted':
      return PREEMPTED;
    case 'node_failed':
      return NODE_FAILED;
    case 'start_timeout':
      return START_TIMED_OUT;
    case 'unmet':
      return unmet(note ?? 'a run');
    case 'interrupted':
      return ending('failed', code || 143, 'It was stopped from outside by SIGTERM.');
    case 'lost':
      return ending('failed', code, `Its ranks were killed or could not start${note ? `: ${note}` : '.'}`);
    default:
      return ending('failed', code || 1, `${rank ? `${rank} failed. ` : ''}${note ?? 'It could not start.'}`);
  }
}

const signalName = (number: number) =>
  LINUX_SIGNALS[number] ?? Object.entries(constants.signals).find(([, each]) => each === number)?.[0];
/** Those that macOS numbers differently. */
const LINUX_SIGNALS: Record<number, string> = { 7: 'SIGBUS', 10: 'SIGUSR1', 12: 'SIGUSR2', 31: 'SIGSYS' };
const killedBy = (who: string, signal: number) => `${who} was killed by ${signalName(signal) ?? `signal ${signal}`}.`;
