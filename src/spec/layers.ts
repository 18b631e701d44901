import { checkRelativeImage } from './image.js';
import { jobShape } from './job-shape.js';
import { anchorPaths } from './local-paths.js';
import { type Origin, objectOrigin, type Path, Spot } from './origin.js';
import type { Job } from './types.js';

/** One validated description, with absolute local paths. */
export interface Layer {
  job: Job;
  origin: Origin;
}

export function readLayer(value: unknown, origin: Origin, folder: string): Layer {
  const job = jobShape.read(value, new Spot(origin));
  checkImages(job, folder, new Spot(origin));
  return { job: anchorPaths(job, folder), origin };
}

/** Places a value of the merged job in the highest layer that states it. Layers come lowest first. */
export function layeredOrigin(layers: Layer[]): Origin {
  const fallback = objectOrigin('invalid_job');
  return {
    code: 'invalid_job',
    place(path, part) {
      // A pipeline's job may have the value from the top level.
      const inherited = path[0] === 'jobs' && path.length > 2 && !layers.some(({ job }) => depthIn(job, path) > 2);
      const steps = inherited ? path.slice(2) : path;
      const deepest = Math.max(1, ...layers.map(({ job }) => depthIn(job, steps)));
      const layer = layers.findLast(({ job }) => depthIn(job, steps) === deepest);
      return layer ? layer.origin.place(steps, part) : fallback.place(path, part);
    },
  };
}

function depthIn(value: unknown, [step, ...rest]: Path): number {
  if (step === undefined || typeof value !== 'object' || !value || !Object.hasOwn(value, step)) return 0;
  return 1 + depthIn((value as Record<string | number, unknown>)[step], rest);
}

function checkImages(job: Job, folder: string, spot: Spot): void {
  checkRelativeImage(job.image, folder, spot.at('image'));
  for (const key of ['groups', 'jobs'] as const) {
    for (const [name, part] of Object.entries(job[key] ?? {})) checkImages(part, folder, spot.at(key, name));
  }
}
