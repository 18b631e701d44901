// From a name to held nodes.
import type { ExecOptions, ExecResult } from '../client/api.js';
import { siteOf } from '../client/cluster.js';
import { recall } from '../client/inside/remembered.js';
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

/** Spares the round trip of `find`. Resolves to nothing, having run nothing, unless the allocation is known here. */
export async function execIfKnown(
  { clusters }: Context,
  ref: string,
  words: readonly string[],
  options: ExecOptions,
): Promise<ExecResult[] | undefined> {
  const name = clusters.preferred;
  if (!name || !recall(name, ref)) return undefined;
  const site = siteOf(await clusters.open(name));
  return (await import('../client/inside/exec.js')).execRemembered(site, ref, words, options);
}
