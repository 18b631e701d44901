import { setImmediate } from 'node:timers/promises';
import { SortieError } from '../core/errors.js';

const SLICE_MS = 15;

/**
 * Synchronous file calls are several times faster than asynchronous ones, so long loops use them.
 * Such a loop lets the event loop run now and then: `if (slicer.isDue()) await slicer.pause()`.
 */
export class TimeSlicer {
  #until = Date.now() + SLICE_MS;
  readonly #signal: AbortSignal | undefined;

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  isDue(): boolean {
    return Date.now() > this.#until;
  }

  async pause(): Promise<void> {
    await setImmediate();
    this.checkSignal();
    this.#until = Date.now() + SLICE_MS;
  }

  checkSignal(): void {
    if (!this.#signal?.aborted) return;
    throw new SortieError('aborted', 'Stopped while reading the project.', { cause: this.#signal.reason });
  }
}
