import { openCluster } from '../api/cluster.js';
import type { ClusterSet } from '../api/cluster-set.js';
import { locateCluster } from '../api/known-clusters.js';
import type { Cluster } from '../api/types.js';
import { hasCode, SortieError } from '../core/errors.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { Ssh } from '../transport/ssh.js';

/** The one session to a cluster, opened when it is first needed. */
export class Connection {
  #spec: ClusterSpec | undefined;
  #cluster: Cluster | undefined;
  #loginRefusal: SortieError | undefined;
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

  /** Sites ban users who keep failing to log in. After a refusal, this fails until the user has logged in by hand. */
  async use<T>(work: (cluster: Cluster) => Promise<T>): Promise<T> {
    const spec = await this.locate();
    const refusal = this.#loginRefusal;
    if (refusal && spec.ssh && !(await new Ssh(spec.ssh).isConnected())) throw refusal;
    if (this.#isClosed) throw new SortieError('closed', 'The dashboard has stopped.');
    this.#loginRefusal = undefined;
    this.#cluster ??= openCluster(spec, { onNote: this.onNote });
    try {
      return await work(this.#cluster);
    } catch (error) {
      if (hasCode(error, 'login_required')) this.#loginRefusal = error;
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#cluster?.close();
  }
}
