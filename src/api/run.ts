import type { Duplex } from 'node:stream';
import { allowManyListeners, LONGEST_TIMEOUT_MS, throwIfAborted, unlessAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import type { RunRef } from '../runs/provenance/versions.js';
import { isSlurmId } from '../runs/reader.js';
import { type RunOrTask, requireTasks } from '../runs/refs.js';
import type { TaskChange } from '../runs/task-changes.js';
import { resolveTask, resolveTasks } from '../runs/task-refs.js';
import { baseId } from '../slurm/job-rows.js';
import { parseDuration } from '../spec/units.js';
import { statusOfTask } from '../state/status.js';
import { taskIdsOf } from '../state/tasks.js';
import type { ResultRow, RunStatus, StoppedRun, UsageSample } from '../state/types.js';
import type { PullSource } from './pull.js';
import type { ClusterServices } from './services.js';
import type * as api from './types.js';

/** Evidence that `get` has just read is still the answer to a `status` that follows at once. */
const JUST_READ_MS = 100;
/** Slurm's default KillWait, and a margin. */
const RELEASE_MS = 45_000;

type TaskOptions = api.CallOptions & { task?: api.TaskRef };

/** Everything but watching is loaded when it is first used, since most commands need little of it. */
export class RunHandle implements api.Run {
  readonly id: string;
  readonly #services: ClusterServices;
  /** Set on a handle that was found by the Slurm id of one task. It then stands for that task. */
  readonly #task: number | undefined;
  #readAt: number;

  constructor(services: ClusterServices, { id, task }: RunOrTask, { wasJustRead = false } = {}) {
    this.#services = services;
    this.id = id;
    this.#task = task;
    this.#readAt = wasJustRead ? Date.now() : 0;
  }

  /** The numbers of these tasks. Like `forTasks`, it is for sortie's own use. */
  static taskNumbers(run: api.Run, refs: api.TaskRefs): Promise<number[]> {
    const sweep = run as RunHandle;
    return resolveTasks(sweep.#services.reader, run.id, refs, { wasJustRead: sweep.#wasJustRead });
  }

  /** A handle for each of these tasks of the run. It is for sortie's own use, and not part of the public `Run`. */
  static async forTasks(run: api.Run, refs: api.TaskRefs): Promise<{ run: api.Run; task: number; taskId?: string }[]> {
    const sweep = run as RunHandle;
    const services = sweep.#services;
    const { id } = run;
    const wasJustRead = sweep.#wasJustRead;
    const tasks = await RunHandle.taskNumbers(run, refs);
    if (isSlurmId(id)) {
      const find = async (task: number) =>
        new RunHandle(services, await services.batched.find(`${baseId(id)}_${task}`));
      return Promise.all(tasks.map(async (task) => ({ run: await find(task), task })));
    }
    const view = services.reader.view(id);
    const ids = taskIdsOf(view.evidence);
    return requireTasks(view, tasks).map(({ task }) => ({
      run: new RunHandle(services, { id, task }, { wasJustRead }),
      task,
      taskId: ids.get(task),
    }));
  }

  /** The other runs that a cancel with these options would stop. It is for sortie's own use. */
  static async stoppedWith(run: api.Run, { task, prune }: api.CancelOptions): Promise<StoppedRun[]> {
    const { runsStoppedWith } = await import('../runs/dependents.js');
    const ofTasks = prune ? 'prune' : 'tasks';
    return runsStoppedWith((run as RunHandle).#services.reader, run.id, task === undefined ? 'run' : ofTasks);
  }

  /** What is known of each task's state. The snapshot of one task costs as much as this. */
  static taskStates(run: api.Run): Map<number, Pick<RunStatus, 'state' | 'done'>> {
    const units = (run as RunHandle).#services.reader.knowledge.stateOf(run.id)?.units ?? [];
    return new Map(units.map((unit) => [unit.task, unit]));
  }

  /** Says so if jobs that the run has submitted are live. */
  static async noteLiveChildren(run: api.Run, signal?: AbortSignal): Promise<void> {
    const handle = run as RunHandle;
    if (!run.snapshot.childJobs) return;
    const { noteLiveChildren } = await import('../runs/children.js');
    await noteLiveChildren(handle.#services, [{ id: run.id, task: handle.#task }], signal);
  }

  /** What `logs` says about the attempts that it does not show. The run must have been read in detail. */
  static async noteOnAttempts(
    run: api.Run,
    tasks: readonly number[] | undefined,
    follow = false,
  ): Promise<string | undefined> {
    const own = (run as RunHandle).#task;
    const view = (run as RunHandle).#services.reader.knowledge.stateOf(run.id);
    const { describeEarlierAttempts } = await import('../runs/logs/earlier-attempts.js');
    return view && describeEarlierAttempts(view, tasks ?? (own === undefined ? undefined : [own]), follow);
  }

  /** What pulling several runs at once needs of each. */
  static pullSource(run: api.Run): PullSource {
    const task = (run as RunHandle).#task;
    return {
      services: (run as RunHandle).#services,
      id: run.id,
      tasks: task === undefined ? undefined : [task],
      handles: [run],
    };
  }

  /** For the Python package's futures, as is `fetchReturned`. Neither is part of the public `Run`. */
  async *watchTasks({ signal }: api.CallOptions = {}): AsyncGenerator<TaskChange[]> {
    const { watchTasks } = await import('../runs/task-changes.js');
    yield* watchTasks(this.#services, this.id, signal);
  }

  async fetchReturned(options: api.CallOptions & { tasks: readonly number[]; to: string }): Promise<void> {
    const { fetchReturned } = await import('../transfer/returned.js');
    return fetchReturned(this.#services, { id: this.id, store: this.#services.reader.clusterInfo.store }, options);
  }

  get snapshot(): RunStatus {
    return this.#ownPart(this.#services.reader.status(this.id));
  }

  async status({ signal }: api.CallOptions = {}): Promise<RunStatus> {
    const request = { id: this.id, task: this.#task, wasJustRead: this.#wasJustRead };
    this.#readAt = 0;
    const status = await unlessAborted(this.#services.batched.status(request), signal);
    if ([status, ...Object.values(status.jobs ?? {})].some(({ lastLines }) => lastLines?.length)) {
      const { addIgnoredHints } = await import('./ignored-hint.js');
      await unlessAborted(addIgnoredHints(status), signal);
    }
    return status;
  }

  watch({ signal }: api.CallOptions = {}): AsyncIterable<RunStatus> {
    return this.#services.watcher.statuses(this.id, signal);
  }

  async wait({ signal, timeout, children }: api.WaitOptions = {}): Promise<RunStatus> {
    const hadEnded = this.#wasJustRead && this.snapshot.done;
    const limit = new AbortController();
    const giveUp = () => {
      const { done, state } = this.snapshot;
      const message = done
        ? `${this.id} has ended, but after ${timeout} some of the jobs that it submitted have not.`
        : `${this.id} has not ended after ${timeout}; it is ${state}.`;
      limit.abort(new SortieError('timeout', message, { hint: 'It carries on. Wait again, or cancel it.' }));
    };
    const timer =
      timeout === undefined
        ? undefined
        : setTimeout(giveUp, Math.min(parseDuration(timeout) * 1000, LONGEST_TIMEOUT_MS));
    const stop = signal ? AbortSignal.any([signal, limit.signal]) : limit.signal;
    try {
      for await (const _ of hadEnded ? [] : this.watch({ signal: stop })) {
        if (this.snapshot.done) break;
      }
      if (children) {
        const { waitForChildren } = await import('../runs/children.js');
        await waitForChildren(this.#services, { id: this.id, task: this.#task }, stop);
      } else {
        await RunHandle.noteLiveChildren(this, signal);
      }
      return this.snapshot;
    } finally {
      clearTimeout(timer);
    }
  }

  async *logs(options: api.LogOptions = {}): AsyncGenerator<Buffer> {
    const { readLogs } = await import('../runs/logs/index.js');
    yield* readLogs(this.#services, this.id, { ...options, task: await this.#oneTask(options) });
  }

  async cancel({ signal, task = this.#task, prune, children }: api.CancelOptions = {}): Promise<RunStatus> {
    const { reader, batched } = this.#services;
    const { id } = this;
    const tasks = task === undefined ? undefined : await resolveTasks(reader, id, task, { signal });
    // A task that does not exist is found before anything is cancelled.
    if (tasks && tasks.length > 1 && !isSlurmId(id)) {
      await reader.inspect([id], 'full', signal);
      requireTasks(reader.view(id), tasks);
    }
    const pruned = prune ? await (await import('../runs/prune.js')).markPruned(this.#services, id, tasks) : [];
    const targets = [...pruned.filter((each) => each.id !== id), ...(tasks?.map((task) => ({ id, task })) ?? [{ id }])];
    const statuses = await unlessAborted(
      Promise.all(targets.map((target) => batched.cancel({ ...target, children }))),
      signal,
    );
    return this.#ownPart(statuses.at(-1) as RunStatus);
  }

  async kill(name: string, options: TaskOptions = {}): Promise<RunStatus> {
    const { signalRun } = await import('../runs/signal.js');
    const task = await this.#oneTask(options);
    return unlessAborted(signalRun(this.#services, { id: this.id, task }, name), options.signal);
  }

  async retry(options: api.RetryOptions = {}): Promise<api.Run> {
    this.#readAt = 0;
    const { retryRun } = await import('../runs/submit/retry.js');
    await retryRun(this.#services, this.id, options);
    // They work in the same folder as the new attempt.
    await RunHandle.noteLiveChildren(this, options.signal);
    return this;
  }

  async extend(options: api.ExtendOptions = {}): Promise<api.Run> {
    this.#readAt = 0;
    const { extendRun } = await import('../runs/submit/extend.js');
    await extendRun(this.#services, this.id, options);
    return this;
  }

  async label({ signal, ...labels }: api.LabelOptions = {}): Promise<RunStatus> {
    throwIfAborted(signal);
    this.#readAt = 0;
    return unlessAborted(this.#services.batched.label({ id: this.id, task: this.#task, labels }), signal);
  }

  async diff(other?: api.Run, options: api.DiffOptions = {}): Promise<api.RunDiff> {
    if (other !== undefined && !(other instanceof RunHandle)) {
      throw new SortieError('usage', 'diff takes a run to compare with.', { hint: 'Find it with cluster.get(ref).' });
    }
    const { diffRuns } = await import('../runs/provenance/diff.js');
    const isSweep = (run?: api.Run) => run?.snapshot.kind === 'sweep';
    // If neither is a sweep, the error says so.
    const own = this.#ref(isSweep(other) && !isSweep(this) ? undefined : options.task);
    return diffRuns(own, other ? other.#ref(isSweep(other) ? options.task : undefined) : undefined, options);
  }

  async export(options: api.ExportOptions = {}): Promise<api.Exported> {
    const { exportRun } = await import('../runs/provenance/export.js');
    const { signal, onProgress, exclude } = options;
    const outputs = {
      status: () => this.status({ signal }),
      results: () => this.results({ signal }),
      logs: (id: string) => new RunHandle(this.#services, { id, task: this.#task }).logs({ fromAttempt: 1, signal }),
      pull: (to: string) => this.pull({ to, exclude, onProgress, signal }),
    };
    return exportRun(this.#ref(), outputs, options);
  }

  async down({ signal }: api.CallOptions = {}): Promise<RunStatus> {
    const { reader, watcher } = this.#services;
    if (!isSlurmId(this.id)) await reader.inspect([this.id], 'brief', signal);
    if (this.snapshot.kind !== 'allocation') {
      throw new SortieError('usage', `${this.id} is not an allocation.`, {
        hint: `To stop it: sortie cancel ${this.id}`,
      });
    }
    const status = await this.cancel({ signal });
    if (status.done) return status;
    return unlessAborted(watcher.untilDone(this.id, AbortSignal.timeout(RELEASE_MS)), signal);
  }

  async results({ signal, sort }: Parameters<api.Run['results']>[0] = {}): Promise<ResultRow[]> {
    const { readResults } = await import('../runs/results.js');
    const rows = await readResults(this.#services, this.id, signal);
    const own = rows.filter(({ index }) => this.#task === undefined || index === this.#task);
    return sort === undefined ? own : (await import('../runs/result-columns.js')).sortResults(own, sort);
  }

  async samples(options: TaskOptions = {}): Promise<UsageSample[]> {
    const { readSamples } = await import('../runs/samples.js');
    return readSamples(this.#services, { id: this.id, task: await this.#oneTask(options) }, options.signal);
  }

  async files(options: Parameters<api.Run['files']>[0] = {}): ReturnType<api.Run['files']> {
    const { listRunFiles } = await import('./pull.js');
    return listRunFiles(RunHandle.pullSource(this), options);
  }

  async pull(options: api.PullOptions = {}): Promise<api.Transfer> {
    const { pullRun } = await import('./pull.js');
    return pullRun(RunHandle.pullSource(this), options);
  }

  async exec(words: readonly string[], options: api.ExecOptions = {}): Promise<api.ExecResult[]> {
    allowManyListeners(options.interrupt, options.stdout, options.stderr);
    const { execInJob } = await import('../exec/exec.js');
    return execInJob(this.#services, this.id, words, { ...options, task: this.#task });
  }

  async shell(options: Parameters<api.Run['shell']>[0] = {}): Promise<number> {
    const { openShell } = await import('../exec/shell.js');
    return openShell(this.#services, this.id, { ...options, task: this.#task });
  }

  async sshConfig(options: api.CallOptions = {}): Promise<string> {
    const { sshConfigFor } = await import('../exec/ssh-config.js');
    return sshConfigFor(this.#services, this.id, options);
  }

  async dial(endpoint: api.Endpoint, options: api.CallOptions = {}): Promise<Duplex> {
    const { dial } = await import('../exec/ports.js');
    return dial(this.#services, this.id, endpoint, { ...options, task: this.#task });
  }

  async forward(endpoint: api.Endpoint, options: Parameters<api.Run['forward']>[1] = {}): Promise<api.Tunnel> {
    const { forward } = await import('../exec/ports.js');
    return forward(this.#services, this.id, endpoint, { ...options, task: this.#task });
  }

  async expose(localPort: number, options: api.CallOptions = {}): Promise<api.Tunnel> {
    const { expose } = await import('../exec/ports.js');
    return expose(this.#services, this.id, localPort, { ...options, task: this.#task });
  }

  #ref(task?: api.TaskRefs): RunRef {
    return { services: this.#services, id: this.id, task: task ?? this.#task };
  }

  get #wasJustRead(): boolean {
    return Date.now() - this.#readAt < JUST_READ_MS;
  }

  async #oneTask({ task, signal }: TaskOptions): Promise<number | undefined> {
    return task === undefined ? this.#task : resolveTask(this.#services.reader, this.id, task, signal);
  }

  #ownPart(status: RunStatus): RunStatus {
    const { knowledge, clusterInfo } = this.#services.reader;
    const view = knowledge.stateOf(this.id);
    const unit = view?.units.find(({ task }) => task === this.#task);
    return view && unit ? statusOfTask(status, view, unit, clusterInfo) : status;
  }
}

export class AllocationHandle extends RunHandle implements api.Allocation {
  async [Symbol.asyncDispose](): Promise<void> {
    await this.down();
  }
}
