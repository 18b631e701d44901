// Finds the allocation that the user names.
import type { ClusterHandle } from '../api/cluster.js';
import type { Found } from '../api/find-run.js';
import { hasCachedTarget } from '../exec/target-cache.js';
import type { Context } from './command.js';
import { find } from './find-runs.js';

/** Like `find`, but a live allocation with that name is preferred to a newer run with it. */
export async function findAllocation(context: Context, ref: string | undefined): Promise<Found> {
  const found = await find(context, ref);
  const id = await found.cluster.preferAllocation(found.ref ?? '', found.run);
  return id === found.run.id ? found : { ...found, run: await found.cluster.get(id, { signal: context.signal }) };
}

/** The cluster on which this machine knows that allocation, which spares the round trip of `find`. */
export async function clusterOfKnownAllocation({ clusters }: Context, ref: string): Promise<ClusterHandle | undefined> {
  const name = clusters.preferred;
  return name && hasCachedTarget(name, ref) ? clusters.open(name) : undefined;
}
