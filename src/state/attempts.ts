// Gathers the events that a job wrote into one record for each attempt.
import type { ExitCause, JobEvent } from '../protocol/events.js';
import type { Failure, Worker } from './types.js';

interface Start {
  submissionNumber: number;
  time: number;
  /** `12`, `12_3`, or a step such as `12.4`. */
  slurmId: string;
  restarts: number;
  nodes: string[];
  /** Over all nodes. */
  cpus: number;
  /** On each node; 0 where the site does not track it. */
  memoryMb: number;
}

export interface Exit {
  submissionNumber: number;
  time: number;
  code: number;
  /** A newer sortie may write a cause that is not in this list. */
  cause: ExitCause;
  /** The job asked Slurm for another attempt. */
  requeued: boolean;
  /** The final size of each log, by file name. */
  logSizes: Map<string, number>;
}

/** What the next attempt was to get under `retry.grow`. Memory is in megabytes, and time in minutes. */
export interface Growth {
  resource: string;
  had: number;
  amount: number;
  /** The amount is the most that the job can get. */
  isCapped: boolean;
}

/** What a job wrote about one attempt. */
export interface Attempt {
  number: number;
  start?: Start;
  exit?: Exit;
  readyAt?: number;
  note?: string;
  /** What a shared build that it used has lost. */
  damage?: string;
  /** Inside an allocation: whether its `step` alone was stopped from outside, or the whole `allocation`. */
  stopped?: string;
  /** A process was killed for lack of memory, with this outcome: `failed`, `unnoticed` or `survived`. */
  memoryKill?: string;
  /** It ended in the grace time of a preemption. */
  wasPreempted?: boolean;
  /** Its usage leaves out the steps that the program started. */
  isPartlyMeasured?: boolean;
  /** Why another attempt follows. */
  retryCause?: string;
  timeLimitSeconds?: number;
  growth?: Growth;
  /** Slurm's words, where it did not let a resource grow. */
  growthRefusal?: { resource: string; text: string };
  /** The rank that failed first. */
  culprit?: Failure;
  /** Slurm's messages that went to the user's log. */
  slurmMessages: string;
  peers: (Worker & { role: string })[];
  usage?: { cpuSeconds: number; peakMemoryBytes: number };
}

/** The attempts in an `events` file, oldest first. */
export function readAttempts(events: readonly JobEvent[]): Attempt[] {
  const attempts: Attempt[] = [];
  for (const event of events) {
    let attempt = attempts.at(-1);
    // An attempt that ended before it started leaves its number free for the next.
    if (attempt?.number !== event.attempt || (event.type === 'start' && attempt.exit)) {
      attempt = { number: event.attempt, slurmMessages: '', peers: [] };
      attempts.push(attempt);
    }
    addEvent(attempt, event);
  }
  return attempts;
}

function addEvent(attempt: Attempt, event: JobEvent): void {
  switch (event.type) {
    case 'start':
      attempt.start = {
        submissionNumber: event.submission,
        time: event.time,
        slurmId: event.slurmId,
        restarts: event.restarts,
        nodes: event.nodes.split(',').filter(Boolean),
        cpus: sumCpus(event.cpus),
        memoryMb: event.memoryMb,
      };
      break;
    case 'exit':
      attempt.exit = {
        submissionNumber: event.submission,
        time: event.time,
        code: event.code,
        cause: event.cause as ExitCause,
        requeued: event.next === 'requeue',
        // A second exit event may leave out the sizes that the first one gave.
        logSizes: parseLogSizes(event.logSizes) ?? attempt.exit?.logSizes ?? new Map(),
      };
      break;
    case 'stay':
      if (attempt.exit) attempt.exit.requeued = false;
      break;
    case 'ready':
      attempt.readyAt = event.time;
      break;
    case 'note':
      attempt.note = event.text;
      break;
    case 'damaged':
      attempt.damage = event.text;
      break;
    case 'stopped':
      attempt.stopped = event.what;
      break;
    case 'oom':
      attempt.memoryKill = event.outcome;
      break;
    case 'preempted':
      attempt.wasPreempted = true;
      break;
    case 'restarted':
      if (attempt.start && event.action === 'skip') attempt.start.restarts = event.restarts;
      break;
    case 'unmeasured':
      attempt.isPartlyMeasured = true;
      break;
    case 'again':
      attempt.retryCause = event.cause;
      break;
    case 'limit':
      attempt.timeLimitSeconds = event.seconds;
      break;
    case 'grow':
      attempt.growth = {
        resource: event.resource,
        had: event.had,
        amount: event.amount,
        isCapped: event.outcome === 'capped',
      };
      break;
    case 'ungrown':
      attempt.growthRefusal = { resource: event.resource, text: event.text };
      break;
    case 'slurm':
      attempt.slurmMessages += `${event.text}\n`;
      break;
    case 'culprit':
      attempt.culprit = { group: event.role === 'main' ? null : event.role, rank: event.rank, node: event.host };
      break;
    case 'peer':
      attempt.peers.push({ role: event.role, host: event.host, address: event.address, port: event.port || null });
      break;
    case 'usage':
      attempt.usage = { cpuSeconds: event.cpuMs / 1000, peakMemoryBytes: event.peakBytes };
      break;
  }
}

/** `log=120 log.main.0=64` */
function parseLogSizes(text: string): Map<string, number> | undefined {
  const sizes = new Map<string, number>();
  for (const pair of text.split(' ').filter(Boolean)) {
    const [name = '', bytes] = pair.split('=');
    sizes.set(name, Number(bytes));
  }
  return sizes.size > 0 ? sizes : undefined;
}

/** Slurm writes the CPUs of three nodes as `4(x2),8`. */
function sumCpus(text: string): number {
  let total = 0;
  for (const [, cpus, nodes = 1] of text.matchAll(/(\d+)(?:\(x(\d+)\))?/g)) total += Number(cpus) * Number(nodes);
  return total;
}
