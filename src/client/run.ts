import type { Duplex } from 'node:stream';
import { unlessAborted } from '../abort.js';
import { SortieError } from '../errors.js';
import { parseDuration } from '../spec/units.js';
import type * as api from './api.js';
import { batched } from './batch.js';
import { inspect, isSlurmId, knownStatus } from './observe.js';
import { type Found, findRuns } from './refs.js';
import type { Site } from './site.js';
import { ofUnit } from './state/status.js';
import type { ResultRow, RunStatus, UsageSample } from './types.js';
import { watchStatus } from './watcher.js';

/** Evidence that `get` has just read is still the answer to a `status` that follows at once. */
const JUST_READ_MS = 100;
/** KillWait, by default, and some. */
const RELEASE_MS = 45_000;

const makeReporter = (site: Site) =>
  batched(async (asks: { id: string; isRead: boolean }[]) => {
    const unread = asks.filter(({ isRead }) => !isRead).map(({ id }) => id);
    const [found, { detailedStatuses }] = await Promise.all([
      unread.length > 0 ? findRuns(site, unread, 'detail') : [],
      import('./details.js'),
    ]);
    const errorOf = (id: string) => [found[unread.indexOf(id)]].find((each) => each instanceof Error);
    const ids = asks.map(({ id }) => id).filter((id) => !errorOf(id));
    const statuses = await detailedStatuses(site, ids);
    return asks.map(({ id }) => errorOf(id) ?? (statuses[ids.indexOf(id)] as RunStatus));
  });

/** Everything but watching is loaded when first used: most commands need little of it. */
export class RunHandle implements api.Run {
  readonly id: string;
  readonly #site: Site;
  readonly #task: number | undefined;
  #readAt: number;

  constructor(site: Site, { id, task }: Found, wasRead = false) {
    this.#site = site;
    this.id = id;
    this.#task = task;
    this.#readAt = wasRead ? Date.now() : 0;
  }

  get snapshot(): RunStatus {
    return this.#narrow(knownStatus(this.#site, this.id));
  }

