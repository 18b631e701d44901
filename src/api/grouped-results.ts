import { SortieError } from '../core/errors.js';
import { groupResults } from '../runs/result-groups.js';
import { withoutRepeatedTasks } from '../runs/results.js';
import type { ResultGroup } from '../state/types.js';
import type { Cluster, GroupOptions } from './types.js';

export async function readGroupedResults(
  cluster: Cluster,
  runs: Parameters<Cluster['groupResults']>[0],
  options: GroupOptions,
): Promise<ResultGroup[]> {
  const { signal } = options;
  const refs = typeof runs === 'object' && 'experiment' in runs ? await idsOf(cluster, runs.experiment, signal) : runs;
  const tables = [refs].flat().map(async (ref) => (await cluster.get(ref, { signal })).results({ signal }));
  return groupResults(withoutRepeatedTasks((await Promise.all(tables)).flat()), options).groups;
}

/** Oldest first. */
async function idsOf(cluster: Cluster, experiment: string, signal: AbortSignal | undefined): Promise<string[]> {
  const runs = await cluster.list({ experiment, all: true, signal });
  if (runs.length > 0) return runs.map(({ id }) => id).reverse();
  throw new SortieError('not_found', `No run on ${cluster.name} has the experiment ${JSON.stringify(experiment)}.`);
}
