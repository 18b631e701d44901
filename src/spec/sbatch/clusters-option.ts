// sbatch's --clusters. sortie follows a job on the cluster that the config names, so a job cannot go to another.

import type { Job } from '../job-types.js';
import type { ClusterSpec } from '../resolved.js';
import { mapValues } from '../validation/plain-data.js';
import { quoted, type SourceLocation } from '../validation/source-location.js';

type Target = Pick<ClusterSpec, 'name' | 'slurmCluster'>;

/** Slurm's `--clusters` also takes a list, and the word `all`. */
export const isOneSlurmCluster = (text: string): boolean => /^\w[\w.-]*$/.test(text) && !/^all$/i.test(text);

/** Drops the option wherever it repeats the cluster's `slurmCluster`, and refuses any other value. */
export function withoutClustersOption(job: Job, cluster: Target, where: SourceLocation): Job {
  const result = { ...job };
  if (job.sbatch) result.sbatch = otherOptions(job.sbatch, cluster, where.at('sbatch'));
  if (job.script?.components) {
    const components = job.script.components.map((each) => otherOptions(each, cluster, where.at('script')));
    result.script = { ...job.script, components };
  }
  if (job.jobs) {
    result.jobs = mapValues(job.jobs, (each, name) => withoutClustersOption(each, cluster, where.at('jobs', name)));
  }
  return result;
}

function otherOptions<Value>(
  { clusters, ...others }: Record<string, Value>,
  { name, slurmCluster }: Target,
  where: SourceLocation,
): Record<string, Value> {
  const asked = String(clusters).trim().toLowerCase();
  if (!clusters || asked === slurmCluster) return others;
  const configured = slurmCluster ? `is set to Slurm's cluster ${slurmCluster}` : 'has no slurmCluster';
  const hint = isOneSlurmCluster(asked)
    ? `Set \`slurmCluster: ${asked}\` for ${name} in the config, or add a cluster that has it and choose that with --on.`
    : 'Add a cluster to the config for each, with its `slurmCluster`. With --on A,B, the first that can start gets the job.';
  throw where.at('clusters').keyError(`--clusters asks for ${quoted(asked)}, but ${name} ${configured}.`, hint);
}
