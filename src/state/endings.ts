// The ways a job can end, each with its state, exit code and plain reason.

import { constants } from 'node:os';
import { type ExitCause, startFailures } from '../protocol/events.js';
import { endReasons, MEMORY_LIMIT_PATTERN, OUT_OF_MEMORY_PATTERN } from '../protocol/slurm-text.js';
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
const CHILD_OUT_OF_MEMORY = ending(
  'out_of_memory',
  137,
  'It used more memory than it asked for, and one of its processes was killed. ' +
    'The program still exited with 0, but Slurm counts such a kill as a failure.',
);
export const CANCELLED = ending('cancelled', CANCELLED_EXIT_CODE, 'You cancelled it.');
export const CANCELLED_OUTSIDE = ending(
  'cancelled',
  CANCELLED_EXIT_CODE,
  'It was cancelled outside sortie, with scancel or by an administrator.',
);
export const CANCELLED_BY_SLURM = ending(
  'cancelled',
  CANCELLED_EXIT_CODE,
  'Slurm itself cancelled it, as it does with every job when its controller has lost its state.',
);
export const PREEMPTED = ending('preempted', 1, 'A job with higher priority took its nodes.');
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
const LAUNCH_FAILED = ending(
  'failed',
  1,
  'It failed before it could record anything: its log could not be opened, or its folder is not writable from the node.',
);
/** The signal number with which Slurm reports that it could not open the job's output. */
const LAUNCH_FAILURE_SIGNAL = 53;
const COMMAND_NOT_FOUND = 127;
const FILES_MISSING = "the node does not see all files of the run's folder. A purge may have taken them";
const START_FAILURES: Record<number, string> = {
  [startFailures.unseen]: "the node could not read the job's claim in the run's folder, even after a minute",
  [startFailures.unwritable]: "the node could not write to the run's folder. The disk may be full, or read-only there",
  [startFailures.no_plan]: FILES_MISSING,
  [COMMAND_NOT_FOUND]: FILES_MISSING,
};

/** For a job that Slurm calls failed, and that has recorded no start. Undefined if it may have run all the same. */
export function launchFailureOf({ exitCode, signal, reason }: JobRow): Ending | undefined {
  const why = START_FAILURES[exitCode];
  if (why) return ending('failed', 1, `Your program was not started: ${why}.`);
  const hasFailedToLaunch = exitCode <= 1 && (exitCode === 1 || !signal || signal === LAUNCH_FAILURE_SIGNAL);
  return hasFailedToLaunch || /Launch|Constraints/.test(reason) ? LAUNCH_FAILED : undefined;
}

/** For a job that Slurm does not know, and that has recorded no end. */
export const FORGOTTEN = {
  unknown: ending(
    'unknown',
    null,
    'Slurm no longer knows the job, accounting has no record of it, and it did not record its own end.',
  ),
  reused: ending(
    'unknown',
    null,
    'Slurm no longer knows the job, and has given its id to another. It did not record its own end.',
  ),
};

export const NO_RECORD = ending(
  'unknown',
  null,
  'Slurm says that the job has ended, but nothing in its folder shows that your program ran.',
);

/** For the units of a chunk that no Slurm job is known to have had. */
export const NEVER_QUEUED = {
  stopped: ending(
    'cancelled',
    CANCELLED_EXIT_CODE,
    "It was never queued, since the sweep's jobs were cancelled outside sortie, with scancel or by an administrator.",
  ),
  damaged: ending(
    'unknown',
    null,
    "The run's folder is damaged, perhaps by a purge of old files: it does not say whether this was ever queued.",
  ),
};

export const refusedEnding = (complaint: string): Ending =>
  ending(
    'failed',
    1,
    `Slurm refused to queue it: ${complaint.replaceAll('sbatch: error: ', '').trim().replace(/\s*\n/g, '. ')}`,
  );

/** For a job of which sortie does not know what it depended on. dependencies.ts says more where it does. */
export const UNMET_DEPENDENCY = ending(
  'cancelled',
  CANCELLED_EXIT_CODE,
  'Cancelled: a job that it depended on did not end in the way that it needed.',
);

/** The ending that Slurm's messages in the job's output prove. That a step was cancelled proves nothing about the job. */
export function endingOfMessages(messages: string): Ending | 'requeued' | undefined {
  if (MEMORY_LIMIT_PATTERN.test(messages)) return OUT_OF_MEMORY;
  if (messages.includes(endReasons.timeout)) return TIMED_OUT;
  if (messages.includes(endReasons.preempted)) return PREEMPTED;
  if (messages.includes(endReasons.node_failed)) return NODE_FAILED;
  if (messages.includes(endReasons.requeued)) return 'requeued';
  // Slurm reports the kernel's kills when a step ends, also those that the job had survived until it was cancelled.
  const [beforeCancel = '', afterCancel] = messages.split(/\*\*\* JOB .* CANCELLED/);
  if (OUT_OF_MEMORY_PATTERN.test(beforeCancel)) return OUT_OF_MEMORY;
  return afterCancel === undefined ? undefined : CANCELLED_OUTSIDE;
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
      // A job that someone cancels while it waits keeps the reason `Dependency`.
      return row.reason === 'DependencyNeverSatisfied' ? UNMET_DEPENDENCY : CANCELLED_OUTSIDE;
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
export function endingOfExit(
  { culprit, note, memoryKill, wasPreempted }: Partial<Attempt>,
  { cause, code }: Pick<Exit, 'cause' | 'code'>,
): Ending {
  if (wasPreempted) return PREEMPTED;
  if (memoryKill === 'failed') return OUT_OF_MEMORY;
  if (memoryKill === 'unnoticed') return CHILD_OUT_OF_MEMORY;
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
