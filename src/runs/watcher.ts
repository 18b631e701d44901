import { unlessAborted } from '../core/abort.js';
import { operations } from '../protocol/operations.js';
import { baseId } from '../slurm/job-rows.js';
import { parseReport, type Report } from '../state/evidence.js';
import type { RunStatus } from '../state/types.js';
import { WatchedRuns } from '../state/watched-runs.js';
import type { Agent } from '../transport/agent.js';
import type { Call } from '../transport/call.js';
import { applyDifference } from '../transport/differences.js';
import type { Session } from '../transport/session.js';
import { isSlurmId, type RunReader } from './reader.js';

/** Slurm usually knows within a second how a job ended. After these pauses, the shared listing must do. */
const ASK_AGAIN_MS = [300, 1000, 2000, 4000];
/** A watch that fails sooner than this would only fail again. */
const QUICK_FAILURE_MS = 2000;
const LONGEST_TIMER_SECONDS = 3600;

export interface Subscription {
  /** Resolves when something has been heard since the last call. The first call waits for fresh evidence. */
  next(signal?: AbortSignal, atMostMs?: number): Promise<void>;
  close(): void;
}

interface Subscriber {
  id: string;
  wantsLogs: boolean;
  /** Its run has been reported at least once since it subscribed. */
  hasFirstReport: boolean;
  hasUpdate: boolean;
  wake?: () => void;
}

/** One operation on the cluster that serves every follower in this process. */
export class Watcher {
  readonly #agent: Agent;
  readonly #reader: RunReader;
  readonly #subscribers = new Set<Subscriber>();
  readonly #runsWithTimer = new Set<string>();
  #call: Call | undefined;
  #running: AbortController | undefined;
  #failure: unknown;
  #reconciling: Promise<void> = Promise.resolve();
  #waitingToWake: Set<Subscriber> | undefined;
  #timesAskedAgain = 0;
  #askAgainTimer: NodeJS.Timeout | undefined;

  constructor(agent: Agent, reader: RunReader) {
    this.#agent = agent;
    this.#reader = reader;
  }

  /** The run's status now and at each change, until it is done. */
  async *statuses(id: string, signal?: AbortSignal): AsyncGenerator<RunStatus> {
    const subscription = this.subscribe(id);
    let previous = '';
    try {
      for (;;) {
        await subscription.next(signal);
        const status = this.#reader.status(id);
        const current = JSON.stringify(status);
        if (current !== previous) yield status;
        if (status.done) return;
        previous = current;
      }
    } finally {
      subscription.close();
    }
  }

  /** The run's status once it is done, or as it is when `timeout` aborts. */
  async untilDone(id: string, timeout: AbortSignal): Promise<RunStatus> {
    try {
      for await (const status of this.statuses(id, timeout)) {
        if (status.done) break;
      }
    } catch (error) {
      if (!timeout.aborted) throw error;
    }
    return this.#reader.status(id);
  }

  /** With `logs`, the subscriber also hears when one of the run's logs grows. */
  subscribe(id: string, { logs = false } = {}): Subscription {
    const subscriber: Subscriber = { id, wantsLogs: logs, hasFirstReport: false, hasUpdate: false };
    this.#subscribers.add(subscriber);
    if (this.#running) this.#addToWatch(id);
    else this.#start();
    return {
      next: (signal, atMostMs) => this.#nextUpdate(subscriber, signal, atMostMs),
      close: () => this.#unsubscribe(subscriber),
    };
  }

  async #nextUpdate(subscriber: Subscriber, signal?: AbortSignal, atMostMs?: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const heard = new Promise<void>((resolve) => {
      subscriber.wake = resolve;
      if (subscriber.hasUpdate || this.#failure) resolve();
      else if (atMostMs !== undefined && subscriber.hasFirstReport) timer = setTimeout(resolve, atMostMs);
    });
    await unlessAborted(heard, signal).finally(() => clearTimeout(timer));
    subscriber.hasUpdate = false;
    if (this.#failure) throw this.#failure;
  }

