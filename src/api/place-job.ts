import { statSync } from 'node:fs';
import { SortieError } from '../core/errors.js';
import { currentFolder } from '../core/this-machine.js';
import { localPath, splitClusterPath } from '../spec/local-paths.js';
import type { Job } from '../spec/types.js';
import { formatDuration } from '../spec/units.js';
import type { ClusterSet } from './cluster-set.js';
import { checkKnownCluster } from './known-clusters.js';
import type { Cluster, SubmitOptions } from './types.js';

/** Estimates this close count as a tie, which the order of the list decides. */
const TIE_MS = 5000;

/**
 * The one cluster that the job goes to, and the job as that cluster should get it.
 * Of several, it is the one that `alreadyChosen` gives, or else the one that can start the job first.
 */
export async function placeJob(
  clusters: ClusterSet,
  job: Job,
  options: SubmitOptions,
  alreadyChosen?: (names: readonly string[]) => Promise<string | undefined>,
): Promise<{ cluster: Cluster; job: Job }> {
  if (options.from !== undefined) return placeBesideRun(clusters, job, options);
  const { on } = clusters.options;
  const configured = Object.keys(clusters.config.clusters);
  // With only one to choose from, ssh can be on its way while the job is read.
  if (!on && configured.length === 1 && clusters.preferred === configured[0]) await clusters.open();
  const holder = options.file && splitClusterPath(options.file, options.cwd ?? currentFolder())?.cluster;
  const names = on ?? (holder ? [holder] : await clustersOfJob(job, options));
  if (!names.length) return { cluster: await clusters.open(), job };
  for (const name of names) checkKnownCluster(clusters.config, name);
  let name = names[0];
  if (names.length > 1) name = (await alreadyChosen?.(names)) ?? (await chooseEarliest(clusters, names, job, options));
  return { cluster: await clusters.open(name), job: { ...job, cluster: name } };
}

/** A run's frozen code is on its own cluster, so that is where a repetition goes. */
async function placeBesideRun(clusters: ClusterSet, job: Job, { from, signal }: SubmitOptions) {
  const { findRun } = await import('./find-run.js');
  const { cluster, run } = await findRun(clusters, from, { signal });
  const wanted = [clusters.options.on ?? job.cluster ?? cluster.name].flat();
  if (wanted.includes(cluster.name)) return { cluster, job: { ...job, cluster: cluster.name } };
  throw new SortieError('usage', `The code of ${run.id} is on ${cluster.name}, so --from cannot run it elsewhere.`, {
    hint: `Use \`sortie export ${cluster.name}:${run.id}\`, and run the unpacked folder with --on ${wanted[0]}.`,
  });
}

async function clustersOfJob(flags: Job, { file, format, cwd = currentFolder() }: SubmitOptions): Promise<string[]> {
  // A pipe can be read only once, and the submission needs it.
  const found = file === undefined ? undefined : statOf(localPath(cwd, file));
  const source = found && !found.isFile() && !found.isDirectory() ? {} : { file, format };
  const { readJob } = await import('../spec/job.js');
  return (await readJob({ ...source, flags, cwd })).clusters;
}

function statOf(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

async function chooseEarliest(clusters: ClusterSet, names: readonly string[], job: Job, options: SubmitOptions) {
  if (options.in) {
    throw new SortieError('usage', 'An allocation is on one cluster, but the job names several.', {
      hint: 'Choose one with --on.',
    });
  }
  const estimate = (cluster: Cluster, signal: AbortSignal) =>
    cluster.estimateStart({ ...job, cluster: names }, { ...options, signal });
  const answers = await Promise.all(names.map((name) => clusters.askQuietly(name, estimate, options.signal)));
  const now = Date.now();
  const offers = answers.flatMap((answer) =>
    answer.error ? [] : [{ name: answer.name, waitMs: Math.max(0, answer.value.getTime() - now) }],
  );
  const shortest = Math.min(...offers.map(({ waitMs }) => waitMs));
  const best = offers.find(({ waitMs }) => waitMs <= shortest + TIE_MS);
  const failures = answers.flatMap(({ name, error }) => (error ? [{ name, error }] : []));
  if (!best) throw noClusterError(failures);

  for (const { name, error } of failures) clusters.noteLeftOut(name, error);
  const when = ({ waitMs }: typeof best) => (waitMs < TIE_MS ? 'now' : `in about ${formatDuration(waitMs / 1000)}`);
  const others = offers.filter((offer) => offer !== best).map((offer) => `; ${offer.name} ${when(offer)}`);
  clusters.onNote?.(`Chose ${best.name}, which can start it ${when(best)}${others.join('')}.`);
  return best.name;
}

function noClusterError(failures: { name: string; error: SortieError }[]): SortieError {
  const errors = failures.map(({ error }) => error);
  const [first] = errors;
  if (first && errors.every(({ message }) => message === first.message)) return first;
  // A cluster that answered says more about the job than one that could not be reached.
  const mostTelling = errors.find(({ code }) => code !== 'connection_failed' && code !== 'login_required') ?? first;
  const reasons = failures.map(({ name, error }) => `\n  ${name}: ${error.message}`).join('');
  return new SortieError(mostTelling?.code ?? 'refused', `No cluster can take the job.${reasons}`, {
    hint: mostTelling?.hint ?? undefined,
  });
}
