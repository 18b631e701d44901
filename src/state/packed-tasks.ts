// The states of a packed sweep's tasks. They follow from the workers' ledgers, and from the states of those workers.
import { expectItems } from '../core/frugal-heap.js';
import type { Packing } from '../plan/records.js';
import type { TaskCause } from '../protocol/ledger.js';
import type { WorkerAttempt } from '../protocol/store.js';
import { expandRanges } from '../slurm/job-rows.js';
import { type Attempt, readAttempts } from './attempts.js';
import * as ends from './endings.js';
import { type RunEvidence, WHOLE_RUN, workerEventsOf } from './evidence.js';
import type { Journal } from './journal.js';
import type { PackedAttempt } from './ledger.js';
import type { RunState } from './types.js';
import { explainUnmet } from './unmet-needs.js';
import type { RunLookup, Unit } from './view.js';

const NO_NODES: string[] = [];
const NO_ANSWER = {};

const CUT_SHORT: Partial<Record<TaskCause, string>> = {
  timeout: "reached its worker's time limit",
  preempted: 'was preempted',
  node_failed: 'lost its node',
  out_of_memory: 'ran out of memory',
  killed: 'ended when its worker was killed',
};

const ENDINGS: Partial<Record<TaskCause, ends.Ending>> = {
  timeout: ends.ending('timeout', 124, 'It reached the time limit of its worker, and had no attempts left.'),
  killed: ends.ending('failed', 137, 'Its worker was killed while it ran, and it had no attempts left.'),
  parameters: ends.ending(
    'failed',
    1,
    "Its parameters are gone from the run's folder, probably to a purge of old files.",
  ),
  out_of_memory: ends.ending('out_of_memory', 137, 'Its worker ran out of memory, and it was killed.'),
};

interface PackedSubmission {
  evidence: RunEvidence;
  journal: Journal;
  lookup: RunLookup;
  submissionNumber: number;
  packing: Packing;
  /** By their number. */
  workers: Unit[];
}

/** Calls `add` with each task that `isWanted`. */
export function addPackedTasks(
  submission: PackedSubmission,
  isWanted: (task: number) => boolean,
  add: (unit: Unit) => void,
): void {
  const unitOf = taskReader(submission);
  for (const { tasks, attempt } of submission.packing.sets) {
    const numbers = expandRanges(tasks);
    expectItems(numbers.length);
    for (const task of numbers) if (isWanted(task)) add(unitOf(task, attempt));
  }
}

function taskReader({ evidence, journal, lookup, submissionNumber, workers }: PackedSubmission) {
  const chunk = `${submissionNumber}.0`;
  const needs = evidence.submissions.get(submissionNumber)?.needs ?? [];
  const wholeCancel = journal.cancelOf(submissionNumber);
  const hasTaskCancels = evidence.journal.some((entry) => 'task' in entry && entry.task !== 'all');
  const isOver = workers.every(({ done }) => done) || hasStepEnded(evidence, submissionNumber);
  const lastWorker = isOver ? lastToFail(workers) : undefined;
  const recordOf = recordReader(evidence);

  /** Every unit has the same fields in the same order, which keeps it small. */
  const unit = (task: number, attempt: number, how: ends.Ending, done: boolean, own?: PackedAttempt): Unit => {
    const record = own?.worker && recordOf(own.worker);
    return {
      task,
      submissionNumber,
      chunk,
      attempt,
      state: how.state,
      exitCode: how.exitCode,
      reason: how.reason,
      done,
      nodes: record?.start?.nodes ?? NO_NODES,
      startedAt: own?.startedAt,
      endedAt: done ? own?.endedAt : undefined,
      record,
      slurm: NO_ANSWER,
      isFeeder: false,
      isPacked: true,
    };
  };

  return (task: number, firstAttempt: number): Unit => {
    const latest = evidence.packedTasks.get(task);
    const own = latest?.submissionNumber === submissionNumber ? latest : undefined;
    if (own?.cause && own.isFinal) {
      const how = own.cause === 'unmet' ? explainUnmet({ evidence, needs, task }, lookup) : endingOf(own, own.cause);
      return unit(task, own.number, how, true, own);
    }

    const cancel = (hasTaskCancels && journal.cancelOf(submissionNumber, task)) || wholeCancel;
    const isCancelled = cancel?.stage === 'done';
    const open = own?.cause ? undefined : own;
    const worker = open?.worker && workers[open.worker.worker];
    if (open?.worker && !isOver && isStillIn(worker, open.worker)) {
      return unit(task, open.number, isCancelled ? STOPPING : RUNNING, false, open);
    }

    const next = own ? own.number + 1 : firstAttempt;
    if (isCancelled) return { ...unit(task, open?.number ?? next, ends.CANCELLED, true, open), endedAt: cancel.time };
    if (isOver) {
      const blamed = worker?.done && worker.state !== 'completed' ? worker : lastWorker;
      const ended = unit(task, open?.number ?? next, endingLike(blamed, open !== undefined), true, open);
      return { ...ended, endedAt: blamed?.endedAt, endedWith: blamed };
    }
    if (!own) return unit(task, next, PENDING, false);
    const why = own.cause ? (CUT_SHORT[own.cause] ?? 'failed') : 'ended with its worker';
    return unit(task, next, live('pending', `Attempt ${own.number} ${why}.`), false);
  };
}

