// How often the pulls of one client may make the login node work, however many runs and files they cover.
import type { Agent } from '../transport/agent.js';

/** The login node rests for this many times as long as it has worked. */
const REST_PER_WORK = 30;
/** About what sha256sum reads on one core. */
const HASHED_BYTES_PER_MS = 250_000;
const LONGEST_REST_MS = 600_000;
const RUNS_AT_ONCE = 3;

export const hashingMs = (bytes: number): number => bytes / HASHED_BYTES_PER_MS;

export const restAfter = (workMs: number): number => Math.min(workMs * REST_PER_WORK, LONGEST_REST_MS);

class Pace {
  readonly #waiting: (() => void)[] = [];
  #working = 0;
  #restedAt = 0;

  /** Does one run's work, once few enough others are at theirs. */
  async inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#working < RUNS_AT_ONCE) this.#working++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#working--;
    }
  }

  /** Adds the rest that this work has earned to that of the other runs' work. Returns how long all of it lasts. */
  bookRest(workMs: number): number {
    const now = performance.now();
    this.#restedAt = Math.max(this.#restedAt, now) + restAfter(workMs);
    return this.#restedAt - now;
  }
}

const paces = new WeakMap<Agent, Pace>();

export function paceOf(agent: Agent): Pace {
  const pace = paces.get(agent) ?? new Pace();
  paces.set(agent, pace);
  return pace;
}
