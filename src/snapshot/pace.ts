import { setImmediate } from 'node:timers/promises';
import { SortieError } from '../errors.js';

const SLICE_MS = 15;

/**
 * Synchronous file calls are several times faster than promised ones, so long loops use them and
 * give the event loop a turn whenever `due`: `if (pace.due()) await pace.rest()`.
 */
export class Pace {
  #until = Date.now() + SLICE_MS;
  readonly #signal: AbortSignal | undefined;

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  due(): boolean {
    return Date.now() > this.#until;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.checkSignal();
    this.#until = Date.now() + SLICE_MS;
  }

  checkSignal(): void {
    if (!this.#signal?.aborted) return;
    throw new SortieError('aborted', 'Stopped while reading the project.', { cause: this.#signal.reason });
  }
}