  /** A handle that was found by a task's Slurm id reports that task. */
  #narrow = (status: RunStatus): RunStatus => {
    const view = this.#site.knowledge.stateOf(this.id);
    const unit = view?.units.find(({ task }) => task === this.#task);
    if (!view || !unit) return status;
    const tasks = status.tasks?.filter(({ index }) => index === unit.task);
    const own = {
      done: unit.done,
      state: unit.state,
      counts: { [unit.state]: 1 },
      slurmIds: [unit.slurmId ?? []].flat(),
    };
    return {
      ...status,
      ...ofUnit(view, unit, this.#site.place),
      ...own,
      ...(tasks && { tasks, usage: tasks[0]?.usage }),
    };
  };

  status({ signal }: api.CallOptions = {}): Promise<RunStatus> {
    const isRead = Date.now() - this.#readAt < JUST_READ_MS;
    this.#readAt = 0;
    return unlessAborted(this.#site.service(makeReporter)({ id: this.id, isRead }), signal).then(this.#narrow);
  }

  watch({ signal }: api.CallOptions = {}): AsyncIterable<RunStatus> {
    return watchStatus(this.#site, this.id, signal);
  }

  async wait({ signal, timeout }: api.CallOptions & { timeout?: string } = {}): Promise<RunStatus> {
    const limit = new AbortController();
    const giveUp = () => {
      const message = `${this.id} has not ended after ${timeout}; it is ${this.snapshot.state}.`;
      limit.abort(new SortieError('timeout', message, { hint: 'It carries on. Wait again, or cancel it.' }));
    };
    if (Date.now() - this.#readAt < JUST_READ_MS && this.snapshot.done) return this.snapshot;
    // setTimeout takes at most 24 days.
    const timer =
      timeout === undefined ? undefined : setTimeout(giveUp, Math.min(parseDuration(timeout) * 1000, 2 ** 31 - 1));
    try {
      for await (const _ of this.watch({ signal: signal ? AbortSignal.any([signal, limit.signal]) : limit.signal }))
        if (this.snapshot.done) break;
      return this.snapshot;
    } finally {
      clearTimeout(timer);
    }
  }

  async *logs(options: api.LogOptions = {}): AsyncGenerator<Buffer> {
    yield* (await import('./logs/index.js')).readLogs(this.#site, this.id, {
      ...options,
      task: options.task ?? this.#task,
    });
  }

  async cancel({ signal, task = this.#task }: api.CallOptions & { task?: number } = {}): Promise<RunStatus> {
    const { makeCanceller } = await import('./cancel.js');
    return unlessAborted(this.#site.service(makeCanceller)({ id: this.id, task }), signal).then(this.#narrow);
  }

  async kill(
    name: string,
    { signal, task = this.#task }: api.CallOptions & { task?: number } = {},
  ): Promise<RunStatus> {
    return unlessAborted((await import('./cancel.js')).signalRun(this.#site, this.id, name, task), signal);
  }

  async retry(options: api.RetryOptions = {}): Promise<api.Run> {
    this.#readAt = 0;
    await (await import('./submit/retry.js')).retryRun(this.#site, this.id, options);
    return this;
  }

  async down({ signal }: api.CallOptions = {}): Promise<RunStatus> {
    if (!isSlurmId(this.id)) await inspect(this.#site, [this.id], 'brief', signal);
    if (this.snapshot.kind !== 'allocation') {
      throw new SortieError('usage', `${this.id} is not an allocation.`, {
        hint: `To stop it: sortie cancel ${this.id}`,
      });
    }
    const status = await this.cancel({ signal });
    if (status.done) return status;
    return unlessAborted(
      (await import('./cancel.js')).untilDone(this.#site, this.id, AbortSignal.timeout(RELEASE_MS)),
      signal,
    );
  }

  async results({ signal }: api.CallOptions = {}): Promise<ResultRow[]> {
    const rows = await (await import('./results.js')).resultsOf(this.#site, this.id, signal);
    return rows.filter(({ index }) => index === (this.#task ?? index));
  }

  async samples({ signal, task = this.#task }: api.CallOptions & { task?: number } = {}): Promise<UsageSample[]> {
    return (await import('./results.js')).samplesOf(this.#site, this.id, task, signal);
  }

  async files(options: Parameters<api.Run['files']>[0] = {}): ReturnType<api.Run['files']> {
    return (await import('./transfer/pull.js')).listFiles(this.#site, this.id, this.#ownFiles(options));
  }

  async pull(options: api.PullOptions = {}): Promise<api.Transfer> {
    return (await import('./transfer/pull.js')).pullFiles(this.#site, this.id, this.#ownFiles(options));
  }

  /** A handle on one task of a sweep means that task's folder. */
  #ownFiles<T extends { paths?: readonly string[] }>(options: T): T {
    if (this.#task === undefined) return options;
    return {
      ...options,
      paths: (options.paths?.length ? options.paths : ['']).map((path) => `task-${this.#task}/${path}`),
    };
  }

  async exec(words: readonly string[], options: api.ExecOptions = {}): Promise<api.ExecResult[]> {
    return (await import('./inside/exec.js')).execInside(this.#site, this.id, words, { ...options, task: this.#task });
  }

  async shell(options: Parameters<api.Run['shell']>[0] = {}): Promise<number> {
    return (await import('./inside/shell.js')).openShell(this.#site, this.id, { ...options, task: this.#task });
  }

  async sshConfig(options: api.CallOptions = {}): Promise<string> {
    return (await import('./inside/ssh-config.js')).sshConfigFor(this.#site, this.id, options);
  }

  async dial(endpoint: api.Endpoint, options: api.CallOptions = {}): Promise<Duplex> {
    return (await import('./inside/ports.js')).dial(this.#site, this.id, endpoint, { ...options, task: this.#task });
  }

  async forward(endpoint: api.Endpoint, options: api.CallOptions & { localPort?: number } = {}): Promise<api.Tunnel> {
    return (await import('./inside/ports.js')).forward(this.#site, this.id, endpoint, { ...options, task: this.#task });
  }

  async expose(localPort: number, options: api.CallOptions = {}): Promise<api.Tunnel> {
    return (await import('./inside/ports.js')).expose(this.#site, this.id, localPort, { ...options, task: this.#task });
  }
}

export class AllocationHandle extends RunHandle implements api.Allocation {
  async [Symbol.asyncDispose](): Promise<void> {
    await this.down();
  }
}
