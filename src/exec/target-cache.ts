// This machine's cache of its allocations' exec targets, which saves `exec` a round trip.
// The cluster checks a cached target each time that it is used.
import { join } from 'node:path';
import { readCacheFile, writeCacheFile } from '../core/cache-file.js';
import { hasCode } from '../core/errors.js';
import { cacheFolder } from '../core/xdg.js';
import { digest } from '../plan/ids.js';
import type { ExecTarget } from './target.js';

interface CachedTarget {
  cacheKey: string;
  target: ExecTarget;
}

export class TargetCache {
  readonly #clusterName: string;
  readonly #cacheKey: string;

  constructor(clusterName: string, cacheKey: string) {
    this.#clusterName = clusterName;
    this.#cacheKey = cacheKey;
  }

  write(target: ExecTarget): void {
    const cached: CachedTarget = { cacheKey: this.#cacheKey, target };
    writeCacheFile(fileOf(this.#clusterName, nameOf(target.id)), cached);
  }

  /** Does `work` at the cached target of this name or id. Resolves to nothing if there is none, or it is out of date. */
  async use<T>(ref: string, work: (target: ExecTarget) => Promise<T | undefined>): Promise<T | undefined> {
    const cached = find(this.#clusterName, ref);
    if (cached?.cacheKey !== this.#cacheKey) return undefined;
    try {
      return await work(cached.target);
    } catch (error) {
      // The project or the nodes that it objects to may be those of an earlier allocation.
      if (hasCode(error, 'usage')) return undefined;
      throw error;
    }
  }
}

/** It needs no connection, so a caller can ask before it opens the cluster. */
export const hasCachedTarget = (clusterName: string, ref: string): boolean => find(clusterName, ref) !== undefined;

function find(clusterName: string, ref: string): CachedTarget | undefined {
  const byId = read(clusterName, nameOf(ref));
  return byId?.target.id === ref ? byId : read(clusterName, ref);
}

const read = (clusterName: string, name: string) => readCacheFile<CachedTarget>(fileOf(clusterName, name));
const nameOf = (id: string) => id.replace(/-[^-]*$/, '');
const fileOf = (clusterName: string, name: string) => join(cacheFolder(), 'exec-targets', digest(clusterName, name));
