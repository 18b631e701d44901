// Fits drafts to the site. Facts about it are fetched only when a plan cannot do without, or Slurm has said no.

import { hasCode, SortieError } from '../../core/errors.js';
import {
  AUTO_PARTITION,
  needsFacts,
  offGpuNodes,
  withBatchStepSpared,
  withFigures,
  withSiteNames,
} from '../../plan/fit.js';
import { componentsOf, isHeterogeneous, type SiteQuirks, sbatchOptions } from '../../plan/options.js';
import { jobCountOf } from '../../plan/packing.js';
import { type PlannedRun, planRun, type RunInput, requestOf } from '../../plan/plan-run.js';
import { operations } from '../../protocol/operations.js';
import { type Facts, partitionsFor, submitLimit } from '../../slurm/facts.js';
import { taskSetsOf } from '../../spec/resolve/single-job.js';
import { keysFromColumns, rowsOf, type TaskSet, withLabel } from '../../spec/resolve/task-resources.js';
import type { JobSpec, ResourceSpec } from '../../spec/resolved.js';
import { PROGRAM_ID } from '../../transport/program.js';
import type { SubmitServices } from './services.js';
import { earliestOf, parseTrial, type Trial } from './trials.js';

const DEFAULT_MAX_ARRAY_SIZE = 1001;

type PlannerServices = Pick<SubmitServices, 'agent' | 'cluster' | 'facts' | 'note' | 'reader'>;

export class Planner {
  readonly #services: PlannerServices;
  readonly #signal: AbortSignal | undefined;
  #facts: Facts | undefined;
  #hasFreshFacts = false;
  #quirks: SiteQuirks = {};
  #largestChunk = Infinity;
  readonly #notes = new Set<string>();
  readonly #taskSets = new Map<RunInput, TaskSet[] | undefined>();

  constructor(services: PlannerServices, signal?: AbortSignal) {
    this.#services = services;
    this.#signal = signal;
    this.#facts = services.facts.cached();
  }

