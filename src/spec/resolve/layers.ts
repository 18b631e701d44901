import { relativeImageFile } from '../keys/image.js';
import { jobShape } from '../keys/index.js';
import { checkExists, localPath } from '../local-paths.js';
import type { Job } from '../types.js';
import { type KeyPath, type Origin, objectOrigin, SourceLocation } from '../validation/source-location.js';
import { withAbsolutePaths } from './absolute-paths.js';

/** One source of job keys, such as a file or the flags. It is validated, and its local paths are absolute. */
export interface Layer {
  job: Job;
  origin: Origin;
}

export function readLayer(value: unknown, origin: Origin, folder: string): Layer {
  const job = jobShape.read(value, new SourceLocation(origin));
  checkImages(job, folder, new SourceLocation(origin));
  return { job: withAbsolutePaths(job, folder), origin };
}

/** Points an error about the merged job at the highest layer that states the value. Layers come lowest first. */
export function layeredOrigin(layers: Layer[]): Origin {
  const fallback = objectOrigin('invalid_job');
  return {
    code: 'invalid_job',
    describe(path, part) {
      // A pipeline's job may have the value from the top level.
      const inherited = path[0] === 'jobs' && path.length > 2 && !layers.some(({ job }) => depthIn(job, path) > 2);
      const steps = inherited ? path.slice(2) : path;
      const deepest = Math.max(1, ...layers.map(({ job }) => depthIn(job, steps)));
      const layer = layers.findLast(({ job }) => depthIn(job, steps) === deepest);
      return layer ? layer.origin.describe(steps, part) : fallback.describe(path, part);
    },
  };
}

/** How many steps of the path exist in the value. */
function depthIn(value: unknown, [step, ...rest]: KeyPath): number {
  if (step === undefined || typeof value !== 'object' || !value || !Object.hasOwn(value, step)) return 0;
  return 1 + depthIn((value as Record<string | number, unknown>)[step], rest);
}

/** Done for each layer, because only here is it known that a path was relative, and so must be local. */
function checkImages(job: Job, folder: string, where: SourceLocation): void {
  const file = relativeImageFile(job.image);
  if (file) checkExists(localPath(folder, file.path), where.at('image'), 'file');
  for (const key of ['groups', 'jobs'] as const) {
    for (const [name, part] of Object.entries(job[key] ?? {})) checkImages(part, folder, where.at(key, name));
  }
}
