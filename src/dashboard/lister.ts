import type { Cluster } from '../client/api.js';
import type { RunStatus } from '../client/types.js';
import { SortieError } from '../errors.js';
import type { Connection } from './connection.js';
import { problemOf } from './problem.js';
import type { ClusterHealth, Problem } from './protocol.js';
import type { RunBoard } from './run-board.js';

const PAUSE_MS = 1500;
const PAUSE_AFTER_FAILURE_MS = 10_000;
const SILENCE_MS = 10_000;
/** How many ended runs `list()` gives. */
const RECENT = 20;

/** Keeps one cluster's runs on the board: the cheap list often, and the whole history only when that may have changed. */
export class Lister {
  #loaded: ClusterHealth['loaded'] = 'nothing';
  #problem: Problem | null = null;
  #historyProblem: Problem | null = null;
  #askedAt: number | undefined;
  #nextAt = 0;
  #recent = new Set<string>();
  /** Runs that the cheap list told of while the history was on its way, which is then the older news. */
  #fresher: Set<string> | undefined;
  #historyDueAt = 0;

  constructor(
    readonly connection: Connection,
    readonly board: RunBoard,
    readonly onChange: (id: string) => void,
  ) {}

  get health(): ClusterHealth {
    const { name } = this.connection;
    const isSilent = this.#askedAt !== undefined && Date.now() - this.#askedAt > SILENCE_MS;
    const silence: Problem = {
      code: 'connection_failed',
      message: `${name} does not answer.`,
      hint: `sortie keeps trying. \`sortie cluster check ${name}\` tests the connection.`,
    };
    return { name, loaded: this.#loaded, problem: this.#problem ?? (isSilent ? silence : this.#historyProblem) };
  }

  /** Returns at once. However often it is called, the cluster is asked at one pace. */
  refresh(): void {
    if (this.#askedAt !== undefined || Date.now() < this.#nextAt) return;
    const askedAt = Date.now();
    this.#askedAt = askedAt;
    const finish = (problem: Problem | null) => {
      if (problem && problem.code !== 'closed' && problem.message !== this.#problem?.message)
        this.connection.onNote?.([problem.message, problem.hint].filter(Boolean).join(' '));
      this.#problem = problem;
      this.#askedAt = undefined;
      // While a login is awaited, nothing leaves this machine.
      const isFailing = problem && problem.code !== 'login_required';
      const tookMs = Math.min(Date.now() - askedAt, SILENCE_MS);
      this.#nextAt = Date.now() + (isFailing ? PAUSE_AFTER_FAILURE_MS : Math.max(PAUSE_MS, tookMs));
    };
    this.connection
      .ask((cluster) => this.#readRecent(cluster))
      .then(
        () => finish(null),
        (error) => finish(problemOf(error)),
      );
  }

  /** For after the user's own action. */
  hurry(): void {
    this.#nextAt = 0;
  }

  /** `sortie rm` has been at work, and may have taken more than this run. */
  noticeMissing(id: string): void {
    if (this.#put(id, undefined)) this.#historyDueAt = 0;
  }

  async #readRecent(cluster: Cluster): Promise<void> {
    const runs = await cluster.list();
    const ended = runs.filter(({ done, kind }) => done && kind !== 'foreign');
    const hasGap = ended.length >= RECENT && ended.every(({ id }) => !this.board.get(cluster.name, id)?.done);
    if (hasGap) this.#historyDueAt = 0;
    const before = this.#recent;
    this.#recent = new Set(runs.map(({ id }) => id));
    for (const run of runs) this.#put(run.id, run);
    const dropped = this.board
      .runsOf(cluster.name)
      .filter(({ id, done, kind }) => !this.#recent.has(id) && (!done || (before.has(id) && kind !== 'foreign')));
    await Promise.all(dropped.map(({ id }) => this.#readOne(cluster, id)));
    if (this.#loaded === 'nothing') this.#loaded = 'recent';
    if (!this.#fresher && Date.now() >= this.#historyDueAt) void this.#readHistory(cluster);
  }

  async #readOne(cluster: Cluster, id: string): Promise<void> {
    try {
      this.#put(id, (await cluster.get(id)).snapshot);
    } catch (error) {
      if (!(error instanceof SortieError) || error.code !== 'not_found') throw error;
      if (this.board.get(cluster.name, id)?.kind === 'foreign') this.#put(id, undefined);
      else this.noticeMissing(id);
    }
  }

  async #readHistory(cluster: Cluster): Promise<void> {
    const fresher = new Set(this.#recent);
    this.#fresher = fresher;
    this.#historyDueAt = Infinity;
    try {
      const runs = new Map((await cluster.list({ all: true })).map((run) => [run.id, run]));
      const ids = new Set([...runs.keys(), ...this.board.runsOf(cluster.name).map(({ id }) => id)]);
      for (const id of ids) if (!fresher.has(id)) this.#put(id, runs.get(id));
      this.#loaded = 'all';
      this.#historyProblem = null;
    } catch (error) {
      const problem = problemOf(error);
      this.#historyProblem = { ...problem, message: `Older runs are missing. ${problem.message}` };
      this.#historyDueAt = Date.now() + 6 * PAUSE_AFTER_FAILURE_MS;
    }
    this.#fresher = undefined;
  }

  #put(id: string, run: RunStatus | undefined): boolean {
    this.#fresher?.add(id);
    const isNews = this.board.set(this.connection.name, id, run);
    if (isNews) for (const each of [id, ...Object.values(run?.jobs ?? {}).map((job) => job.id)]) this.onChange(each);
    return isNews;
  }
}
