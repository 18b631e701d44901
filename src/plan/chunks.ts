import { compressRanges } from '../slurm/job-rows.js';
import type { Chunk } from './records.js';

/** Slurm takes 4,096 bytes of `--array`. */
const MAX_RANGES_LENGTH = 4000;

export interface ArrayLimits {
  /** Indices must be below this. */
  maxArraySize: number;
  /** The most tasks in one array. */
  chunkSize: number;
}

/** Splits sorted task numbers into as few arrays as the limits allow. Where it can, a task's index is its number. */
export function chunkTasks(tasks: readonly number[], { maxArraySize, chunkSize }: ArrayLimits): Chunk[] {
  const chunks: Chunk[] = [];
  for (let from = 0; from < tasks.length; ) {
    const first = tasks[from] as number;
    let part = tasks.slice(from, from + chunkSize);
    const offset = (part.at(-1) as number) < maxArraySize ? 0 : first;
    part = part.filter((task) => task - offset < maxArraySize).map((task) => task - offset);
    while (compressRanges(part).length > MAX_RANGES_LENGTH) part = part.slice(0, Math.floor(part.length * 0.9));
    chunks.push({ offset, indices: compressRanges(part) });
    from += part.length;
  }
  return chunks;
}
