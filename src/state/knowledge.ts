import { FORMAT } from '../plan/records.js';
import type { JournalEntry } from '../protocol/events.js';
import { parseAttemptFile, runFileNames, suffixAfter } from '../protocol/store.js';
import { baseId, type JobRow, type RowIndex } from '../slurm/job-rows.js';
import { childrenOf } from './children.js';
import type { LogEnd, Queue, Report, RunEvidence } from './evidence.js';
import { REORDERING_MS } from './listings.js';
import { type EarlierUnits, viewRun } from './run-state.js';
import { isRowOf, type Lookup, type OwnJob, type SlurmAnswer, SlurmAnswers } from './slurm-answers.js';
import type { RunLookup, RunView } from './view.js';

/** Whether only a detailed report has this file. */
const isDetail = (path: string): boolean =>
  path === runFileNames.params ||
  suffixAfter('params.', path) !== undefined ||
  suffixAfter('job.', path) !== undefined ||
  suffixAfter('usage.', parseAttemptFile(path)?.name ?? '') !== undefined;

/** A watch never reads them, and has only copies. */
const hasDetails = (run: RunEvidence): boolean => !run.isWatched && [...run.files.keys()].some(isDetail);

function copyDetails(from: RunEvidence, to: RunEvidence, { keepOwn = false } = {}): void {
  for (const [path, lines] of from.files) {
    if (isDetail(path) && !(keepOwn && to.files.has(path))) to.files.set(path, lines);
  }
}

/** The runs whose end may end this run's tasks. */
function awaitedRuns({ header, submissions }: RunEvidence): string[] {
  const needed = [...submissions.values()].flatMap(({ needs = [] }) => needs.map(({ id }) => id));
  return header?.allocation ? [header.allocation, ...needed] : needed;
}

interface EarlierView extends EarlierUnits {
  changedTasks: Set<number>;
  /** Which of the awaited runs had ended. */
  surroundings: string;
}

/** All that this client has heard about one cluster's runs, and the states that follow from it. */
export class Knowledge implements RunLookup {
  /** Each follower of logs is told of those that have grown, by `RUN/PATH`. */
  readonly logListeners = new Set<(path: string, end: LogEnd) => void>();
  readonly #runs = new Map<string, RunEvidence & { heardAt: number }>();
  readonly #slurm = new SlurmAnswers();
  #views = new Map<string, RunView | undefined>();
  /** By run: its last view, while nothing but these tasks' events and other runs have changed since. */
  readonly #earlierViews = new Map<string, EarlierView>();

  /** Which listing was the last, and whether it worked. */
  get queue(): Omit<Queue, 'rows' | 'scope'> | undefined {
    return this.#slurm.listings.latest;
  }

  /** All of the user's jobs, as of the last time that all were asked for. */
  get allRows(): RowIndex | undefined {
    return this.#slurm.listings.whole?.rows;
  }

  learn({ queue, runs, logEnds }: Report): void {
    if (queue) {
      this.#slurm.learnQueue(queue);
      this.#earlierViews.clear();
    }
    for (const run of runs.values()) this.#learnRun(run);
    for (const listener of this.logListeners) for (const [path, end] of logEnds) listener(path, end);
    if (queue || runs.size > 0) this.#views = new Map();
  }

  #learnRun(run: RunEvidence): void {
    this.#learnLabels(run);
    const old = this.#runs.get(run.id);
    // A summary says less than the finished sweep's tasks, which are known already.
    const isSame = old?.submissions.size === run.submissions.size && old.journal.length === run.journal.length;
    if (run.summarised && isSame && !old.live) return;
    const isFromSameWatch = old?.events === run.events;
    if (old && run.header && !isFromSameWatch) {
      const isOvertaken = run.lineCount < old.lineCount && Date.now() - old.heardAt < REORDERING_MS;
      if (hasDetails(run) && isOvertaken) copyDetails(run, old);
      if (isOvertaken) return;
      // A briefer report must not take away what the caller of a detailed one is about to use.
      copyDetails(old, run, { keepOwn: hasDetails(run) });
    }
    this.#runs.set(run.id, { ...run, heardAt: Date.now() });

    const earlier = this.#earlierViews.get(run.id);
    if (earlier && isFromSameWatch && run.changedTasks && run.live === old.live) {
      for (const task of run.changedTasks) earlier.changedTasks.add(task);
    } else {
      this.#earlierViews.delete(run.id);
    }
  }

  /** A summary may be passed over for what is known already, and still brings new labels. */
  #learnLabels({ id, journal, summarised }: RunEvidence): void {
    const old = this.#runs.get(id);
    if (!old || !summarised) return;
    const isLabel = ({ type }: JournalEntry) => type === 'label';
    const added = journal.filter(isLabel).slice(old.journal.filter(isLabel).length);
    if (added.length > 0) this.#runs.set(id, { ...old, journal: [...old.journal, ...added] });
  }

  learnLookup(job: Partial<OwnJob>, lookup: Lookup): void {
    this.#slurm.learnLookup(job, lookup);
    this.#earlierViews.clear();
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
      if (run?.hasFolder && (run.header?.format ?? 0) <= FORMAT) this.#views.set(id, this.#view(run));
    }
    return this.#views.get(id);
  }

  #view(run: RunEvidence): RunView {
    const surroundings = JSON.stringify(awaitedRuns(run).map((id) => [this.hasHeardOf(id), this.stateOf(id)?.done]));
    const earlier = this.#earlierViews.get(run.id);
    const view = viewRun(run, this, earlier?.surroundings === surroundings ? earlier : undefined);
    // Only a watch says what has changed.
    if (run.isWatched) this.#earlierViews.set(run.id, { units: view.units, changedTasks: new Set(), surroundings });
    return run.children.size > 0 ? { ...view, children: childrenOf(run, this.#slurm) } : view;
  }

  slurmAnswerFor(job: OwnJob, queuedAtSerial: number, hadEarlierJob: boolean): SlurmAnswer {
    return this.#slurm.answerFor(job, queuedAtSerial, hadEarlierJob);
  }

  /** The rows of the last listing whose jobs were started in this run's folder. */
  listedRowsOf(id: string): JobRow[] {
    const rows = this.#slurm.listings.about(id)?.rows.inFolderNamed(id) ?? [];
    return rows.filter((row) => isRowOf(id, row));
  }

  /** The listed rows that have this job's number. Undefined if no listing was about it. */
  listedFamilyOf(slurmId: string): JobRow[] | undefined {
    return this.#slurm.listings.about(baseId(slurmId))?.rows.family(baseId(slurmId));
  }

  externalJobRows(id: string): ReturnType<SlurmAnswers['externalJobRows']> {
    return this.#slurm.externalJobRows(id);
  }
}
