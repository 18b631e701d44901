// Builds the long-lived objects of one cluster. Each feature declares the few of them that it needs.
import { batched } from '../core/batch.js';
import { TargetCache } from '../exec/target-cache.js';
import type { ImagePreparer } from '../images/index.js';
import { FactsCache } from '../inventory/facts.js';
import type { CancelRequest } from '../runs/cancel.js';
import type { StatusRequest } from '../runs/details.js';
import type { LabelRequest } from '../runs/label.js';
import { RunReader } from '../runs/reader.js';
import { findRuns } from '../runs/refs.js';
import { Repairer } from '../runs/repair.js';
import { Watcher } from '../runs/watcher.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { Knowledge } from '../state/knowledge.js';
import type { ClusterInfo } from '../state/status.js';
import { Agent, type AgentOptions } from '../transport/agent.js';

export type ClusterServices = ReturnType<typeof createServices>;

export function createServices(cluster: ClusterSpec, options: AgentOptions) {
  const note = (text: string) => options.onNote?.(text);
  // Names the cluster and its root in this machine's caches.
  const cacheKey = JSON.stringify([cluster.ssh ?? cluster.name, cluster.root, cluster.slurmCluster].filter(Boolean));

  const agent = new Agent(cluster, options);
  const facts = new FactsCache(agent, cacheKey);
  const knowledge = new Knowledge();
  const clusterInfo = (): ClusterInfo => {
    const { store = '', home = '' } = agent.greeting ?? {};
    return { cluster: cluster.name, store, home, facts: facts.latest };
  };
  const repairer = new Repairer({ agent, knowledge, clusterInfo });
  const reader = new RunReader({ agent, knowledge, repairer, facts, clusterInfo });
  const watcher = new Watcher(agent, reader);

  let imagePreparer: ImagePreparer | undefined;
  async function loadImagePreparer(): Promise<ImagePreparer> {
    const images = await import('../images/index.js');
    imagePreparer ??= new images.ImagePreparer({ agent, cluster, note });
    return imagePreparer;
  }

  return {
    cluster,
    cacheKey,
    note,
    agent,
    facts,
    repairer,
    reader,
    watcher,
    loadImagePreparer,
    targetCache: new TargetCache(cluster.name, cacheKey),
    upFolders: new Map<string, string>(),
    relayedPorts: new Set<string>(),
    /** Calls of one of these that are made at the same moment share one request. */
    batched: {
      find: batched((refs: (string | undefined)[]) => findRuns(reader, refs, 'detail')),
      status: batched(async (requests: StatusRequest[]) => {
        const { readDetailedStatuses } = await import('../runs/details.js');
        return readDetailedStatuses({ agent, reader }, requests);
      }),
      label: batched(async (requests: LabelRequest[]) => {
        const { labelRuns } = await import('../runs/label.js');
        return labelRuns({ agent, reader }, requests);
      }),
      cancel: batched(async (runs: CancelRequest[]) => {
        const { cancelRuns } = await import('../runs/cancel.js');
        return cancelRuns({ agent, reader, watcher, note }, runs);
      }),
    },
  };
}
