import type { Failure, Worker } from '../types.js';

export interface Start {
  round: number;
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
  round: number;
  time: number;
  code: number;
  cause: string;
  /** The job asked Slurm for another attempt. */
  requeued: boolean;
  /** The final size of each log, by file name. */
  logSizes: Map<string, number>;
}

/** What a job wrote about one attempt. */
export interface Attempt {
  number: number;
  start?: Start;
  exit?: Exit;
  readyAt?: number;
  note?: string;
  /** Why another attempt follows. */
  again?: string;
  culprit?: Failure;
  /** Slurm's messages that went to the log. */
  news: string;
  peers: (Worker & { role: string })[];
  usage?: { cpuSeconds: number; peakMemoryBytes: number };
}

/** The lines of an `events` file, by attempt, oldest first. Unknown events are passed over. */
export function readAttempts(events: readonly string[][]): Attempt[] {
  const attempts: Attempt[] = [];
  for (const [event, number, ...words] of events) {
    let attempt = attempts.at(-1);
    // An attempt that ended before it started leaves its number free for the next.
    if (attempt?.number !== Number(number) || (event === 'start' && attempt.exit)) {
      attempt = { number: Number(number), news: '', peers: [] };
      attempts.push(attempt);
    }
    apply(attempt, event, words);
  }
  return attempts;
}

function apply(attempt: Attempt, event: string | undefined, words: string[]): void {
  const [a = '', b = '', c = '', d = '', e = '', f = '', g = ''] = words;
  if (event === 'start') {
    const [round, time, restarts, memoryMb] = [Number(a), Number(b), Number(d), Number(g)];
    attempt.start = {
      round,
      time,
      slurmId: c,
      restarts,
      nodes: e.split(',').filter(Boolean),
      cpus: sumCpus(f),
      memoryMb,
    };
  } else if (event === 'exit') {
    const sizes = words
      .slice(5)
      .filter(Boolean)
      .map((pair): [string, number] => [pair.split('=')[0] ?? '', Number(pair.split('=')[1])]);
    const logSizes = new Map(sizes.length > 0 ? sizes : attempt.exit?.logSizes);
    attempt.exit = {
      time: Number(a),
      code: Number(b),
      cause: c,
      requeued: d === 'requeue',
      round: Number(e),
      logSizes,
    };
  } else if (event === 'stay' && attempt.exit) attempt.exit.requeued = false;
  else if (event === 'ready') attempt.readyAt = Number(a);
  else if (event === 'note') attempt.note = words.join(' ');
  else if (event === 'again') attempt.again = a;
  else if (event === 'slurm') attempt.news += `${words.join(' ')}\n`;
  else if (event === 'culprit') attempt.culprit = { group: a === 'main' ? null : a, rank: Number(b), node: c };
  else if (event === 'peer') attempt.peers.push({ role: a, host: c, address: d, port: Number(e) || null });
  else if (event === 'usage') attempt.usage = { cpuSeconds: Number(a) / 1000, peakMemoryBytes: Number(b) };
}

/** Slurm's `4(x2),8`. */
function sumCpus(text: string): number {
  return [...text.matchAll(/(\d+)(?:\(x(\d+)\))?/g)].reduce(
    (sum, [, cpus, nodes]) => sum + Number(cpus) * Number(nodes ?? 1),
    0,
  );
}
