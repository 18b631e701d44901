// Fits drafts to the site. Facts about it are fetched only when a plan cannot do without, or Slurm has said no.
import { SortieError } from '../../errors.js';
import { needsFacts, offGpuNodes, withFigures, withSiteNames } from '../../plan/fit.js';
import { componentsOf, type SiteQuirks, sbatchOptions } from '../../plan/options.js';
import { type Draft, type PlannedRun, planRun } from '../../plan/plan-run.js';
import { type Facts, submitLimit } from '../../slurm/facts.js';
import type { JobSpec, ResourceSpec } from '../../spec/resolved.js';
import { PROGRAM_ID } from '../../transport/program.js';
import { askSlurm, fetchFacts, rememberedFacts } from '../facts.js';
import type { Site } from '../site.js';

const DEFAULT_MAX_ARRAY_SIZE = 1001;

export class Planner {
  #facts: Facts | undefined;
  #isFresh = false;
  #quirks: SiteQuirks = {};
  #largestChunk = Infinity;

  constructor(
    readonly site: Site,
    readonly signal?: AbortSignal,
  ) {
    this.#facts = rememberedFacts(site);
  }

  /** Refuses what can never start. Without `check`, a job that states no size is left to Slurm. */
  async plan(drafts: readonly Draft[], check = false): Promise<PlannedRun[]> {
    const queued = drafts.filter(({ header }) => !header.jobs && !header.allocation);
    const wanted = queued.filter((draft) => !draft.job.sbatch.reservation && (check || mayNeverStart(draft)));
    if (!this.#facts && (check || drafts.some(({ job }) => needsFacts(job)))) await this.#refresh();
    if (!this.#facts && wanted.length > 0) {
      // A controller that is away must not stop the submission, which waits for it.
      await this.#refresh().catch((error) => {
        if (!(error instanceof SortieError) || error.code !== 'slurm_unavailable') throw error;
      });
    }
    const checked = this.#facts ? wanted : [];
    try {
      const planned = new Map<string, PlannedRun>();
      for (const draft of drafts) planned.set(draft.header.id, await this.#planOne(draft, drafts, planned));
      for (const { header } of checked) await this.#checkPossible(planned.get(header.id) as PlannedRun);
      return [...planned.values()];
    } catch (error) {
      if (!(error instanceof SortieError) || error.code !== 'refused' || this.#isFresh) throw error;
      await this.#refresh();
      return this.plan(drafts, check);
    }
  }

  /** Learns from Slurm's refusal. Returns a plan that may do better, or throws the refusal in plain words. */
  async replan(planned: readonly PlannedRun[], refused: PlannedRun, text: string): Promise<PlannedRun[]> {
    if (/No space left|quota exceeded/.test(text)) {
      throw new SortieError('disk_full', text, { hint: 'Free space with `sortie rm --older-than 30d`.' });
    }
    const drafts = planned.map(({ draft }) => draft);
    const summary = (runs: readonly PlannedRun[]) =>
      JSON.stringify(runs.map(({ options, round }) => [options, round.chunks]));
    if (!this.#isFresh) await this.#refresh();
    if (/mem-per-cpu/i.test(text)) this.#quirks = { memoryPerCpu: true };
    let next = await this.plan(drafts);
    const tasks = Math.ceil((refused.draft.tasks?.length ?? 1) / Math.max(1, refused.round.chunks.length));
    if (summary(next) === summary(planned) && /MaxSubmit|GrpSubmit/.test(text) && tasks > 1) {
      // The user's other jobs count against the same limit.
      this.#largestChunk = Math.floor(Math.min(tasks, this.#largestChunk) / 2);
      next = await this.plan(drafts);
    }
    if (summary(next) !== summary(planned)) return next;
    const { explainRefusal } = await import('../../slurm/refusal.js');
    throw explainRefusal({
      text,
      cluster: this.site.spec.name,
      request: refused.round.request,
      facts: this.#facts as Facts,
    });
  }

  /** When Slurm expects to start each list of options, in seconds since 1970; or its refusal. */
  async estimate(alternatives: readonly string[][]): Promise<(number | string)[]> {
    const commands = alternatives.map(trialOf);
    return (await askSlurm(this.site, commands, this.signal)).map(
      ({ text }) => Number(/to start at (\d+)/.exec(text)?.[1]) || text,
    );
  }

  async #refresh(): Promise<void> {
    this.#facts = await fetchFacts(this.site, this.signal);
    this.#isFresh = true;
  }

  async #planOne(draft: Draft, all: readonly Draft[], earlier: Map<string, PlannedRun>): Promise<PlannedRun> {
    const { site } = this;
    const groups = [];
    for (const group of draft.job.groups) groups.push(await this.#fit(group, draft));
    const job =
      groups.length > 0
        ? { ...draft.job, groups: offGpuNodes(groups, this.#facts) }
        : await this.#fit(draft.job, draft);
    const maxArraySize = this.#facts?.maxArraySize ?? DEFAULT_MAX_ARRAY_SIZE;
    const limit = (this.#facts && submitLimit(this.#facts, job)) ?? Infinity;
    const total = all.reduce((sum, { tasks, header }) => sum + (header.jobs ? 0 : (tasks?.length ?? 1)), 0);
    // Past the limit, two chunks and an ending task must fit together, so that the queue never runs dry.
    const room = total <= limit ? Infinity : Math.max(1, Math.floor((limit - 1) / 2));
    const chunksOf = (id: string) => {
      const [planned, known] = [earlier.get(id), site.knowledge.stateOf(id)];
      if (planned) return planned.draft.round === 1 ? planned.round.chunks : undefined;
      return known?.roundNumber === 1 && !known.done ? known.round.chunks : undefined;
    };
    const limits = { maxArraySize, chunkSize: Math.min(maxArraySize, room, this.#largestChunk) };
    return planRun(draft, job, { cluster: site.spec, limits, quirks: this.#quirks, programId: PROGRAM_ID, chunksOf });
  }

  /** Of several GPU alternatives, takes the one that can start first. */
  async #fit<T extends ResourceSpec>(resources: T, { job, header }: Draft): Promise<T> {
    const named = withSiteNames(resources, this.site.spec, this.#facts);
    const figures = (gpus: ResourceSpec['gpus']) => withFigures({ ...named, gpus }, this.#facts);
    if ((named.gpus?.length ?? 0) < 2 || header.allocation) return figures(named.gpus?.slice(0, 1));
    const choices = (named.gpus ?? []).map((gpu) => figures([gpu]));
    const asJob = (choice: T): JobSpec => ({ ...job, ...choice, name: job.name, groups: [] });
    const starts = await this.estimate(choices.map((choice) => sbatchOptions(asJob(choice), false, this.#quirks)));
    const times = starts.map((start) => (typeof start === 'number' ? start : Infinity));
    // Estimates that are made one after another can be a moment apart; then the user's order decides.
    return choices[times.findIndex((time) => time <= Math.min(...times) + 2)] as T;
  }

  async #checkPossible({ job, round, options }: PlannedRun): Promise<void> {
    const { whyImpossible } = await import('../../slurm/refusal.js');
    const facts = this.#facts as Facts;
    for (const part of componentsOf(job)) {
      const why = (partition: string | undefined) => {
        const request = { ...round.request, ...part, partition, timeSeconds: job.timeSeconds };
        return whyImpossible({ cluster: this.site.spec.name, request, facts });
      };
      let error = why(part.partition);
      // A site may send a job that names no partition elsewhere, so Slurm is asked where this one would go.
      if (!error && !part.partition && why(facts.partitions.find((each) => each.default)?.name)) {
        const [trial] = await askSlurm(this.site, [trialOf(options)], this.signal);
        error = why(/ in partition (\S+)/.exec(trial?.text ?? '')?.[1]);
      }
      if (error) throw error;
    }
  }
}

/** Slurm 22.05 says so at submission, unless the job is held or dependent; 24.11 says so only seconds later. */
function mayNeverStart({ needs, gated, job }: Draft): boolean {
  const sizes = componentsOf(job).flatMap(({ nodes, ranks, cpus, memoryMb, gpus }) => [
    nodes,
    ranks,
    cpus,
    memoryMb,
    gpus,
  ]);
  return Boolean([...sizes, job.timeSeconds, job.partition, job.qos, gated, needs[0]].find(Boolean));
}

const trialOf = (options: readonly string[]) => ['sbatch', '--test-only', ...options, '@SCRIPT@'];
