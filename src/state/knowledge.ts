import { FORMAT } from '../plan/records.js';
import { parseAttemptFile, runFileNames, suffixAfter } from '../protocol/store.js';
import type { JobRow } from '../slurm/job-rows.js';
import type { Queue, Report, RunEvidence } from './evidence.js';
import { viewRun } from './run-state.js';
import { isRowOf, type Lookup, type OwnJob, type SlurmAnswer, SlurmAnswers } from './slurm-answers.js';
import type { RunLookup, RunView } from './view.js';

/** Two answers that were on their way together can arrive in either order. */
const REORDERING_MS = 2000;

/** Whether only a detailed report has this file. */
const isDetail = (path: string): boolean =>
  path === runFileNames.params ||
  suffixAfter('params.', path) !== undefined ||
  suffixAfter('job.', path) !== undefined ||
  suffixAfter('usage.', parseAttemptFile(path)?.name ?? '') !== undefined;

/** All that this client has heard about one cluster's runs, and the states that follow from it. */
export class Knowledge implements RunLookup {
  /** By `RUN/PATH`. */
  readonly logSizes = new Map<string, number>();
  readonly #runs = new Map<string, RunEvidence & { heardAt: number }>();
  readonly #slurm = new SlurmAnswers();
  #views = new Map<string, RunView | undefined>();
  #queueHeardAt = 0;

  get queue(): Queue | undefined {
    return this.#slurm.queue;
  }

  learn({ queue, runs, logSizes }: Report): void {
    if (queue) this.#learnQueue(queue);
    for (const run of runs.values()) this.#learnRun(run);
    for (const [path, size] of logSizes) this.logSizes.set(path, size);
    if (queue || runs.size > 0) this.#views = new Map();
  }

  #learnQueue(queue: Queue): void {
    const isOvertaken = queue.serial < (this.queue?.serial ?? 0) && Date.now() - this.#queueHeardAt <= REORDERING_MS;
    if (isOvertaken) return;
    this.#slurm.learnQueue(queue);
    this.#queueHeardAt = Date.now();
  }

  #learnRun(run: RunEvidence): void {
    const old = this.#runs.get(run.id);
    // A summary says less than the finished sweep's tasks, which are known already.
    if (run.summarised && old && !old.live && old.submissions.size === run.submissions.size) return;
    if (old && run.header) {
      // A briefer report must not take away what the caller of a detailed one is about to use.
      for (const [path, lines] of old.files) {
        if (isDetail(path) && !run.files.has(path)) run.files.set(path, lines);
      }
      const isOvertaken = run.lineCount < old.lineCount && Date.now() - old.heardAt < REORDERING_MS;
      if (isOvertaken) {
        for (const [path, lines] of run.files) {
          if (!old.files.has(path)) old.files.set(path, lines);
        }
        return;
      }
    }
    this.#runs.set(run.id, { ...run, heardAt: Date.now() });
  }

  learnLookup(job: Partial<OwnJob>, lookup: Lookup): void {
    this.#slurm.learnLookup(job, lookup);
    this.#views = new Map();
  }

  evidenceOf(id: string): RunEvidence | undefined {
    const run = this.#runs.get(id);
    return run?.hasFolder ? run : undefined;
  }

  /** Whether the cluster has said anything of this run, even that it is not there. */
  hasHeardOf(id: string): boolean {
    return this.#runs.has(id);
  }

  /** The cluster's time, counted on from when it last reported this run. */
  clockOf(id: string): number {
    const run = this.#runs.get(id);
    return run ? run.now + Math.floor((Date.now() - run.heardAt) / 1000) : 0;
  }

  stateOf(id: string): RunView | undefined {
    if (!this.#views.has(id)) {
      const run = this.#runs.get(id);
      // Runs refer to each other, and this ends a circle.
      this.#views.set(id, undefined);
      if (run?.hasFolder && (run.header?.format ?? 0) <= FORMAT) this.#views.set(id, viewRun(run, this));
    }
    return this.#views.get(id);
  }

  slurmAnswerFor(job: OwnJob, queuedAtSerial: number, hadEarlierJob: boolean): SlurmAnswer {
    return this.#slurm.answerFor(job, queuedAtSerial, hadEarlierJob);
  }

  /** The rows of the last listing whose jobs were started in this run's folder. */
  listedRowsOf(id: string): JobRow[] {
    return this.queue?.rows.inFolderNamed(id).filter((row) => isRowOf(id, row)) ?? [];
  }

  externalJobRows(id: string): ReturnType<SlurmAnswers['externalJobRows']> {
    return this.#slurm.externalJobRows(id);
  }
}
