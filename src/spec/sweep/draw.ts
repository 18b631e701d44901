// Random points of a sweep. A seed gives the same points on every machine and in every version, and more samples
// give the same points plus new ones. So do not change how numbers are drawn.

import { createHash, randomInt } from 'node:crypto';
import type { Job } from '../job-types.js';
import type { Axis } from './axis.js';
import { isChoices } from './axis.js';

const RANDOM_BYTES = 6;
/** In a larger grid, a point is hardly ever drawn twice. */
const LARGEST_SHUFFLED = 2 ** 44;
const SEEDS = 1e9;

/** From 0 up to 1. The same words give the same number. */
function fractionOf(...words: (string | number)[]): number {
  return createHash('sha256').update(words.join('\0')).digest().readUIntBE(0, RANDOM_BYTES) / 256 ** RANDOM_BYTES;
}

/**
 * Writes a seed into a job that draws samples and names none, so that the run records it.
 * All jobs of a pipeline share it. With a `key`, submitting again must mean the same points.
 */
export function withSampleSeed(job: Job): Job {
  const draws = [job, ...Object.values(job.jobs ?? {})].some(({ samples }) => samples !== undefined);
  if (!draws || job.sampleSeed !== undefined) return job;
  const sampleSeed = job.key ? Math.floor(fractionOf(job.experiment ?? '', job.key) * SEEDS) : randomInt(SEEDS);
  return { ...job, sampleSeed };
}

/** `samples` different numbers below `total`, in rising order. It is the start of a Fisher-Yates shuffle. */
export function drawIndices(total: number, samples: number, seed: number): number[] {
  const moved = new Map<number, number>();
  const drawn = Array.from({ length: samples }, (_, turn) => {
    const other = turn + Math.floor(fractionOf(seed, turn) * (total - turn));
    const index = moved.get(other) ?? other;
    moved.set(other, moved.get(turn) ?? turn);
    return index;
  });
  return drawn.sort((a, b) => a - b);
}

export const canShuffle = (total: number): boolean => total <= LARGEST_SHUFFLED;

/** One axis's value for one sample. It does not depend on the other axes. */
export function drawValue(name: string, axis: Axis, sample: number, seed: number): string {
  const fraction = fractionOf(seed, name, sample);
  return axis.valueAt(isChoices(axis) ? Math.floor(fraction * axis.count) : fraction);
}
