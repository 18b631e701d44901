import type { ResourceSpec } from '../resolved.js';
import type { SourceLocation } from '../validation/source-location.js';

/** Refuses `ranks: gpus`, `cpus: share` and `memory: share` in a request that has no GPUs to count from. */
export function checkHasGpusIfNeeded({ gpus, ranks, cpus, memoryMb }: ResourceSpec, where: SourceLocation): void {
  if (gpus) return;
  for (const [key, value] of Object.entries({ ranks, cpus, memory: memoryMb })) {
    if (value === 'gpus' || value === 'share') {
      throw where.at(key).error(`"${value}" needs gpus.`, `Ask for gpus, or give ${key} a fixed value.`);
    }
  }
}
