import type { Run } from '../client/api.js';
import type { ResultRow, RunStatus, UsageSample } from '../client/types.js';
import type { ClusterSet } from '../cluster-set.js';
import { SortieError } from '../errors.js';
import { gpuTotals } from '../slurm/facts.js';
import { Connection } from './connection.js';
import { Lister } from './lister.js';
import { LogFeed, type WhichLog } from './log-feed.js';
import type { Action, Inventory, LogPiece } from './protocol.js';
import type { RunBoard } from './run-board.js';
import { SharedAnswers } from './shared-answers.js';

const LIVE_MS = 3000;
const SETTLED_MS = 60_000;
const INVENTORY_MS = 30_000;

/** Everything that the tabs know of one cluster. Answers about a run are dropped when the list shows it changed. */
export class ClusterView {
  readonly connection: Connection;
  readonly lister: Lister;
  readonly #answers = new SharedAnswers();
  readonly #feeds = new Map<string, LogFeed>();

  constructor(
    readonly name: string,
    clusters: ClusterSet,
    board: RunBoard,
    onNote: ((text: string) => void) | undefined,
  ) {
    this.connection = new Connection(name, clusters, onNote);
    this.lister = new Lister(this.connection, board, (id) => this.#answers.forget(id));
  }

  async status(id: string): Promise<RunStatus> {
    return (await this.#read(id)).status;
  }

  samples(id: string, task: number | undefined): Promise<UsageSample[]> {
    return this.#about(id, `samples ${task}`, (run) => run.samples({ task }));
  }

  results(id: string): Promise<ResultRow[]> {
    return this.#about(id, 'results', (run) => run.results());
  }

  async log(id: string, which: WhichLog, after: string | undefined): Promise<LogPiece> {
    // A retry begins a new log.
    const { run, status } = await this.#read(id);
    const key = JSON.stringify([id, which, status.attempt]);
    const feed = this.#feeds.get(key) ?? new LogFeed(run, which, () => this.#feeds.delete(key));
    this.#feeds.set(key, feed);
    return feed.read(after);
  }

  inventory(): Promise<Inventory> {
    const ask = async () => {
      const nodes = await this.connection.ask((cluster) => cluster.nodes());
      return { nodes, gpus: gpuTotals(nodes) };
    };
    return this.#answers.get('', 'inventory', ask, () => INVENTORY_MS);
  }

  async act(id: string, action: Action, task: number | undefined): Promise<RunStatus> {
    if (task !== undefined && action !== 'cancel')
      throw new SortieError('usage', `Only cancel takes a task; ${action} is for the whole run.`);
    try {
      return await this.#withRun(id, async (run) => {
        if (action === 'retry') return (await run.retry()).status();
        return action === 'release' ? run.down() : run.cancel({ task });
      });
    } finally {
      this.#answers.forget(id);
      this.lister.hurry();
    }
  }

  async close(): Promise<void> {
    for (const feed of this.#feeds.values()) feed.close();
    await this.connection.close();
  }

  #read(id: string): Promise<{ run: Run; status: RunStatus }> {
    const ask = () => this.#withRun(id, async (run) => ({ run, status: await run.status() }));
    return this.#answers.get(id, 'status', ask, ({ status }) => lifeOf(status));
  }

  async #about<T>(id: string, question: string, ask: (run: Run) => Promise<T>): Promise<T> {
    const { run, status } = await this.#read(id);
    const viaConnection = () => this.connection.ask(() => ask(run));
    return this.#answers.get(id, `${question} ${status.done}`, viaConnection, () => lifeOf(status));
  }

  /** By id alone: a name could come to mean another run between the confirmation and the act. */
  #withRun<T>(id: string, use: (run: Run) => Promise<T>): Promise<T> {
    return this.connection.ask(async (cluster) => {
      const run = await cluster.get(id).catch((error) => {
        if (error instanceof SortieError && error.code === 'not_found') this.lister.noticeMissing(id);
        throw error;
      });
      if (run.id === id) return use(run);
      throw new SortieError('not_found', `${id} is not the id of a run.`, { hint: `Did you mean ${run.id}?` });
    });
  }
}

const lifeOf = ({ done }: RunStatus) => (done ? SETTLED_MS : LIVE_MS);
