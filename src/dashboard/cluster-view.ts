import type { ClusterSet } from '../api/cluster-set.js';
import { RunHandle } from '../api/run.js';
import type { CancelOptions, Cluster, ExtendOptions, Run, RunDiff, TaskRef } from '../api/types.js';
import { hasCode, SortieError } from '../core/errors.js';
import { parseTaskRefs } from '../runs/task-refs.js';
import { gpuTotals } from '../slurm/facts.js';
import { isAllDone } from '../state/families.js';
import type { DiskUsage, ResultRow, RunStatus, StoppedRun, UsageSample } from '../state/types.js';
import { type Action, attemptsOf, type Inventory, type LogPiece, type Sizes } from './api-types.js';
import { Connection } from './connection.js';
import { FailureReader } from './failure-reader.js';
import type { KnownRuns } from './known-runs.js';
import { LogFollower, type LogSelection } from './log-follower.js';
import { ResponseCache } from './response-cache.js';
import { RunPoller } from './run-poller.js';

// How long responses are cached.
const LIVE_RUN_TTL_MS = 3000;
const ENDED_RUN_TTL_MS = 60_000;
const INVENTORY_TTL_MS = 30_000;
/** Counting files is hard on a shared file system. */
const SIZES_TTL_MS = 5 * 60_000;
const COUNTING_TIME = { run: '20s', store: '2m' };

export type ActionParameters = Pick<CancelOptions, 'task' | 'prune' | 'children'> & Pick<ExtendOptions, 'sweep'>;

const PARAMETERS: Record<Action, string[]> = {
  cancel: ['task', 'prune', 'children'],
  retry: ['task'],
  extend: ['sweep'],
  release: [],
};

/** Answers all tabs' requests about one cluster. A run's cached responses are dropped when the list shows a change. */
export class ClusterView {
  readonly connection: Connection;
  readonly poller: RunPoller;
  readonly failures: FailureReader;
  readonly #cache = new ResponseCache();
  readonly #logFollowers = new Map<string, LogFollower>();

  constructor(
    readonly name: string,
    clusters: ClusterSet,
    knownRuns: KnownRuns,
    onNote: ((text: string) => void) | undefined,
  ) {
    this.connection = new Connection(name, clusters, onNote);
    this.poller = new RunPoller(this.connection, knownRuns, (id) => this.#cache.forget(id));
    this.failures = new FailureReader(this.connection, knownRuns);
  }

  async status(id: string): Promise<RunStatus> {
    return (await this.#readStatus(id)).status;
  }

  samples(id: string, task: TaskRef | undefined): Promise<UsageSample[]> {
    return this.#cachedForRun(id, `samples ${task}`, (run) => run.samples({ task }));
  }

  results(id: string): Promise<ResultRow[]> {
    return this.#cachedForRun(id, 'results', (run) => run.results());
  }

  /** What else a cancel with these parameters would stop. */
  dependents(id: string, { task, prune }: ActionParameters): Promise<StoppedRun[]> {
    const load = () => this.#withRun(id, (run) => RunHandle.stoppedWith(run, { task, prune }));
    return this.#cache.get(id, JSON.stringify(['dependents', task, prune]), load, () => LIVE_RUN_TTL_MS);
  }

  async log(id: string, selection: LogSelection, after: string | undefined): Promise<LogPiece> {
    const { run, status } = await this.#readStatus(id);
    // The follower would report a wrong id only at a later read.
    if (typeof selection.task === 'string') {
      const ids = (status.tasks ?? []).flatMap((task) =>
        task.id ? [[task.id.normalize('NFC'), task.index] as const] : [],
      );
      parseTaskRefs([selection.task], { run: id, tasksById: new Map(ids) });
    }
    // A retry begins a new log, so the attempt is part of the key.
    const task = status.tasks?.find((each) => each.index === selection.task);
    const key = JSON.stringify([id, selection, attemptsOf(task ?? status)]);
    const follower =
      this.#logFollowers.get(key) ?? new LogFollower(run, selection, () => this.#logFollowers.delete(key));
    this.#logFollowers.set(key, follower);
    return follower.read(after);
  }

  inventory(): Promise<Inventory> {
    const load = async () => {
      const nodes = await this.connection.use((cluster) => cluster.nodes());
      return { nodes, gpus: gpuTotals(nodes) };
    };
    return this.#cache.get('', 'inventory', load, () => INVENTORY_TTL_MS);
  }

  /** A live run changes all the time, so only its end or another attempt has it measured again early. */
  async sizeOfRun(id: string): Promise<Sizes> {
    const { done, attempt } = await this.status(id);
    return this.#sizes(`${id} ${attempt} ${done}`, (cluster) => cluster.du([id], { timeout: COUNTING_TIME.run }));
  }

  sizesInStore(): Promise<Sizes> {
    return this.#sizes('', (cluster) => cluster.du(undefined, { timeout: COUNTING_TIME.store }));
  }

  /** From this cluster's run to one of `otherView`'s. */
  async diff(id: string, otherView: ClusterView, otherId: string): Promise<RunDiff> {
    const { run: other, status } = await otherView.#readStatus(otherId);
    const request = JSON.stringify([
      'diff',
      id,
      attemptsOf(await this.status(id)),
      otherView.name,
      otherId,
      attemptsOf(status),
    ]);
    const load = () => this.#withRun(id, (run) => run.diff(other));
    // Frozen code changes only with another attempt, so the changes of a live run must not drop this response.
    return this.#cache.get('', request, load, () => ENDED_RUN_TTL_MS);
  }

  async act(id: string, action: Action, parameters: ActionParameters): Promise<RunStatus> {
    refuseStrayParameters(action, parameters);
    const { task, prune, children, sweep } = parameters;
    try {
      return await this.#withRun(id, async (run) => {
        if (action === 'retry') return (await run.retry({ task })).status();
        if (action === 'extend') return (await run.extend({ sweep })).status();
        return action === 'release' ? run.down() : run.cancel({ task, prune, children });
      });
    } finally {
      this.#cache.forget(id);
      this.poller.skipPause();
    }
  }

