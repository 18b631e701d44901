// `sortie run CLUSTER:PATH`: a batch script that lies on the cluster.
import { SortieError } from '../../core/errors.js';
import { operations } from '../../protocol/operations.js';
import type { ClusterFile } from '../../spec/formats/conversion.js';
import { splitClusterPath } from '../../spec/local-paths.js';
import { fromCurrentFolder } from '../../spec/resolve/in-place.js';
import type { JobSpec } from '../../spec/resolved.js';
import { MOST_TEXT_BYTES } from '../../spec/text/text-file.js';
import type { Agent } from '../../transport/agent.js';
import type { SubmitServices } from './services.js';

/** Undefined unless the file is given as CLUSTER:PATH. */
export async function readIfOnCluster(
  { agent, cluster }: SubmitServices,
  { file, cwd, signal }: { file?: string; cwd: string; signal?: AbortSignal },
): Promise<ClusterFile | undefined> {
  const named = splitClusterPath(file, cwd);
  if (!named) return undefined;
  if (named.cluster !== cluster.name) {
    throw new SortieError('usage', `There is no local file ${file}, and the job is for ${cluster.name}.`, {
      hint: `A script on a cluster runs on that cluster. One on this cluster is ${cluster.name}:${named.path}.`,
    });
  }
  return readClusterFile(agent, fromCurrentFolder(named.path, cwd, cluster), signal);
}

/** The path may use the cluster's variables. */
export async function readClusterFile(agent: Agent, path: string, signal?: AbortSignal): Promise<ClusterFile> {
  const reply = Buffer.concat(
    await agent.call(operations.readScript, { path, limit: MOST_TEXT_BYTES + 1 }, { signal }),
  );
  const pathEnd = reply.indexOf(0);
  return { path: reply.toString('utf8', 0, pathEnd), content: reply.subarray(pathEnd + 1) };
}

/** The script is read first, so after a sync the job would run its old text among the new files. */
export function refuseSync({ workdir }: JobSpec): void {
  if (workdir.kind !== 'remote' || !workdir.root) return;
  throw new SortieError('usage', 'The script lies on the cluster, so it has no project to sync.', {
    hint: "Leave out --sync, or name the project's own copy of the script.",
  });
}
