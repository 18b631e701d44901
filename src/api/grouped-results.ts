import { SortieError } from '../core/errors.js';
import { groupResults } from '../runs/result-groups.js';
import { withoutRepeatedTasks } from '../runs/results.js';
import type { ResultGroup } from '../state/types.js';
import type { Cluster, GroupOptions } from './types.js';

type Runs = Parameters<Cluster['groupResults']>[0];

export async function readGroupedResults(
  cluster: Cluster,
  runs: Runs,
  options: GroupOptions = { by: [] },
): Promise<ResultGroup[]> {
  const { signal } = options;
  const refs = await refsOf(cluster, runs, signal);
  const tables = refs.map(async (ref) => (await cluster.get(ref, { signal })).results({ signal }));
  return groupResults(withoutRepeatedTasks((await Promise.all(tables)).flat()), options).groups;
}

/** Those of an experiment come oldest first. */
async function refsOf(cluster: Cluster, runs: Runs, signal: AbortSignal | undefined): Promise<readonly string[]> {
  if (Array.isArray(runs)) return runs;
  const { experiment } = (runs ?? {}) as { experiment?: unknown };
  if (typeof experiment !== 'string') {
    throw new SortieError('usage', 'groupResults needs a list of runs, or an experiment.');
  }
  const listed = await cluster.list({ experiment, all: true, signal });
  if (listed.length > 0) return listed.map(({ id }) => id).reverse();
  throw new SortieError('not_found', `No run on ${cluster.name} has the experiment ${JSON.stringify(experiment)}.`);
}