  async close(): Promise<void> {
    for (const follower of this.#logFollowers.values()) follower.close();
    await this.connection.close();
  }

  #sizes(request: string, measure: (cluster: Cluster) => Promise<DiskUsage[]>): Promise<Sizes> {
    const load = async () => ({ rows: await this.connection.use(measure), measuredAt: new Date().toISOString() });
    return this.#cache.get('', `sizes ${request}`, load, () => SIZES_TTL_MS);
  }

  #readStatus(id: string): Promise<{ run: Run; status: RunStatus }> {
    const load = () => this.#withRun(id, async (run) => ({ run, status: await run.status() }));
    return this.#cache.get(id, 'status', load, ({ status }) => ttlOf(status));
  }

  async #cachedForRun<T>(id: string, request: string, load: (run: Run) => Promise<T>): Promise<T> {
    const { run, status } = await this.#readStatus(id);
    const viaConnection = () => this.connection.use(() => load(run));
    return this.#cache.get(id, `${request} ${status.done}`, viaConnection, () => ttlOf(status));
  }

  /** Accepts only an id, since a name could come to mean another run while the user confirms an action. */
  #withRun<T>(id: string, use: (run: Run) => Promise<T>): Promise<T> {
    return this.connection.use(async (cluster) => {
      const run = await cluster.get(id).catch((error) => {
        if (hasCode(error, 'not_found')) this.poller.markMissing(id);
        throw error;
      });
      if (run.id === id) return use(run);
      throw new SortieError('not_found', `${id} is not the id of a run.`, { hint: `Did you mean ${run.id}?` });
    });
  }
}

function refuseStrayParameters(action: Action, parameters: ActionParameters): void {
  const [stray] =
    Object.entries(parameters).find(([name, value]) => value !== undefined && !PARAMETERS[action].includes(name)) ?? [];
  if (stray) throw new SortieError('usage', `${action} takes no ${stray}.`, { hint: 'Leave it out.' });
}

const ttlOf = (status: RunStatus) => (isAllDone(status) ? ENDED_RUN_TTL_MS : LIVE_RUN_TTL_MS);
