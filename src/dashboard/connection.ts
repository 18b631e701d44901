import type { Cluster } from '../client/api.js';
import { openCluster } from '../client/cluster.js';
import type { ClusterSet } from '../cluster-set.js';
import { SortieError } from '../errors.js';
import { locateCluster } from '../known-clusters.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { Ssh } from '../transport/ssh.js';

/** The one session to a cluster, opened when it is first needed. */
export class Connection {
  #spec: ClusterSpec | undefined;
  #cluster: Cluster | undefined;
  #refusal: SortieError | undefined;
  #isClosed = false;

  constructor(
    readonly name: string,
    readonly clusters: ClusterSet,
    readonly onNote: ((text: string) => void) | undefined,
  ) {}

  async locate(): Promise<ClusterSpec> {
    const { config, options } = this.clusters;
    this.#spec ??= await locateCluster(config, this.name, { signal: options.signal, onNote: this.onNote });
    return this.#spec;
  }

  /** Sites ban those who keep failing to log in, so after a refusal this waits for the user's own login. */
  async ask<T>(question: (cluster: Cluster) => Promise<T>): Promise<T> {
    const spec = await this.locate();
    const refusal = this.#refusal;
    if (refusal && spec.ssh && !(await new Ssh(spec.ssh).isConnected())) throw refusal;
    if (this.#isClosed) throw new SortieError('closed', 'The dashboard has stopped.');
    this.#refusal = undefined;
    this.#cluster ??= openCluster(spec, { onNote: this.onNote });
    try {
      return await question(this.#cluster);
    } catch (error) {
      if (error instanceof SortieError && error.code === 'login_required') this.#refusal = error;
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#cluster?.close();
  }
}
