// The laptop's memory of its allocations, which saves `exec` a round trip. The cluster checks it at every use.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SortieError } from '../../errors.js';
import { digest } from '../../plan/ids.js';
import { cacheFolder } from '../../xdg.js';
import type { Site } from '../site.js';
import type { Venue } from './venue.js';

const nameOf = (id: string) => id.replace(/-[^-]*$/, '');
const fileOf = (cluster: string, name: string) => join(cacheFolder(), 'allocations', digest(cluster, name));

export function rememberVenue({ spec, cacheKey }: Site, venue: Venue): void {
  const file = fileOf(spec.name, nameOf(venue.id));
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.${process.pid}`, JSON.stringify({ cacheKey, venue }));
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // Without it, the next command asks the cluster.
  }
}

/** Resolves to nothing, having run nothing, unless this machine knows the live allocation. */
export async function atRemembered<T>(
  site: Site,
  ref: string,
  work: (venue: Venue) => Promise<T | undefined>,
): Promise<T | undefined> {
  const known = recall(site.spec.name, ref);
  if (known?.cacheKey !== site.cacheKey) return undefined;
  try {
    return await work(known.venue);
  } catch (error) {
    // The project or the nodes that it objects to may be those of an earlier allocation.
    if (error instanceof SortieError && error.code === 'usage') return undefined;
    throw error;
  }
}

/** By name or id. It needs no connection. */
export function recall(cluster: string, ref: string): { cacheKey: string; venue: Venue } | undefined {
  const read = (name: string) => {
    try {
      return JSON.parse(readFileSync(fileOf(cluster, name), 'utf8')) as { cacheKey: string; venue: Venue };
    } catch {
      return undefined;
    }
  };
  const byId = read(nameOf(ref));
  return byId?.venue.id === ref ? byId : read(ref);
}
