// Packed sweeps: how many workers a submission gets, and which tasks they share out.
import { SortieError } from '../core/errors.js';
import type { PlanLine } from '../protocol/plan.js';
import { compressRanges } from '../slurm/job-rows.js';
import { MOST_WORKERS } from '../spec/keys/workers.js';
import { keysFromColumns } from '../spec/resolve/task-resources.js';
import type { JobSpec } from '../spec/resolved.js';
import type { ArrayLimits } from './chunks.js';
import { ranksPerNode } from './fit.js';
import type { Packing, RunHeader } from './records.js';
import type { RunInput } from './run-input.js';

/** With more tasks than this, a job for each is a burden on the cluster. */
const MANY_TASKS = 1000;

/** A sweep inside an allocation has no other way to run. */
const isPacked = (job: JobSpec, { kind, allocation }: Pick<RunHeader, 'kind' | 'allocation'>): boolean =>
  kind === 'sweep' && (job.workers !== undefined || allocation !== undefined);

/** Refuses keys that contradict each other, and notes what the user may not expect. */
export function checkPacking(
  { header, job, tasks }: Pick<RunInput, 'header' | 'job' | 'tasks'>,
  note: (text: string) => void,
): void {
  if (!tasks) {
    // In a pipeline, the key may be a default that is meant for its sweeps.
    if (job.workers && !header.pipeline)
      note(`${job.name} is not a sweep, so workers has no effect. For several processes, use ranks.`);
    return;
  }
  const invalid = (message: string, hint: string) => new SortieError('invalid_job', message, { hint });
  const { name, workers, slots = 1 } = job;
  if (job.slots && !workers) throw invalid(`${name} has slots but no workers.`, 'Add workers: 1, or more.');
  if (!isPacked(job, header)) {
    if (tasks.length > MANY_TASKS && keysFromColumns(job.source).length === 0) {
      note(
        `${name} makes a Slurm job of each of its ${tasks.length} tasks. If they are short, --workers N runs them in N jobs.`,
      );
    }
    return;
  }
  if (job.groups.length > 0 || job.mpi || (job.nodes ?? 1) * ranksPerNode(job) > 1) {
    throw invalid(
      `Each task of ${name} has several processes, and a worker runs only tasks of one.`,
      workers ? 'Leave out workers. Or for several tasks at once in a worker, use slots.' : 'Submit it without --in.',
    );
  }
  if (workers && job.parallel) {
    throw invalid(
      `${name} has both workers and parallel.`,
      'Leave out parallel: with workers, at most workers times slots tasks run at once.',
    );
  }
  const gpus = job.gpus?.[0]?.count;
  if (gpus && gpus % slots !== 0 && slots % gpus !== 0) {
    const outcome =
      gpus > slots ? `so each worker leaves ${gpus % slots} unused` : 'so some GPUs get more tasks than others';
    note(`${slots} slots cannot share ${gpus} GPUs evenly, ${outcome}. Make one number a multiple of the other.`);
  }
  if (slots > 1 && job.cpus === undefined && !gpus && !job.exclusive && !job.script) {
    note(`The ${slots} slots of a worker share its CPUs, and ${name} asks for no more than one. Add --cpus ${slots}.`);
  }
}

/** Undefined unless the submission is packed. `limits` count only outside an allocation. */
export function packingOf({ header, job, tasks, nextAttempts }: RunInput, limits: ArrayLimits): Packing | undefined {
  if (!tasks || !isPacked(job, header)) return undefined;
  const { slots = 1 } = job;
  const wanted = Math.min(job.workers ?? job.parallel ?? MOST_WORKERS, MOST_WORKERS, Math.ceil(tasks.length / slots));
  const workers = header.allocation ? wanted : Math.min(wanted, limits.chunkSize);
  // The spare starts when a worker ends with tasks left, which needs no client.
  const hasSpare = !header.allocation && workers < limits.chunkSize;

  const byAttempt = new Map<number, number[]>();
  for (const task of tasks) {
    const attempt = nextAttempts?.get(task) ?? 1;
    byAttempt.get(attempt)?.push(task) ?? byAttempt.set(attempt, [task]);
  }
  const sets = [...byAttempt].map(([attempt, some]) => ({ attempt, tasks: compressRanges(some) }));
  return { workers, jobs: hasSpare ? workers + 1 : workers, slots, sets };
}

/** How many Slurm jobs a submission queues, at most. */
export function jobCountOf({ header, job, tasks }: RunInput): number {
  if (header.jobs) return 0;
  return tasks ? Math.min(tasks.length, job.workers ?? Infinity) + (job.workers ? 1 : 0) : 1;
}

export function packingLines(packing: Packing | undefined, { workers, timeSeconds }: JobSpec): PlanLine[] {
  if (!packing) return [];
  const items = packing.sets.flatMap(({ tasks, attempt }) => tasks.split(',').map((range) => `${range}:${attempt}:0:`));
  return [
    ['workers', packing.workers],
    ['slots', packing.slots],
    // Without workers, the time limit is that of a task.
    ['one_task', workers === undefined && Number.isFinite(timeSeconds)],
    ['todo', items],
  ];
}
