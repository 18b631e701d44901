// The squeue listings that this client has heard. Most hold only the rows of the runs and jobs that it asked about.
import type { Queue } from './evidence.js';

/** Two answers that were on their way together can arrive in either order. */
export const REORDERING_MS = 2000;

interface Heard {
  queue: Queue;
  at: number;
}

export class Listings {
  #latest: Heard | undefined;
  #whole: Heard | undefined;
  /** By run id or job number. Each is newer than the whole listing. */
  readonly #scoped = new Map<string, Heard>();

  /** The newest, whatever it is about. */
  get latest(): Queue | undefined {
    return this.#latest?.queue;
  }

  /** The newest that has all of the user's jobs. */
  get whole(): Queue | undefined {
    return this.#whole?.queue;
  }

  /** The newest that would show the jobs of this run, or the job with this number. */
  about(id: string): Queue | undefined {
    return (this.#scoped.get(id) ?? this.#whole)?.queue;
  }

  /** Returns whether it is now the latest. */
  learn(queue: Queue): boolean {
    const heard = { queue, at: Date.now() };
    const replaces = (old: Heard | undefined) =>
      !old || queue.serial >= old.queue.serial || heard.at - old.at > REORDERING_MS;
    for (const id of queue.scope ?? []) {
      if (replaces(this.#scoped.get(id) ?? this.#whole)) this.#scoped.set(id, heard);
    }
    if (!queue.scope && replaces(this.#whole)) {
      this.#whole = heard;
      for (const [id, old] of this.#scoped) if (replaces(old)) this.#scoped.delete(id);
    }
    if (replaces(this.#latest)) this.#latest = heard;
    return this.#latest === heard;
  }
}
