import { unlessAborted } from '../abort.js';
import { type Call, text } from '../transport/session.js';
import { lookUp } from './lookup.js';
import { inspect, isSlurmId, knownStatus, reconcile } from './observe.js';
import type { Site } from './site.js';
import { parseReport } from './state/evidence.js';
import type { RunStatus } from './types.js';

/** Stands for Slurm's listing alone, which is all there is of a job from elsewhere. */
const QUEUE_ONLY = '-';
/** Slurm usually knows within a second how a job ended; after these, the shared listing must do. */
const ASK_AGAIN_MS = [300, 1000, 2000, 4000];
/** A watch that fails sooner than this would only fail again. */
const SETTLED_MS = 2000;

export const makeWatcher = (site: Site): Watcher => new Watcher(site);

export interface Subscription {
  /** Resolves when something has been heard since the last call. The first call waits for fresh evidence. */
  next(signal?: AbortSignal, atMostMs?: number): Promise<void>;
  close(): void;
}

interface Subscriber {
  id: string;
  logs: boolean;
  primed: boolean;
  dirty: boolean;
  wake?: () => void;
}

/** One operation on the cluster that serves every follower in this process. */
class Watcher {
  readonly #subscribers = new Set<Subscriber>();
  #call: Call | undefined;
  #running: AbortController | undefined;
  #failure: unknown;
  #work: Promise<void> = Promise.resolve();
  #askedAgain = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #alarms = new Set<string>();

  constructor(readonly site: Site) {}

  subscribe(id: string, logs = false): Subscription {
    const subscriber: Subscriber = { id, logs, primed: false, dirty: false };
    this.#subscribers.add(subscriber);
    if (this.#running) this.#tell(id);
    else this.#start();
    return {
      next: async (signal, atMostMs) => {
        let timer: NodeJS.Timeout | undefined;
        const heard = new Promise<void>((resolve) => {
          subscriber.wake = resolve;
          if (subscriber.dirty || this.#failure) resolve();
          else if (atMostMs !== undefined && subscriber.primed) timer = setTimeout(resolve, atMostMs);
        });
        await unlessAborted(heard, signal).finally(() => clearTimeout(timer));
        subscriber.dirty = false;
        if (this.#failure) throw this.#failure;
      },
      close: () => {
        if (!this.#subscribers.delete(subscriber)) return;
        if (this.#subscribers.size === 0) this.#stop();
        else if (![...this.#subscribers].some((other) => keyOf(other.id) === keyOf(id)))
          this.#call?.tell(`  drop ${keyOf(id)}`);
      },
    };
  }

  #tell(id: string): void {
    const logs = [...this.#subscribers].some((other) => other.id === id && other.logs);
    this.#call?.tell(`  add ${keyOf(id)}${logs ? ' logs' : ''}`);
  }

  #start(): void {
    const running = new AbortController();
    this.#running = running;
    this.#failure = undefined;
    this.site.link
      .persist(
        async (session) => {
          while (!running.signal.aborted) {
            const began = Date.now();
            this.#call = session.call('stream_watch', [], (_, parts) => this.#hear(text(parts)));
            for (const id of new Set([...this.#subscribers].map((each) => each.id))) this.#tell(id);
            // Login nodes kill processes that have run for long. That is no reason to stop following.
            await this.#call.result.catch((error) => {
              if (session.lost || Date.now() - began < SETTLED_MS) throw error;
            });
          }
        },
        { signal: running.signal, patient: true },
      )
      .catch((error) => running.signal.aborted || this.#fail(error));
  }

  #stop(): void {
    this.#running?.abort();
    this.#call?.stop();
    this.#running = this.#call = undefined;
    clearTimeout(this.#timer);
  }

  #fail(error: unknown): void {
    this.#stop();
    this.#failure = error;
    for (const subscriber of this.#subscribers) subscriber.wake?.();
  }

  #hear(frame: string): void {
    const report = parseReport(frame);
    const { knowledge } = this.site;
    knowledge.learn(report);
    if (report.runs.size > 0) this.#askedAgain = 0;
    const isNews = (id: string) => (isSlurmId(id) ? knowledge.queue !== undefined : report.runs.has(id));
    const fresh = [...this.#subscribers].filter(({ id }) => isNews(id));
    if (report.queue || report.runs.size > 0) this.#reconcile(fresh);
    else this.#wake([]);
  }

  /** One at a time, and followers look only afterwards, so that they never see a half-asked question. */
  #reconcile(fresh: Subscriber[]): void {
    this.#work = this.#work.then(async () => {
      const { knowledge } = this.site;
      const ids = [...new Set([...this.#subscribers].map(({ id }) => id))];
      const withParts = ids.flatMap((id) => [id, ...Object.values(knowledge.evidenceOf(id)?.header?.jobs ?? {})]);
      const hosts = ids.flatMap((id) => knowledge.evidenceOf(id)?.header?.allocation ?? []);
      const gone = ids.filter((id) => isSlurmId(id) && knowledge.foreignRows(id).missing);
      // A lost link is the watch's own concern: it reconnects and sends everything again.
      if (gone.length > 0 && !knowledge.queue?.failed) await lookUp(this.site, gone).catch(() => undefined);
      const isOpen = await reconcile(this.site, [...new Set([...withParts, ...hosts])]).catch(() => false);
      clearTimeout(this.#timer);
      const pause = ASK_AGAIN_MS[this.#askedAgain];
      if (isOpen && pause && this.#running) {
        this.#askedAgain++;
        this.#timer = setTimeout(() => this.#reconcile([]), pause);
      }
      for (const id of withParts) this.#setAlarm(id);
      this.#wake(fresh);
    });
  }

  /** Nothing on the cluster changes when a startTimeout passes, so the run is read again then. */
  #setAlarm(id: string): void {
    const view = this.site.knowledge.stateOf(id);
    if (view?.state !== 'pending' || this.#alarms.has(id)) return;
    const left = view.round.time + (view.round.startTimeoutSeconds ?? Infinity) - view.evidence.now;
    if (left === Infinity || left < 0) return;
    this.#alarms.add(id);
    const ring = async () => {
      if (this.#running) await inspect(this.site, [id], 'full').catch(() => undefined);
      this.#alarms.delete(id);
      if (this.#running) this.#reconcile([]);
    };
    setTimeout(ring, Math.min(left + 1, 3600) * 1000).unref();
  }

  #wake(fresh: Subscriber[]): void {
    for (const subscriber of fresh) subscriber.primed = true;
    for (const subscriber of this.#subscribers) {
      if (!subscriber.primed) continue;
      subscriber.dirty = true;
      subscriber.wake?.();
    }
  }
}

const keyOf = (id: string) => (isSlurmId(id) ? QUEUE_ONLY : id);

/** The run's status now and at each change, until it is done. */
export async function* watchStatus(site: Site, id: string, signal?: AbortSignal): AsyncGenerator<RunStatus> {
  const subscription = site.service(makeWatcher).subscribe(id);
  try {
    for (let last = ''; ; ) {
      await subscription.next(signal);
      const status = knownStatus(site, id);
      const now = JSON.stringify(status);
      if (now !== last) yield status;
      if (status.done) return;
      last = now;
    }
  } finally {
    subscription.close();
  }
}