  /** Refuses what can never start. Without `checkAll`, a job that states no size is left to Slurm. */
  async plan(drafts: readonly RunInput[], { checkAll = false } = {}): Promise<PlannedRun[]> {
    const forSbatch = drafts.filter(({ header }) => !header.jobs && !header.allocation);
    const toCheck = forSbatch.filter((draft) => !draft.job.sbatch.reservation && (checkAll || mayNeverStart(draft)));
    if (!this.#facts && (checkAll || drafts.some((draft) => this.#needsFacts(draft)))) await this.#fetchFacts();
    // A job that grew past a limit which has been lowered would wait for ever.
    if (!this.#hasFreshFacts && forSbatch.some(({ job }) => job.retry?.grow)) await this.#fetchFacts();
    if (!this.#facts && toCheck.length > 0) {
      // A controller that is away must not stop the submission, which waits for it.
      await this.#fetchFacts().catch((error) => {
        if (!hasCode(error, 'slurm_unavailable')) throw error;
      });
    }
    try {
      const planned = new Map<string, PlannedRun>();
      for (const draft of drafts) planned.set(draft.header.id, await this.#planOne(draft, drafts, planned));
      for (const { header } of toCheck) await this.#refuseIfImpossible(planned.get(header.id) as PlannedRun);
      return [...planned.values()];
    } catch (error) {
      // Nothing is refused on cached facts.
      if (!hasCode(error, 'refused') || this.#hasFreshFacts) throw error;
      await this.#fetchFacts();
      return this.plan(drafts, { checkAll });
    }
  }

  /** Learns from Slurm's refusal. Returns a plan that may do better, or throws the refusal in plain words. */
  async replan(planned: readonly PlannedRun[], refused: PlannedRun, refusal: string, chunk = 0): Promise<PlannedRun[]> {
    if (/No space left|quota exceeded/.test(refusal)) throw diskFullError(refusal);
    const drafts = planned.map(({ input }) => input);
    const differs = (next: readonly PlannedRun[]) => sbatchCallsOf(next) !== sbatchCallsOf(planned);
    if (!this.#hasFreshFacts) await this.#fetchFacts();
    if (/mem-per-cpu/i.test(refusal)) this.#quirks = { memoryPerCpu: true };
    let next = await this.plan(drafts);
    const jobCount = refused.submission.packing?.jobs ?? refused.input.tasks?.length ?? 1;
    const tasksPerChunk = Math.ceil(jobCount / Math.max(1, refused.submission.chunks.length));
    if (!differs(next) && /MaxSubmit|GrpSubmit/.test(refusal) && tasksPerChunk > 1) {
      // The user's other jobs count against the same limit, so smaller chunks may get through.
      this.#largestChunk = Math.floor(Math.min(tasksPerChunk, this.#largestChunk) / 2);
      next = await this.plan(drafts);
    }
    if (differs(next)) return next;
    const { explainRefusal } = await import('../../slurm/refusal.js');
    const { set } = refused.calls[chunk] ?? {};
    const error = explainRefusal({
      text: refusal,
      cluster: this.#services.cluster.name,
      request: set ? requestOf(set.job) : refused.submission.request,
      facts: this.#facts as Facts,
    });
    throw withLabel(set?.label, error);
  }

  /** Asks Slurm what it would do with these sbatch options. */
  async trySubmit(options: readonly string[]): Promise<Trial> {
    const [trial = { text: '' }] = await this.#trySubmitEach([options]);
    return trial;
  }

  async #trySubmitEach(alternatives: readonly (readonly string[])[]): Promise<Trial[]> {
    const commands = alternatives.map((options) => ['sbatch', '--test-only', ...options, '@SCRIPT@']);
    const answers = await this.#services.agent.call(operations.facts, { commands }, { signal: this.#signal });
    return answers.map(({ text }) => parseTrial(text));
  }

  async #fetchFacts(): Promise<void> {
    this.#facts = await this.#services.facts.fetch(this.#signal);
    this.#hasFreshFacts = true;
  }

  async #planOne(draft: RunInput, all: readonly RunInput[], earlier: Map<string, PlannedRun>): Promise<PlannedRun> {
    const { cluster, reader } = this.#services;
    let taskSets: TaskSet[] | undefined;
    for (const set of this.#taskSetsOf(draft) ?? []) {
      const fitted = await this.#fitJob({ ...draft, job: set.job }).catch((error) => {
        throw withLabel(set.label, error);
      });
      taskSets ??= [];
      taskSets.push({ ...set, job: fitted });
    }
    const job = taskSets?.[0]?.job ?? (await this.#fitJob(draft));
    const maxArraySize = this.#facts?.maxArraySize ?? DEFAULT_MAX_ARRAY_SIZE;
    const limit = (this.#facts && submitLimit(this.#facts, job)) ?? Infinity;
    const total = all.reduce((sum, each) => sum + jobCountOf(each), 0);
    // Past the limit, two chunks and an ending task must fit together, so that the queue never runs dry.
    const fitsAtOnce = total <= limit && !draft.beside;
    const room = fitsAtOnce ? Infinity : Math.max(1, Math.floor((limit - 1) / 2));
    const latestSubmissionOf = (id: string) => {
      const planned = earlier.get(id);
      const known = reader.knowledge.stateOf(id);
      const submission = planned?.submission ?? (known?.done ? undefined : known?.submission);
      const number = planned?.input.submissionNumber ?? known?.submissionNumber ?? 1;
      // The indices of workers say nothing of tasks.
      return submission && !submission.packing ? { number, chunks: submission.chunks } : undefined;
    };
    const limits = { maxArraySize, chunkSize: Math.min(maxArraySize, room, this.#largestChunk) };
    const facts = draft.header.allocation || draft.header.kind === 'allocation' ? undefined : this.#facts;
    const context = { cluster, limits, quirks: this.#quirks, programId: PROGRAM_ID, latestSubmissionOf, facts };
    return planRun(draft, job, context, taskSets);
  }

  /** Undefined unless the job takes resources from its sweep's columns. */
  #taskSetsOf(draft: RunInput): TaskSet[] | undefined {
    const { job, header, tasks, submissionNumber } = draft;
    if (header.jobs || !job.sweep || keysFromColumns(job.source).length === 0) return undefined;
    if (!this.#taskSets.has(draft)) {
      this.#taskSets.set(draft, taskSetsOf(job, rowsOf(job.sweep, submissionNumber > 1 ? tasks : undefined)));
    }
    return this.#taskSets.get(draft);
  }

  #needsFacts(draft: RunInput): boolean {
    return (this.#taskSetsOf(draft) ?? [draft]).some(({ job }) => needsFacts(job));
  }

  async #fitJob(draft: RunInput): Promise<JobSpec> {
    const { job } = draft;
    if (job.groups.length === 0) return withBatchStepSpared(await this.#fit(job, draft), this.#facts);
    const groups = [];
    for (const group of job.groups) {
      // Groups that are alike are one request to Slurm, and must get the same partitions.
      const nodes = group.partition === AUTO_PARTITION && !isHeterogeneous(job) ? (job.nodes ?? 1) : group.nodes;
      groups.push({ ...(await this.#fit({ ...group, nodes }, draft)), nodes: group.nodes });
    }
    return { ...job, groups: offGpuNodes(groups, this.#facts) };
  }

  /** Of several GPU alternatives, takes the one that can start first. */
  async #fit<T extends ResourceSpec>(resources: T, draft: RunInput): Promise<T> {
    const { job, header } = draft;
    const named = withSiteNames(resources, this.#services.cluster, this.#facts);
    const optionsOf = (choice: T) =>
      sbatchOptions({ ...job, ...choice, name: job.name, groups: [] }, false, this.#quirks);
    const tryEach = (choices: T[]) => this.#trySubmitEach(choices.map(optionsOf));
    const facts = this.#facts;
    if (facts && named.partition === AUTO_PARTITION && partitionsFor(facts, AUTO_PARTITION).length === 0) {
      // A run inside an allocation has that one's partition, and a pipeline's jobs each have their own.
      if (header.allocation || header.jobs) return this.#fit({ ...resources, partition: undefined }, draft);
      const { withAutoPartition } = await import('./auto-partition.js');
      const note = (text: string) => this.#noteOnce(text);
      return withAutoPartition(named, { job, facts, cluster: this.#services.cluster.name, tryEach, note });
    }
    const figures = (gpus: ResourceSpec['gpus']) => withFigures({ ...named, gpus }, facts);
    if ((named.gpus?.length ?? 0) < 2 || header.allocation) return figures(named.gpus?.slice(0, 1));
    const choices = (named.gpus ?? []).map((gpu) => figures([gpu]));
    return choices[earliestOf(await tryEach(choices))] as T;
  }

  /** A job may be planned several times. */
  #noteOnce(text: string): void {
    if (!this.#notes.has(text)) this.#services.note(text);
    this.#notes.add(text);
  }

  /** A trial names only one of several partitions, and not always one that can take the job. */
  async #partitionsChosenFor(options: readonly string[]): Promise<string | undefined> {
    const commands = [
      ['printenv', 'SBATCH_PARTITION'],
      ['sbatch', '--test-only', ...options, '@SCRIPT@'],
    ];
    const [ofProfile, trial] = await this.#services.agent.call(
      operations.facts,
      { commands },
      { signal: this.#signal },
    );
    if (ofProfile?.text.includes(',')) return ofProfile.text.trim();
    return parseTrial(trial?.text ?? '').partition;
  }

  async #refuseIfImpossible({ job, options, taskSets }: PlannedRun): Promise<void> {
    if (!taskSets) return this.#refuseJobIfImpossible(job, options);
    for (const set of taskSets) {
      await this.#refuseJobIfImpossible(set.job, sbatchOptions(set.job, false, this.#quirks)).catch((error) => {
        throw withLabel(set.label, error);
      });
    }
  }

  async #refuseJobIfImpossible(job: JobSpec, options: readonly string[]): Promise<void> {
    const facts = this.#facts;
    if (!facts) return;
    const { whyImpossible } = await import('../../slurm/impossible.js');
    for (const part of componentsOf(job)) {
      const why = (partition: string | undefined) => {
        const request = { ...requestOf(job), ...part, partition, timeSeconds: job.timeSeconds };
        return whyImpossible({ cluster: this.#services.cluster.name, request, facts });
      };
      let error = why(part.partition);
      // A site may send a job that names no partition elsewhere, so Slurm is asked where this one would go.
      if (!error && !part.partition && why(facts.partitions.find((each) => each.default)?.name)) {
        error = why(await this.#partitionsChosenFor(options));
      }
      if (error) throw error;
    }
  }
}

/**
 * Whether sortie should itself check that the job can start. Slurm 22.05 refuses an impossible job at submission, unless
 * the job is held or dependent; 24.11 says so only seconds later.
 */
function mayNeverStart({ needs, gated, job }: RunInput): boolean {
  const statesSize = componentsOf(job).some(
    ({ nodes, ranks, cpus, memoryMb, gpus }) => nodes || ranks || cpus || memoryMb || gpus,
  );
  return Boolean(statesSize || job.timeSeconds || job.partition || job.qos || gated || needs.length > 0);
}

const sbatchCallsOf = (runs: readonly PlannedRun[]): string =>
  JSON.stringify(runs.map(({ options, submission }) => [options, submission.chunks]));

export const diskFullError = (message: string): SortieError =>
  new SortieError('disk_full', message, { hint: 'Free space with `sortie rm --older-than 30d`.' });
