import type { ImagePreparer } from '../../images/index.js';
import type { FactsCache } from '../../inventory/facts.js';
import type { ClusterSpec } from '../../spec/resolved.js';
import type { Agent } from '../../transport/agent.js';
import type { RunReader } from '../reader.js';

/** What it takes to submit to one cluster. */
export interface SubmitServices {
  agent: Agent;
  cluster: ClusterSpec;
  /** Names the cluster and its root in this machine's caches. */
  cacheKey: string;
  reader: RunReader;
  facts: FactsCache;
  /** Containers and proxies are rare, so their code is loaded only for a job that has one. */
  loadImagePreparer(): Promise<ImagePreparer>;
  note(text: string): void;
}
