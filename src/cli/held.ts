// From a name to held nodes.
import { siteOf } from '../client/cluster.js';
import { recall } from '../client/inside/remembered.js';
import type { Site } from '../client/site.js';
import type { Found } from '../find-run.js';
import type { Context } from './command.js';
import { find } from './refs.js';

/** Like `find`, but a live allocation of that name comes before a newer run of it. */
export async function findAllocation(context: Context, ref: string | undefined): Promise<Found> {
  const found = await find(context, ref);
  const { allocationNamed } = await import('../client/inside/venue.js');
  const id = await allocationNamed(siteOf(found.cluster), found.ref ?? '', found.run.id);
  return id === found.run.id ? found : { ...found, run: await found.cluster.get(id, { signal: context.signal }) };
}

/** The cluster on which this machine knows that allocation, which spares the round trip of `find`. */
export async function rememberedSite({ clusters }: Context, ref: string): Promise<Site | undefined> {
  const name = clusters.preferred;
  return name && recall(name, ref) ? siteOf(await clusters.open(name)) : undefined;
}