const live = (state: RunState, reason: string | null = null) => ends.ending(state, null, reason);
const RUNNING = live('running');
const PENDING = live('pending');
const STOPPING = live('cancelled', 'You cancelled it, and it is stopping.');

/** The worker's own record may show later than its ledger. */
const isStillIn = (worker: Unit | undefined, { attempt }: WorkerAttempt): boolean =>
  worker !== undefined && !worker.done && worker.attempt <= attempt;

/** Inside an allocation: the process that starts the workers has ended. */
const hasStepEnded = ({ events }: RunEvidence, submission: number): boolean =>
  (events.get(WHOLE_RUN) ?? []).some((event) => event.type === 'exit' && event.submission === submission);

/** A worker that was cancelled may only have been dismissed, so another's end says more. */
function lastToFail(workers: readonly Unit[]): Unit | undefined {
  const failed = workers
    .filter(({ done, state }) => done && state !== 'completed')
    .sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0));
  const last = failed.at(-1);
  return last?.record?.start ? last : (failed.findLast(({ state }) => state !== 'cancelled') ?? last);
}

/** For a task that has no worker left. */
function endingLike(worker: Unit | undefined, wasRunning: boolean): ends.Ending {
  if (!worker) return ends.ending('unknown', null, 'Its workers have ended without a record of it.');
  if (worker.state === 'cancelled') return worker;
  const what = wasRunning ? 'Its worker ended, and no other was left.' : 'No worker was left to run it.';
  return ends.ending(worker.state, worker.exitCode, `${what} The worker: ${worker.reason}`);
}

function endingOf({ code }: PackedAttempt, cause: TaskCause): ends.Ending {
  return ENDINGS[cause] ?? ends.endingOfExit({}, { cause: cause as 'exited', code });
}

/** What a task's unit says of its attempt: only that it has started, and where. All tasks of a worker share it. */
function recordReader(evidence: RunEvidence): (worker: WorkerAttempt) => Attempt {
  const records = new Map<WorkerAttempt, Attempt>();
  return (worker) => {
    let record = records.get(worker);
    if (!record) {
      const attempts = readAttempts(workerEventsOf(evidence, worker.submission, worker.worker));
      const start = attempts.find(({ number, start }) => number === worker.attempt && start)?.start;
      record = { number: 0, start, slurmMessages: '', peers: [] };
      records.set(worker, record);
    }
    return record;
  };
}

/** The workers that have run tasks, and have not ended. They still have to dismiss the others. */
export function isAnyWorkerFinishing({ ledgers }: RunEvidence, workers: readonly Unit[]): boolean {
  const withLedger = new Set([...ledgers.values()].map((each) => `${each.submission} ${each.worker} ${each.attempt}`));
  return workers.some(
    ({ done, state, submissionNumber, task, attempt }) =>
      !done && state !== 'pending' && withLedger.has(`${submissionNumber} ${task} ${attempt}`),
  );
}
