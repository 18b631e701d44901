import type { Cluster } from '../api/types.js';
import { hasCode } from '../core/errors.js';
import type { RunStatus } from '../state/types.js';
import type { ClusterHealth, Problem } from './api-types.js';
import type { Connection } from './connection.js';
import type { KnownRuns } from './known-runs.js';
import { problemOf } from './problem.js';

const PAUSE_MS = 1500;
const PAUSE_AFTER_FAILURE_MS = 10_000;
const HISTORY_RETRY_MS = 60_000;
/** A cluster that takes longer than this is shown as not answering. */
const NO_ANSWER_MS = 10_000;
/** How many ended runs `list()` returns without `all`. */
const RECENT_ENDED_RUNS = 20;

/**
 * Keeps one cluster's runs up to date. It reads the cheap list of recent runs often, and the whole history only when
 * that may have changed.
 */
export class RunPoller {
  #loaded: ClusterHealth['loaded'] = 'nothing';
  #problem: Problem | null = null;
  #historyProblem: Problem | null = null;
  /** Set while a request for the recent runs is on its way. */
  #requestedAt: number | undefined;
  #nextRequestAt = 0;
  #recentIds = new Set<string>();
  /** Set while the history is on its way: the runs whose known status is newer than the history's will be. */
  #newerThanHistory: Set<string> | undefined;
  #historyDueAt = 0;

  constructor(
    readonly connection: Connection,
    readonly knownRuns: KnownRuns,
    readonly onChange: (id: string) => void,
  ) {}

  get health(): Omit<ClusterHealth, 'readingFailures'> {
    const problem = this.#problem ?? this.#noAnswerProblem() ?? this.#historyProblem;
    return { name: this.connection.name, loaded: this.#loaded, problem };
  }

  /** Returns at once. However often it is called, the cluster is asked at the same pace. */
  refresh(): void {
    if (this.#requestedAt !== undefined || Date.now() < this.#nextRequestAt) return;
    const requestedAt = Date.now();
    this.#requestedAt = requestedAt;
    this.connection
      .use((cluster) => this.#readRecent(cluster))
      .then(
        () => this.#finishRequest(requestedAt, null),
        (error) => this.#finishRequest(requestedAt, problemOf(error)),
      );
  }

  /** Lets the next `refresh` ask at once, so that the user sees the effect of an action. */
  skipPause(): void {
    this.#nextRequestAt = 0;
  }

  /** The run was deleted. `sortie rm` may have deleted others too, so the history is read again. */
  markMissing(id: string): void {
    if (this.#update(id, undefined)) this.#historyDueAt = 0;
  }

  #noAnswerProblem(): Problem | undefined {
    if (this.#requestedAt === undefined || Date.now() - this.#requestedAt <= NO_ANSWER_MS) return undefined;
    const { name } = this.connection;
    return {
      code: 'connection_failed',
      message: `${name} does not answer.`,
      hint: `sortie keeps trying. \`sortie cluster check ${name}\` tests the connection.`,
    };
  }

  #finishRequest(requestedAt: number, problem: Problem | null): void {
    if (problem && problem.code !== 'closed' && problem.message !== this.#problem?.message) {
      this.connection.onNote?.([problem.message, problem.hint].filter(Boolean).join(' '));
    }
    this.#problem = problem;
    this.#requestedAt = undefined;
    // Checking whether the user has logged in sends nothing to the cluster, so that needs no long pause.
    const isFailing = problem && problem.code !== 'login_required';
    const tookMs = Math.min(Date.now() - requestedAt, NO_ANSWER_MS);
    this.#nextRequestAt = Date.now() + (isFailing ? PAUSE_AFTER_FAILURE_MS : Math.max(PAUSE_MS, tookMs));
  }

  async #readRecent(cluster: Cluster): Promise<void> {
    const runs = await cluster.list();
    if (this.#mayHaveMissedRuns(runs)) this.#historyDueAt = 0;
    const previousIds = this.#recentIds;
    this.#recentIds = new Set(runs.map(({ id }) => id));
    for (const run of runs) this.#update(run.id, run);

    // A run that has left the list may have ended, been deleted, or only grown old. Each is looked up to see which.
    const hasLeftList = ({ id, done, kind }: RunStatus) => {
      if (this.#recentIds.has(id)) return false;
      return !done || (previousIds.has(id) && kind !== 'foreign');
    };
    const departed = this.knownRuns.runsOf(cluster.name).filter(hasLeftList);
    await Promise.all(departed.map(({ id }) => this.#readOne(cluster, id)));

    if (this.#loaded === 'nothing') this.#loaded = 'recent';
    const isReadingHistory = this.#newerThanHistory !== undefined;
    if (!isReadingHistory && Date.now() >= this.#historyDueAt) void this.#readHistory(cluster);
  }

  /** If the list is full of runs that have newly ended, more may have ended than it can show. */
  #mayHaveMissedRuns(recent: RunStatus[]): boolean {
    const ended = recent.filter(({ done, kind }) => done && kind !== 'foreign');
    const wasKnownAsEnded = ({ id }: RunStatus) => this.knownRuns.get(this.connection.name, id)?.done;
    return ended.length >= RECENT_ENDED_RUNS && !ended.some(wasKnownAsEnded);
  }

  async #readOne(cluster: Cluster, id: string): Promise<void> {
    try {
      const run = await cluster.get(id);
      this.#update(id, run.snapshot);
    } catch (error) {
      if (!hasCode(error, 'not_found')) throw error;
      // Slurm forgets external jobs by itself, so that is no sign of `sortie rm`.
      const isExternal = this.knownRuns.get(cluster.name, id)?.kind === 'foreign';
      if (isExternal) this.#update(id, undefined);
      else this.markMissing(id);
    }
  }

  async #readHistory(cluster: Cluster): Promise<void> {
    const newer = new Set(this.#recentIds);
    this.#newerThanHistory = newer;
    this.#historyDueAt = Infinity;
    try {
      const history = new Map((await cluster.list({ all: true })).map((run) => [run.id, run]));
      const knownIds = this.knownRuns.runsOf(cluster.name).map(({ id }) => id);
      for (const id of new Set([...history.keys(), ...knownIds])) {
        if (!newer.has(id)) this.#update(id, history.get(id));
      }
      this.#loaded = 'all';
      this.#historyProblem = null;
    } catch (error) {
      const problem = problemOf(error);
      this.#historyProblem = { ...problem, message: `Older runs are missing. ${problem.message}` };
      this.#historyDueAt = Date.now() + HISTORY_RETRY_MS;
    }
    this.#newerThanHistory = undefined;
  }

  /** `undefined` removes the run. Returns whether anything changed. */
  #update(id: string, run: RunStatus | undefined): boolean {
    this.#newerThanHistory?.add(id);
    if (!this.knownRuns.set(this.connection.name, id, run)) return false;
    this.onChange(id);
    for (const job of Object.values(run?.jobs ?? {})) this.onChange(job.id);
    return true;
  }
}
