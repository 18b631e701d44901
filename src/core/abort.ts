import { EventEmitter, setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { SortieError } from './errors.js';

/** The most that a timer takes: 24 days. */
export const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** The error for an aborted call. A SortieError that was given as the reason is passed on as it is. */
export function abortError(signal: AbortSignal | undefined): SortieError {
  const cause: unknown = signal?.reason;
  if (cause instanceof SortieError) return cause;
  return new SortieError('aborted', 'The call was aborted.', { cause });
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw abortError(signal);
}

/** One signal or stream may serve any number of calls at once. Node would warn of a leak at the eleventh. */
export function allowManyListeners(...targets: (EventTarget | EventEmitter | undefined)[]): void {
  for (const target of targets) {
    if (target instanceof EventTarget || target instanceof EventEmitter) setMaxListeners(Infinity, target);
  }
}

export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  allowManyListeners(signal);
  await setTimeout(milliseconds, undefined, { signal }).catch(() => throwIfAborted(signal));
}

/** Stops waiting for the promise when the signal aborts. The work behind it goes on, since others may share it. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  allowManyListeners(signal);
  return new Promise((resolve, reject) => {
    const abort = () => reject(abortError(signal));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
