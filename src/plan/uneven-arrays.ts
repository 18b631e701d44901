// The arrays of a sweep whose tasks differ in their resources, or that is paired with such a sweep by `on: each`.
import { type PlanLine, planText } from '../protocol/plan.js';
import { compressRanges, expandRanges } from '../slurm/job-rows.js';
import type { TaskSet } from '../spec/resolve/task-resources.js';
import { type ArrayLimits, chunkTasks, hasSeveralRequests } from './chunks.js';
import { shareParallel } from './lanes.js';
import type { Chunk } from './records.js';
import type { PlanContext, RunInput } from './run-input.js';

export interface UnevenArray {
  chunk: Chunk;
  set: TaskSet;
  /** Under `parallel`: the chunks that must have ended first. */
  after?: number[];
  /** By run id: the chunk of that run whose tasks have the same indices as this one's. */
  partners: Map<string, number>;
}

const tasksIn = ({ offset, indices }: Chunk): number[] => expandRanges(indices).map((index) => offset + index);

/** The chunks of the runs that this one is paired with, by run id. */
function pairedRuns({ needs }: RunInput, { latestSubmissionOf }: PlanContext): [string, Chunk[]][] {
  return needs.flatMap(({ id, on, pairs }): [string, Chunk[]][] => {
    const chunks = on === 'each' && !pairs ? latestSubmissionOf(id)?.chunks : undefined;
    return chunks ? [[id, chunks]] : [];
  });
}

export const isPairedWithUneven = (input: RunInput, context: PlanContext): boolean =>
  pairedRuns(input, context).some(([, chunks]) => hasSeveralRequests(chunks));

/** Slurm pairs tasks by their index in one array. So no array holds tasks whose partners are in different arrays. */
export function unevenArrays(input: RunInput, sets: readonly TaskSet[], context: PlanContext): UnevenArray[] {
  const paired = pairedRuns(input, context).map(([id, chunks]) => {
    const chunkOf = new Map(chunks.flatMap((chunk, at) => tasksIn(chunk).map((task) => [task, at])));
    return { id, chunks, chunkOf };
  });
  const arrays: UnevenArray[] = sets.flatMap((set) => {
    const byPartners = new Map<string, number[]>();
    for (const task of set.tasks) {
      const key = paired.map(({ chunkOf }) => chunkOf.get(task)).join();
      byPartners.get(key)?.push(task) ?? byPartners.set(key, [task]);
    }
    return [...byPartners.values()].flatMap((tasks) => {
      const candidates = paired.flatMap(({ id, chunks, chunkOf }) => {
        const at = chunkOf.get(tasks[0] as number);
        return at === undefined ? [] : [{ id, at, offset: (chunks[at] as Chunk).offset }];
      });
      return split(tasks, candidates[0]?.offset, context.limits).map((chunk) => {
        const partners = candidates.filter(({ offset }) => offset === chunk.offset);
        return { chunk, set, partners: new Map(partners.map(({ id, at }) => [id, at])) };
      });
    });
  });
  const firstTask = ({ chunk }: UnevenArray) => chunk.offset + Number.parseInt(chunk.indices, 10);
  arrays.sort((a, b) => firstTask(a) - firstTask(b));
  return withParallel(arrays, input.job.parallel);
}

/** With an offset, every chunk gets it. */
function split(tasks: readonly number[], offset: number | undefined, limits: ArrayLimits): Chunk[] {
  if (offset === undefined) return chunkTasks(tasks, limits);
  const indices = tasks.map((task) => task - offset);
  return chunkTasks(indices, limits).map((chunk) => ({ offset, indices: compressRanges(tasksIn(chunk)) }));
}

function withParallel(arrays: UnevenArray[], parallel: number | undefined): UnevenArray[] {
  if (parallel === undefined) return arrays;
  const sizes = arrays.map(({ chunk }) => tasksIn(chunk).length);
  return shareParallel(sizes, parallel).map((share, at) => {
    const array = arrays[at] as UnevenArray;
    return { ...array, chunk: { ...array.chunk, parallel: share.parallel }, after: share.after };
  });
}

/** Whether Slurm can pair every task with its partner in that run. */
export const isPairedWith = (arrays: readonly UnevenArray[], id: string): boolean =>
  arrays.every(({ partners }) => partners.has(id));

/** The plan's lines that tell the chunks apart. `linesOf` gives all that may depend on a set's resources. */
export function chunkPlanLines(arrays: readonly UnevenArray[], linesOf: (set: TaskSet) => PlanLine[]): PlanLine[] {
  const sets = [...new Set(arrays.map(({ set }) => set))];
  const texts = new Map(sets.map((set) => [set, textsByKey(linesOf(set))]));
  const all = [...texts.values()];
  const keys = [...new Set(all.flatMap((byKey) => [...byKey.keys()]))];
  const differing = keys.filter((key) => all.some((byKey) => byKey.get(key) !== all[0]?.get(key)));
  const plans = arrays.map(({ chunk, set, after, partners }) => {
    const queueing = planText([
      ['parallel', chunk.parallel],
      ['after_chunks', after?.join(' ')],
      ['paired_chunk', [...partners].map(([id, at]) => `${id} ${at}`)],
    ]);
    return queueing + differing.map((key) => texts.get(set)?.get(key) ?? '').join('');
  });
  return [
    ['chunk_keys', ['parallel', 'after_chunks', 'paired_chunk', ...differing].join(' ')],
    ['chunk_plan', plans],
  ];
}

function textsByKey(lines: readonly PlanLine[]): Map<string, string> {
  const texts = new Map<string, string>();
  for (const line of lines) texts.set(line[0], (texts.get(line[0]) ?? '') + planText([line]));
  return texts;
}
