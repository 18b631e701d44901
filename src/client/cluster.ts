import type { Readable, Writable } from 'node:stream';
import { unlessAborted } from '../abort.js';
import { SortieError } from '../errors.js';
import type { ClusterSpec } from '../spec/resolved.js';
import type { Job } from '../spec/types.js';
import type { LinkOptions } from '../transport/link.js';
import type * as api from './api.js';
import { inspect } from './observe.js';
import { makeFinder } from './refs.js';
import { AllocationHandle, RunHandle } from './run.js';
import { Site } from './site.js';
import type { Plan, RunStatus } from './types.js';

const ATTEND_MS = 3000;

/** Starts connecting at once, so that ssh's round trips pass while the caller gets ready. */
export function openCluster(spec: ClusterSpec, options: LinkOptions = {}): api.Cluster {
  const site = new Site(spec, options);
  site.link.session().catch(() => {});
  return new ClusterHandle(site);
}

/** For commands that need more than the public methods. */
export const siteOf = (cluster: api.Cluster): Site => sites.get(cluster) as Site;
const sites = new WeakMap<api.Cluster, Site>();

class ClusterHandle implements api.Cluster {
  readonly name: string;
  readonly #site: Site;
  #isPlanOnly = false;

  constructor(site: Site) {
    this.#site = site;
    this.name = site.spec.name;
    sites.set(this, site);
  }

  async submit(job: Job, options: api.SubmitOptions = {}): Promise<api.Run> {
    return new RunHandle(this.#site, {
      id: await (await import('./submit/index.js')).submitJob(this.#site, job, options),
    });
  }

  async plan(job: Job, options: api.SubmitOptions = {}): Promise<Plan> {
    this.#isPlanOnly = true;
    return (await import('./submit/index.js')).planJob(this.#site, job, options);
  }

  async estimateStart(job: Job, options: api.SubmitOptions = {}): Promise<Date> {
    return (await import('./submit/index.js')).estimateStart(this.#site, job, options);
  }

  async up(job: Job, options: api.UpOptions = {}): Promise<api.Allocation> {
    return new AllocationHandle(this.#site, {
      id: await (await import('./submit/up.js')).holdNodes(this.#site, job, options),
    });
  }

  async get(ref?: string, { signal }: api.CallOptions = {}): Promise<api.Run> {
    return new RunHandle(
      this.#site,
      await unlessAborted(this.#site.service(makeFinder)(ref?.toString()), signal),
      true,
    );
  }

  async current(): Promise<api.Run> {
    const id = process.env.SORTIE_RUN_ID;
    if (id) return this.get(id);
    throw new SortieError('usage', 'This process is not part of a run.', { hint: 'Use get() with a name or an id.' });
  }

  async list(options: api.ListOptions = {}): Promise<RunStatus[]> {
    return (await import('./list.js')).listRuns(this.#site, options);
  }

  async remove(...[runs, options]: Parameters<api.Cluster['remove']>): Promise<RunStatus[]> {
    return (await import('./remove.js')).removeRuns(this.#site, runs, options);
  }

  async exec(...[words, options = {}]: Parameters<api.Cluster['exec']>): Promise<api.ExecResult> {
    return (await import('./inside/exec.js')).execOnLogin(this.#site, words, options);
  }

  async upload(source: string | Readable, target: string, options: api.TransferOptions = {}): Promise<api.Transfer> {
    return (await import('./transfer/copy.js')).upload(this.#site, source, target, options);
  }

  async download(source: string, target: string | Writable, options: api.TransferOptions = {}): Promise<api.Transfer> {
    return (await import('./transfer/copy.js')).download(this.#site, source, target, options);
  }

  async nodes(options: Parameters<api.Cluster['nodes']>[0] = {}): ReturnType<api.Cluster['nodes']> {
    return (await import('./inventory.js')).listNodes(this.#site, options);
  }

  async gpus(options: api.CallOptions = {}): ReturnType<api.Cluster['gpus']> {
    return (await import('./inventory.js')).listGpus(this.#site, options);
  }

  async partitions(options: api.CallOptions = {}): ReturnType<api.Cluster['partitions']> {
    return (await import('./inventory.js')).listPartitions(this.#site, options);
  }

  async check(options: api.CallOptions = {}): Promise<api.Check[]> {
    return (await import('./check.js')).checkCluster(this.#site, options);
  }

  /** Before it goes, a client looks at the runs that may need it: to clear secrets, or to queue the rest of a sweep. */
  async close(): Promise<void> {
    const { link, knowledge } = this.#site;
    const unseen = link.greeting?.attention.filter((id) => !knowledge.evidenceOf(id)) ?? [];
    if (unseen.length > 0 && link.isOpen && !this.#isPlanOnly) {
      await unlessAborted(inspect(this.#site, unseen, 'brief'), AbortSignal.timeout(ATTEND_MS)).catch(() => {});
    }
    await link.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
