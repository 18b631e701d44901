// Finding out the state of runs: read the evidence, ask Slurm what it leaves open, and repair and finalize the runs.
import { SortieError } from '../core/errors.js';
import type { FactsCache } from '../inventory/facts.js';
import { FORMAT } from '../plan/records.js';
import type { ArgumentsOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import { baseId, type JobRow, parseQueue } from '../slurm/job-rows.js';
import { needsFigures } from '../slurm/pending.js';
import { neededId } from '../state/dependencies.js';
import { parseReport, type Report } from '../state/evidence.js';
import { externalJobStatus } from '../state/external-job.js';
import type { Knowledge } from '../state/knowledge.js';
import { pendingCode } from '../state/reasons.js';
import { type ClusterInfo, newerFormatStatus, statusOf } from '../state/status.js';
import type { RunStatus } from '../state/types.js';
import { type RunView, slurmUnitsOf, type Unit } from '../state/view.js';
import type { Agent, RequestOptions } from '../transport/agent.js';
import { callRepeatedly } from '../transport/differences.js';
import type { Repairer } from './repair.js';
import { type JobQuestion, lookUpJobs } from './slurm-lookup.js';

export type Depth = ArgumentsOf<typeof operations.inspect>['depth'];
export type ListQuery = ArgumentsOf<typeof operations.list>;

/** With more open tasks than this, Slurm is asked about their whole array. */
const MOST_SINGLE_LOOKUPS = 3;

export const isSlurmId = (text: string): boolean => /^\d+([_+]\d+)?$/.test(text);

interface ReaderServices {
  agent: Agent;
  knowledge: Knowledge;
  repairer: Repairer;
  facts: FactsCache;
  clusterInfo(): ClusterInfo;
}

/** Reads one cluster's runs. Its async methods ask the cluster, and the others answer from what is known. */
export class RunReader {
  readonly knowledge: Knowledge;
  readonly #services: ReaderServices;

  constructor(services: ReaderServices) {
    this.#services = services;
    this.knowledge = services.knowledge;
  }

  get clusterInfo(): ClusterInfo {
    return this.#services.clusterInfo();
  }

  inspect(ids: readonly string[], depth: Depth, signal?: AbortSignal): Promise<Report> {
    return this.inspectRefs(ids.map(idRef), depth, signal);
  }

  /** `refs` are in the form that `operations.inspect` describes. */
  async inspectRefs(refs: readonly string[], depth: Depth, signal?: AbortSignal): Promise<Report> {
    const report = this.#learn(
      await callRepeatedly(this.#services.agent, operations.inspect, { depth, refs }, { signal }),
    );
    await this.reconcile([...report.runs.keys()], depth);
    return report;
  }

  async list(query: ListQuery, options: Pick<RequestOptions, 'signal' | 'early'> = {}): Promise<Report> {
    const report = this.#learn(await callRepeatedly(this.#services.agent, operations.list, query, options));
    await this.reconcile([...report.runs.keys()], 'brief');
    return report;
  }

  /** Reads those of the runs that this client has not heard of. */
  async inspectUnseen(ids: readonly string[], depth: Depth = 'brief'): Promise<void> {
    const unseen = [...new Set(ids)].filter((id) => !this.knowledge.hasHeardOf(id));
    if (unseen.length > 0) await this.inspect(unseen, depth);
  }

  /** Asks Slurm about these external jobs, which is more current than the shared listing. */
  lookUp(slurmIds: readonly string[]): Promise<void> {
    return lookUpJobs(
      this.#services,
      slurmIds.map((slurmId) => ({ slurmId })),
    );
  }

  /** The rows of the shared listing that have this name. */
  async listedRowsNamed(name: string): Promise<JobRow[]> {
    // Neither can be part of a row.
    if (/[\0\n]/.test(name)) return [];
    const lines = await this.#services.agent.call(operations.jobsNamed, { name });
    return parseQueue(lines).filter((row) => row.name === name);
  }

  /** The id of the pipeline that has this run as a job. Undefined also if that is known to have lost its list of jobs. */
  pipelineOf(id: string): string | undefined {
    const pipeline = this.knowledge.evidenceOf(id)?.header?.pipeline;
    const isLost = pipeline && this.knowledge.hasHeardOf(pipeline) && !this.knowledge.evidenceOf(pipeline)?.header;
    return isLost ? undefined : pipeline;
  }

  /** Completes what is known of runs that were just read. Returns whether some job still awaits Slurm's word. */
  async reconcile(ids: readonly string[], depth: Depth = 'full'): Promise<boolean> {
    const { agent, knowledge, repairer, facts } = this.#services;
    const views = () => ids.flatMap((id) => knowledge.stateOf(id) ?? []);
    const liveViews = () => views().filter(({ evidence }) => evidence.live);
    const isAnyLiveUnit = (test: (unit: Unit) => unknown) => liveViews().some((view) => slurmUnitsOf(view).some(test));
    const readAgain = async (some: readonly RunView[]) => {
      const refs = some.map(({ evidence }) => idRef(evidence.id));
      if (refs.length > 0) this.#learn(await callRepeatedly(agent, operations.inspect, { depth, refs }));
    };

    // The agent reports these by itself, unless a purge has taken the run's list of them.
    await this.inspectUnseen(views().flatMap(relatedRuns), depth);
    await readAgain(await repairer.reopen(views()));
    const unsure = liveViews().filter((view) => jobsInDoubt(view).length > 0);
    if (unsure.length > 0 && !knowledge.queue?.failed) {
      await lookUpJobs(this.#services, unsure.flatMap(jobsInDoubt));
      // A job may have written its record since the files were read.
      await readAgain(unsure);
      // Another client may have finalized the run meanwhile, and then no listing would make a follower look again.
      await readAgain(await repairer.reopen(views()));
    }
    const missing = liveViews().flatMap(({ children = [] }) =>
      children.filter(({ done, isMissing }) => isMissing && !done),
    );
    if (missing.length > 0 && !knowledge.queue?.failed) {
      await (await import('./child-lookup.js')).lookUpChildren(this.#services, missing);
    }
    await readAgain(await repairer.repair(liveViews()));
    await repairer.finalizeInBackground(liveViews());

    // Some pending reasons are explained with the cluster's limits.
    const needsFacts = isAnyLiveUnit((unit) => unit.state === 'pending' && needsFigures(pendingCode(unit)));
    if (needsFacts && !facts.cached()) await facts.fetch().catch(() => undefined);
    return isAnyLiveUnit((unit) => unit.awaitsSlurm);
  }

  /** Of a run or an external job. */
  status(id: string): RunStatus {
    if (!isSlurmId(id)) return statusOf(this.view(id), this.clusterInfo);
    const known = this.knowledge.externalJobRows(id);
    if (known.rows.length === 0) throw this.notFound(id);
    return externalJobStatus(id, known.rows, known, this.clusterInfo);
  }

  /** Like `status`, but a run in a newer format is reported as such, and throws no error. */
  statusForList(id: string): RunStatus | undefined {
    const view = this.knowledge.stateOf(id);
    if (view) return statusOf(view, this.clusterInfo);
    const evidence = this.knowledge.evidenceOf(id);
    return evidence && newerFormatStatus(evidence, this.clusterInfo);
  }

  /** Throws unless the id is that of a run which this version can read. */
  view(id: string): RunView {
    const view = this.knowledge.stateOf(id);
    if (view) return view;
    if (isSlurmId(id)) {
      throw new SortieError('usage', `Job ${id} was not submitted with sortie, so it has no run folder.`, {
        hint: 'status, logs, wait and cancel work on it; `sortie cp` fetches its files.',
      });
    }
    const format = this.knowledge.evidenceOf(id)?.header?.format ?? 0;
    if (format <= FORMAT) throw this.notFound(id);
    throw new SortieError('newer_format', `${id} was made by a newer sortie (run folder format ${format}).`, {
      hint: 'Upgrade sortie. The run has been left untouched.',
    });
  }

  notFound(ref: string | undefined): SortieError {
    const { cluster } = this.clusterInfo;
    if (ref) {
      return new SortieError('not_found', `There is no run or job ${ref} on ${cluster}.`, {
        hint: '`sortie ls --all` lists them.',
      });
    }
    return new SortieError('not_found', `There are no runs on ${cluster} yet.`, {
      hint: 'Start one with `sortie run -- COMMAND`.',
    });
  }

  #learn(text: string): Report {
    const report = parseReport(text);
    this.knowledge.learn(report);
    return report;
  }
}

const idRef = (id: string) => `id:${id}`;

function relatedRuns({ evidence: { header }, submission }: RunView): string[] {
  const needed = submission.needs.filter((need) => neededId(need) === need.id).map(({ id }) => id);
  return [...Object.values(header?.jobs ?? {}), ...(header?.allocation ? [header.allocation] : []), ...needed];
}

/** The jobs whose state neither their files nor the listing can tell. */
function jobsInDoubt(view: RunView): JobQuestion[] {
  if (view.done) return [];
  const run = view.evidence.id;
  const units = slurmUnitsOf(view);
  const idsByChunk = new Map<string, string[]>();
  // The cancel of a starved sweep's feeder stops the sweep, so the listing is too old to decide whether to feed it.
  const isStarved = units.every(({ done, slurmId }) => done || !slurmId);
  for (const { done, isFeeder, awaitsSlurm, slurm, slurmId, chunk } of units) {
    if (!slurmId || !(done ? isFeeder && isStarved : awaitsSlurm || slurm.missing)) continue;
    idsByChunk.get(chunk)?.push(slurmId) ?? idsByChunk.set(chunk, [slurmId]);
  }
  return [...idsByChunk].flatMap(([chunk, tasks]): JobQuestion[] => {
    if (tasks.length <= MOST_SINGLE_LOOKUPS) return tasks.map((slurmId) => ({ run, chunk, slurmId }));
    return [{ run, chunk, slurmId: baseId(tasks[0] as string), tasks }];
  });
}
