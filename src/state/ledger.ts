// Gathers the lines of the workers' ledgers into the attempts of a packed sweep's tasks.
// A sweep may have a million, so an attempt is one small object, and no line is kept.
import { decodeLedgerEntry, type TaskCause, taskCauses } from '../protocol/ledger.js';
import type { WorkerAttempt } from '../protocol/store.js';

export interface PackedAttempt {
  submissionNumber: number;
  number: number;
  /** Where it ran. Undefined if it ended without having started. */
  worker: WorkerAttempt | undefined;
  slot: number;
  /** Its part of the slot's log. The end is undefined while it runs. */
  logStart: number;
  logEnd: number | undefined;
  startedAt: number | undefined;
  endedAt: number | undefined;
  code: number;
  /** Undefined until it has ended. */
  cause: TaskCause | undefined;
  /** No other attempt follows in this submission. */
  isFinal: boolean;
  earlier: PackedAttempt | undefined;
}

/** By task: its latest attempt. */
export type PackedTasks = Map<number, PackedAttempt>;

/** One worker may record the end of an attempt that another has started, so lines come in any order. */
export function addLedgerLine(tasks: PackedTasks, worker: WorkerAttempt, line: string): number | undefined {
  const entry = decodeLedgerEntry(line);
  if (!entry) return undefined;
  const attempt = findOrAdd(tasks, entry.task, worker.submission, entry.attempt);
  if (entry.type === 'start') {
    attempt.worker = worker;
    attempt.slot = entry.slot;
    attempt.logStart = entry.logStart;
    attempt.startedAt = entry.time;
  } else {
    attempt.logEnd = entry.logEnd;
    attempt.endedAt = entry.time;
    attempt.code = entry.code;
    attempt.cause = taskCauses.find((cause) => cause === entry.cause) ?? 'killed';
    attempt.isFinal = entry.next === 'final';
  }
  return entry.task;
}

function findOrAdd(tasks: PackedTasks, task: number, submissionNumber: number, number: number): PackedAttempt {
  const order = (other: PackedAttempt) => other.submissionNumber - submissionNumber || other.number - number;
  let later: PackedAttempt | undefined;
  let earlier = tasks.get(task);
  while (earlier && order(earlier) > 0) {
    later = earlier;
    earlier = earlier.earlier;
  }
  if (earlier && order(earlier) === 0) return earlier;
  const attempt: PackedAttempt = {
    submissionNumber,
    number,
    worker: undefined,
    slot: 0,
    logStart: 0,
    logEnd: undefined,
    startedAt: undefined,
    endedAt: undefined,
    code: 0,
    cause: undefined,
    isFinal: false,
    earlier,
  };
  if (later) later.earlier = attempt;
  else tasks.set(task, attempt);
  return attempt;
}

/** The attempts that have started, the latest first. */
export function* startedAttempts(
  tasks: PackedTasks,
  task: number,
): Generator<PackedAttempt & { worker: WorkerAttempt; startedAt: number }> {
  for (let attempt = tasks.get(task); attempt; attempt = attempt.earlier) {
    if (attempt.worker) yield attempt as PackedAttempt & { worker: WorkerAttempt; startedAt: number };
  }
}
