import { compressRanges } from '../slurm/job-rows.js';
import type { Chunk } from './records.js';

/** Slurm takes at most 4,096 bytes of `--array`. */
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
  let done = 0;
  while (done < tasks.length) {
    const candidates = tasks.slice(done, done + chunkSize);
    const fitsAsItIs = (candidates.at(-1) as number) < maxArraySize;
    const offset = fitsAsItIs ? 0 : (candidates[0] as number);
    let indices = candidates.map((task) => task - offset).filter((index) => index < maxArraySize);
    while (compressRanges(indices).length > MAX_RANGES_LENGTH) {
      indices = indices.slice(0, Math.floor(indices.length * 0.9));
    }
    chunks.push({ offset, indices: compressRanges(indices) });
    done += indices.length;
  }
  return chunks;
}

export const hasSeveralRequests = (chunks: readonly Chunk[]): boolean => chunks.some(({ request }) => request);
