import type { Duplex, Readable, Writable } from 'node:stream';
import { allowManyListeners, unlessAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import type { ShellOptions } from '../exec/shell.js';
import { preferAllocation } from '../runs/refs.js';
import type { ClusterSpec } from '../spec/resolved.js';
import type { Job } from '../spec/types.js';
import type { Plan, ResultGroup, RunStatus } from '../state/types.js';
import type { Agent, AgentOptions } from '../transport/agent.js';
import { AllocationHandle, RunHandle } from './run.js';
import { type ClusterServices, createServices } from './services.js';
import type * as api from './types.js';

/** How long `close` may spend on runs that need a client's attention. */
const ATTENTION_MS = 3000;

/** Starts connecting at once, so that ssh's round trips pass while the caller gets ready. */
export function openCluster(spec: ClusterSpec, options: AgentOptions = {}): ClusterHandle {
  const services = createServices(spec, options);
  services.agent.session().catch(() => {});
  return new ClusterHandle(services);
}

/** Each feature is loaded when it is first used, since most commands need only one. */
export class ClusterHandle implements api.Cluster {
  readonly name: string;
  readonly #services: ClusterServices;
  #isPlanOnly = false;

  constructor(services: ClusterServices) {
    this.#services = services;
    this.name = services.cluster.name;
  }

  async submit(job: Job, options: api.SubmitOptions = {}): Promise<api.Run> {
    const { submitJob } = await import('../runs/submit/index.js');
    return new RunHandle(this.#services, { id: await this.#withSource(submitJob, job, options) });
  }

  async plan(job: Job, options: api.SubmitOptions = {}): Promise<Plan> {
    this.#isPlanOnly = true;
    const { planJob } = await import('../runs/submit/dry-run.js');
    return this.#withSource(planJob, job, options);
  }

  async estimateStart(job: Job, options: api.SubmitOptions = {}): Promise<Date> {
    const { estimateStart } = await import('../runs/submit/dry-run.js');
    return this.#withSource(estimateStart, job, options);
  }

  async up(job: Job, options: api.UpOptions = {}): Promise<api.Allocation> {
    const { holdNodes } = await import('../exec/up.js');
    return new AllocationHandle(this.#services, { id: await holdNodes(this.#services, job, options) });
  }

  async get(ref?: string, { signal }: api.CallOptions = {}): Promise<api.Run> {
    const found = await unlessAborted(this.#services.batched.find(ref?.toString()), signal);
    return new RunHandle(this.#services, found, { wasJustRead: true });
  }

  async current(): Promise<api.Run> {
    const id = process.env.SORTIE_RUN_ID;
    if (id) return this.get(id);
    throw new SortieError('usage', 'This process is not part of a run.', { hint: 'Use get() with a name or an id.' });
  }

  async list(options: api.ListOptions = {}): Promise<RunStatus[]> {
    const { listRuns } = await import('../runs/list.js');
    return listRuns(this.#services, options);
  }

  async du(...[refs, options]: Parameters<api.Cluster['du']>): ReturnType<api.Cluster['du']> {
    const { diskUsage } = await import('../runs/disk/usage.js');
    return diskUsage(this.#services, refs, options);
  }

  async groupResults(...[runs, options]: Parameters<api.Cluster['groupResults']>): Promise<ResultGroup[]> {
    const { readGroupedResults } = await import('./grouped-results.js');
    return readGroupedResults(this, runs, options);
  }

  async remove(...[runs, options]: Parameters<api.Cluster['remove']>): Promise<RunStatus[]> {
    const { removeRuns } = await import('../runs/remove.js');
    return removeRuns(this.#services, runs, options);
  }

  async pull(...[runs, options = {}]: Parameters<api.Cluster['pull']>): Promise<api.PulledRun[]> {
    const { pullFromCluster } = await import('./pull-runs.js');
    return pullFromCluster(this, runs, options);
  }

  async exec(...[words, options = {}]: Parameters<api.Cluster['exec']>): Promise<api.ExecResult> {
    allowManyListeners(options.interrupt, options.stdout, options.stderr);
    const { execOnLogin } = await import('../exec/exec.js');
    return execOnLogin(this.agent, words, options);
  }

  async upload(source: string | Readable, target: string, options: api.TransferOptions = {}): Promise<api.Transfer> {
    const { upload } = await import('../transfer/copy.js');
    return upload(this.#services, source, target, options);
  }

  async download(source: string, target: string | Writable, options: api.TransferOptions = {}): Promise<api.Transfer> {
    const { download } = await import('../transfer/copy.js');
    return download(this.#services, source, target, options);
  }

  async nodes(options: Parameters<api.Cluster['nodes']>[0] = {}): ReturnType<api.Cluster['nodes']> {
    const { listNodes } = await import('../inventory/list.js');
    return listNodes(this.agent, options);
  }

  async gpus(options: api.CallOptions = {}): ReturnType<api.Cluster['gpus']> {
    const { listGpus } = await import('../inventory/list.js');
    return listGpus(this.agent, options);
  }

  async partitions(options: api.CallOptions = {}): ReturnType<api.Cluster['partitions']> {
    const { listPartitions } = await import('../inventory/list.js');
    return listPartitions(this.agent, options);
  }

  async usage(options: api.UsageOptions = {}): Promise<api.UsageReport> {
    const { reportUsage } = await import('../runs/usage/index.js');
    return reportUsage(this.#services, options);
  }

  async check(options: api.CheckOptions = {}): Promise<api.Check[]> {
    const { checkCluster } = await import('../inventory/check.js');
    const checks = await checkCluster(this.agent, this.#services.cluster, options);
    if (!options.job) return checks;
    const { checkWithJob } = await import('../inventory/check-job.js');
    return [...checks, ...(await checkWithJob(this.#services, checks, options))];
  }

  /** Before it goes, a client looks at the runs that may need it: to clear secrets, or to queue the rest of a sweep. */
  async close(): Promise<void> {
    const { agent, reader } = this.#services;
    const unseen = agent.greeting?.attention.filter((id) => !reader.knowledge.evidenceOf(id)) ?? [];
    if (unseen.length > 0 && agent.isOpen && !this.#isPlanOnly) {
      await unlessAborted(reader.inspect(unseen, 'brief'), AbortSignal.timeout(ATTENTION_MS)).catch(() => {});
    }
    await agent.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** With `from`, an earlier run takes the place of the job's files and the project. */
  async #withSource<T>(
    action: (services: ClusterServices, job: Job, options: api.SubmitOptions) => Promise<T>,
    job: Job,
    options: api.SubmitOptions,
  ): Promise<T> {
    if (options.from === undefined) return action(this.#services, job, options);
    const { withEarlierRun } = await import('../runs/provenance/from.js');
    return withEarlierRun(this.#services, job, options, (own) => action(this.#services, job, own));
  }

  // The rest is for sortie's own use, and is not part of the public `Cluster`.

  get agent(): Agent {
    return this.#services.agent;
  }

  /** The id of the live allocation with the name `ref`, if `run` is a newer run of that name. Otherwise the run's id. */
  preferAllocation(ref: string, run: api.Run): Promise<string> {
    return preferAllocation(this.#services.reader, ref, run.id);
  }

  /** Like `Run.exec`, without the round trip of `get`. Resolves to nothing unless this machine knows the allocation. */
  async execInKnownAllocation(
    ref: string,
    words: readonly string[],
    options: api.ExecOptions,
  ): Promise<api.ExecResult[] | undefined> {
    const { execAtCachedTarget } = await import('../exec/exec.js');
    return execAtCachedTarget(this.#services, ref, words, options);
  }

  /** The same for `Run.shell`. */
  async shellInKnownAllocation(ref: string, options: ShellOptions): Promise<number | undefined> {
    const { shellAtCachedTarget } = await import('../exec/shell.js');
    return shellAtCachedTarget(this.#services, ref, options);
  }

  /** A connection to an SSH server inside the run, for `ssh` to speak through. */
  async openSshConnection(run: api.Run, { signal }: api.CallOptions): Promise<Duplex> {
    const { openSshConnection } = await import('../exec/sshd.js');
    return openSshConnection(this.#services, run.id, signal);
  }
}
