import { setTimeout } from 'node:timers/promises';
import { SortieError } from './errors.js';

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

/** The promise's outcome, unless the signal comes first. The work behind it, which others may share, goes on. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(abortError(signal));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