  #unsubscribe(subscriber: Subscriber): void {
    if (!this.#subscribers.delete(subscriber)) return;
    const key = watchKey(subscriber.id);
    if (this.#subscribers.size === 0) this.#stop();
    else if (!this.#ids().map(watchKey).includes(key)) this.#call?.tell(`  drop ${key}`);
  }

  #ids(): string[] {
    return [...new Set([...this.#subscribers].map(({ id }) => id))];
  }

  #addToWatch(id: string): void {
    const wantsLogs = [...this.#subscribers].some((other) => other.id === id && other.wantsLogs);
    this.#call?.tell(`  add ${watchKey(id)}${wantsLogs ? ' logs' : ''}`);
  }

  #start(): void {
    this.#running = new AbortController();
    this.#failure = undefined;
    const { signal } = this.#running;
    this.#agent
      .withReconnect((session) => this.#watchIn(session, signal), { signal, reconnectForever: true })
      .catch((error) => {
        if (!signal.aborted) this.#fail(error);
      });
  }

  async #watchIn(session: Session, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const began = Date.now();
      const reportIn = newFrameReader();
      this.#call = session.call(operations.watch, {}, { onFrame: (_, parts) => this.#onReport(reportIn(parts)) });
      for (const id of this.#ids()) this.#addToWatch(id);
      // Login nodes kill processes that have run for long. That is no reason to stop following.
      await this.#call.result.catch((error) => {
        if (session.lost || Date.now() - began < QUICK_FAILURE_MS) throw error;
      });
    }
  }

  #stop(): void {
    this.#running?.abort();
    this.#call?.stop();
    this.#running = undefined;
    this.#call = undefined;
    clearTimeout(this.#askAgainTimer);
  }

  #fail(error: unknown): void {
    this.#stop();
    this.#failure = error;
    for (const subscriber of this.#subscribers) subscriber.wake?.();
  }

  #onReport(report: Report): void {
    const { knowledge } = this.#reader;
    knowledge.learn(report);
    if (report.runs.size > 0) this.#timesAskedAgain = 0;
    const isReported = ({ id }: Subscriber) =>
      isSlurmId(id) ? knowledge.listedFamilyOf(id) !== undefined : report.runs.has(id);
    if (report.queue || report.runs.size > 0) this.#reconcileThenWake([...this.#subscribers].filter(isReported));
    else this.#wake([]);
  }

  /** One at a time, and followers look only afterwards, so that they never see a state that Slurm is about to correct. */
  #reconcileThenWake(reported: Subscriber[]): void {
    // Reports that come while one is waiting for its turn share that turn.
    const isWaiting = this.#waitingToWake !== undefined;
    const toWake = this.#waitingToWake ?? new Set();
    this.#waitingToWake = toWake;
    for (const subscriber of reported) toWake.add(subscriber);
    if (isWaiting) return;
    this.#reconciling = this.#reconciling.then(async () => {
      this.#waitingToWake = undefined;
      await this.#reconcile();
      this.#wake([...toWake]);
    });
  }

  async #reconcile(): Promise<void> {
    const reader = this.#reader;
    const { knowledge } = reader;
    const ids = this.#ids();
    const withParts = ids.flatMap((id) => [id, ...Object.values(knowledge.evidenceOf(id)?.header?.jobs ?? {})]);
    const allocations = ids.flatMap((id) => knowledge.evidenceOf(id)?.header?.allocation ?? []);
    const unlisted = ids.filter((id) => isSlurmId(id) && knowledge.externalJobRows(id).missing);
    // Errors are dropped because the watch itself reconnects after a lost connection, and then sends everything again.
    if (unlisted.length > 0 && !knowledge.queue?.failed) await reader.lookUp(unlisted).catch(() => undefined);
    const awaitsSlurm = await reader.reconcile([...new Set([...withParts, ...allocations])]).catch(() => false);
    clearTimeout(this.#askAgainTimer);
    const pause = ASK_AGAIN_MS[this.#timesAskedAgain];
    if (awaitsSlurm && pause && this.#running) {
      this.#timesAskedAgain++;
      this.#askAgainTimer = setTimeout(() => this.#reconcileThenWake([]), pause);
    }
    for (const id of withParts) this.#readAgainAtStartTimeout(id);
  }

  /** Nothing on the cluster changes when a startTimeout passes, so no report would come. */
  #readAgainAtStartTimeout(id: string): void {
    const view = this.#reader.knowledge.stateOf(id);
    if (view?.state !== 'pending' || this.#runsWithTimer.has(id)) return;
    const { time, startTimeoutSeconds = Infinity } = view.submission;
    const secondsLeft = time + startTimeoutSeconds - view.evidence.now;
    if (secondsLeft === Infinity || secondsLeft < 0) return;
    this.#runsWithTimer.add(id);
    const readAgain = async () => {
      if (this.#running) await this.#reader.inspect([id], 'full').catch(() => undefined);
      this.#runsWithTimer.delete(id);
      if (this.#running) this.#reconcileThenWake([]);
    };
    setTimeout(readAgain, Math.min(secondsLeft + 1, LONGEST_TIMER_SECONDS) * 1000).unref();
  }

  #wake(reported: Subscriber[]): void {
    for (const subscriber of reported) subscriber.hasFirstReport = true;
    for (const subscriber of this.#subscribers) {
      if (!subscriber.hasFirstReport) continue;
      subscriber.hasUpdate = true;
      subscriber.wake?.();
    }
  }
}

/** Each frame of a watch builds on those before it. */
function newFrameReader(): (parts: Buffer[]) => Report {
  const runs = new WatchedRuns();
  let listingLines: string[] = [];
  return (parts) => {
    const { report, listing } = runs.read(Buffer.concat(parts));
    if (listing === undefined) return report;
    listingLines = applyDifference(listingLines, listing);
    return { ...report, queue: parseReport(listingLines.join('\n')).queue };
  };
}

/** The agent knows an external job by its number alone. */
const watchKey = (id: string) => (isSlurmId(id) ? baseId(id) : id);
