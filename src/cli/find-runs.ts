// Finds the runs that the user names: by a ref (an id, a name or a Slurm id), or by an experiment.
import { type Found, findRun } from '../api/find-run.js';
import type { Cluster, Run } from '../api/types.js';
import { hasCode, SortieError } from '../core/errors.js';
import { LIVE_STATES } from '../state/run-states.js';
import type { RunStatus } from '../state/types.js';
import type { Context } from './command.js';
import { usageError } from './errors.js';
import { recentRuns } from './recent-runs.js';

const MAX_LISTED_IDS = 5;

/** Without a ref, it finds the newest run. */
export async function find({ clusters, signal }: Context, ref: string | undefined): Promise<Found> {
  const lastSeen = (id: string) => recentRuns().find((run) => run.id === id)?.cluster;
  try {
    return await findRun(clusters, ref, { signal, lastSeen });
  } catch (error) {
    if (!hasCode(error, 'not_found')) throw error;
    const elsewhere = recentRuns().find(({ name, cluster }) => name === ref && cluster !== clusters.preferred);
    if (!elsewhere) throw error;
    throw new SortieError('not_found', error.message, { hint: `Did you mean ${elsewhere.cluster}:${ref}?` });
  }
}

export async function findRuns(context: Context, refs: readonly string[]): Promise<Run[]> {
  return distinctRuns(await Promise.all(refs.map((ref) => find(context, ref))));
}

/** For each cluster, the refs to hand to its library calls. One such as `12_3` stays, since it may mean a task. */
export async function findByCluster(context: Context, refs: readonly string[]): Promise<Map<Cluster, string[]>> {
  const byCluster = new Map<Cluster, string[]>();
  for (const { cluster, run, ref } of await Promise.all(refs.map((each) => find(context, each)))) {
    byCluster.set(cluster, [...(byCluster.get(cluster) ?? []), ref && taskIndexIn(ref) ? ref : run.id]);
  }
  return byCluster;
}

/** Drops repeats and keeps the order. `12_3` and `12_4` both stay: they are two tasks of one run. */
export function distinctRuns(found: readonly Found[]): Run[] {
  const runs = new Map<string, Run>();
  for (const { cluster, run, ref } of found) runs.set(`${cluster.name} ${run.id} ${taskIndexIn(ref)}`, run);
  return [...runs.values()];
}

/** The `3` of a Slurm id such as `12_3`. */
export const taskIndexIn = (ref = ''): string | undefined => /^\d+_(\d+)$/.exec(ref)?.[1];

/** Whether the run was asked for by a name, which other runs may share. */
export const wasFoundByName = ({ ref, run }: Found): boolean => ref !== run.id && ref === run.snapshot.name;

/** If there are several, the name is ambiguous, and that is an error unless the user gave --all. */
export async function liveRunsWithSameName(
  context: Context,
  found: Found,
  all: boolean | undefined,
): Promise<RunStatus[]> {
  if (!wasFoundByName(found)) return [];
  const live = await found.cluster.list({ name: found.ref, state: LIVE_STATES, signal: context.signal });
  if (live.length <= 1 || all) return live;
  const ids = live.slice(0, MAX_LISTED_IDS).map(({ id }) => id);
  if (live.length > ids.length) ids.push('...');
  throw new SortieError('ambiguous', `${live.length} live runs are named ${found.ref}: ${ids.join(', ')}.`, {
    hint: 'Name one by its id, or add --all.',
  });
}

/** The runs of each experiment in turn. */
export async function listExperiments(context: Context, experiments: readonly string[]): Promise<RunStatus[]> {
  const lists = await Promise.all([...new Set(experiments)].map((experiment) => listExperiment(context, experiment)));
  return lists.flat();
}

/** Oldest first. */
async function listExperiment({ clusters, signal }: Context, experiment: string): Promise<RunStatus[]> {
  const runs = await clusters.list({ experiment, all: true, signal });
  if (runs.length) return runs.reverse();
  throw new SortieError('not_found', `No run belongs to the experiment ${JSON.stringify(experiment)}.`, {
    hint: '`sortie ls --all` lists runs with their experiments.',
  });
}

/** The `Run` that a listed status belongs to. */
async function handleOf({ clusters, signal }: Context, status: RunStatus): Promise<Run> {
  const cluster = await clusters.open(status.cluster);
  return cluster.get(status.id, { signal });
}

export const handlesOf = (context: Context, statuses: readonly RunStatus[]): Promise<Run[]> =>
  Promise.all(statuses.map((status) => handleOf(context, status)));

export function requireRefsOrExperiment(
  command: string,
  refs: readonly string[],
  experiment: readonly string[] | undefined,
): void {
  const hint = `Write \`sortie ${command} REF\` or \`sortie ${command} --experiment E\`. \`sortie ls\` lists runs.`;
  if (refs.length === 0 && experiment === undefined) throw usageError('Which run?', hint);
  if (refs.length > 0 && experiment !== undefined) throw usageError('Runs and --experiment do not go together.', hint);
}
