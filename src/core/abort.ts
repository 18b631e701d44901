import { setTimeout } from 'node:timers/promises';
import { SortieError } from './errors.js';

/** The error for an aborted call. A SortieError that was given as the reason is passed on as it is. */
export function abortError(signal: AbortSignal | undefined): SortieError {
  const cause: unknown = signal?.reason;
  if (cause instanceof SortieError) return cause;
  return new SortieError('aborted', 'The call was aborted.', { cause });
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw abortError(signal);
}

export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => throwIfAborted(signal));
}

/** Stops waiting for the promise when the signal aborts. The work behind it goes on, since others may share it. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(abortError(signal));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
