// The ways a job can end, each with its state, exit code and plain reason.

import { constants } from 'node:os';
import type { ExitCause } from '../protocol/events.js';
import { endReasons, OUT_OF_MEMORY_PATTERN } from '../protocol/slurm-text.js';
import type { JobRow } from '../slurm/job-rows.js';
import type { Attempt, Exit } from './attempts.js';
import type { RunState } from './types.js';

export interface Ending {
  state: RunState;
  exitCode: number | null;
  reason: string | null;
}

/** An ending that was decided outside the job, with its time in seconds since 1970. */
export interface Verdict extends Ending {
  time?: number;
}

/** The exit code of every cancelled run, as after Ctrl-C. */
export const CANCELLED_EXIT_CODE = 130;

export const ending = (state: RunState, exitCode: number | null, reason: string | null): Ending => ({
  state,
  exitCode,
  reason,
});

const COMPLETED = ending('completed', 0, null);
export const TIMED_OUT = ending('timeout', 124, 'It reached its time limit.');
export const OUT_OF_MEMORY = ending('out_of_memory', 137, 'It used more memory than it asked for, and was killed.');
export const CANCELLED = ending('cancelled', CANCELLED_EXIT_CODE, 'You cancelled it.');
export const CANCELLED_OUTSIDE = ending(
  'cancelled',
  CANCELLED_EXIT_CODE,
  'It was cancelled outside sortie, with scancel or by an administrator.',
);
const PREEMPTED = ending('preempted', 1, 'A job with higher priority took its nodes.');
const NODE_FAILED = ending('node_failed', 1, 'One of its nodes failed.');
export const START_TIMED_OUT = ending(
  'cancelled',
  CANCELLED_EXIT_CODE,
  'It was cancelled because it had not started within its startTimeout.',
);
export const STEP_STOPPED = ending(
  'cancelled',
  CANCELLED_EXIT_CODE,
  'It was stopped from outside, or with its allocation.',
);
export const LAUNCH_FAILED = ending(
  'failed',
  1,
  'It failed before it could record anything: its log could not be opened, or its folder is not writable from the node.',
);
export const FORGOTTEN = ending(
  'unknown',
  null,
  'Slurm no longer knows the job, accounting has no record of it, and it did not record its own end.',
);

/** For a job of which sortie does not know what it depended on. dependencies.ts says more where it does. */
export const UNMET_DEPENDENCY = ending(
  'cancelled',
  CANCELLED_EXIT_CODE,
  'Cancelled: a job that it depended on did not end in the way that it needed.',
);

/** The ending that Slurm's messages in the job's output prove. That a step was cancelled proves nothing about the job. */
export function endingOfMessages(messages: string): Ending | 'requeued' | undefined {
  if (OUT_OF_MEMORY_PATTERN.test(messages)) return OUT_OF_MEMORY;
  if (messages.includes(endReasons.timeout)) return TIMED_OUT;
  if (messages.includes(endReasons.preempted)) return PREEMPTED;
  if (messages.includes(endReasons.node_failed)) return NODE_FAILED;
  if (messages.includes(endReasons.requeued)) return 'requeued';
  return /\*\*\* JOB .* CANCELLED/.test(messages) ? CANCELLED_OUTSIDE : undefined;
}

/** Undefined for every state that is not known to be final, including those that a newer Slurm adds. */
export function endingOfRow(row: JobRow): Ending | undefined {
  switch (row.state) {
    case 'COMPLETED':
      return COMPLETED;
    case 'FAILED':
      if (row.exitCode !== 0) return ending('failed', row.exitCode, `It exited with code ${row.exitCode}.`);
      if (signalName(row.signal)) return ending('failed', 128 + row.signal, killedBy('It', row.signal));
      return ending('failed', 1, 'Slurm could not start it.');
    case 'CANCELLED':
      return row.reason.startsWith('Dependency') ? UNMET_DEPENDENCY : CANCELLED_OUTSIDE;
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

const STAGE_FAILURES: Partial<Record<ExitCause, string>> = {
  code: 'Its files or links could not be put in place',
  prolog: "The cluster's prolog failed",
  image: 'Its container or proxy could not be prepared',
  setup: 'Its setup failed',
};

/** The job's own account of how it ended. */
export function endingOfExit({ culprit, note }: Attempt, { cause, code }: Exit): Ending {
  const ofGroup = culprit?.group ? ` of ${culprit.group}` : '';
  const rank = culprit && `Rank ${culprit.rank}${ofGroup} on ${culprit.node}`;
  const who = rank ?? 'It';
  const stage = STAGE_FAILURES[cause];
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
      return ending('timeout', 124, 'It stopped ahead of its time limit, and had no attempts left.');
    case 'preempted':
      return PREEMPTED;
    case 'node_failed':
      return NODE_FAILED;
    case 'start_timeout':
      return START_TIMED_OUT;
    case 'unmet':
      return UNMET_DEPENDENCY;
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
/** The signals that macOS numbers differently from the cluster. */
const LINUX_SIGNALS: Record<number, string> = { 7: 'SIGBUS', 10: 'SIGUSR1', 12: 'SIGUSR2', 31: 'SIGSYS' };
const killedBy = (who: string, signal: number) => `${who} was killed by ${signalName(signal) ?? `signal ${signal}`}.`;
