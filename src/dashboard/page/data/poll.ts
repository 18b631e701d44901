import { useEffect, useState } from 'preact/hooks';
import type { Problem } from '../../api-types.js';
import { request } from './api.js';

const REFRESH_EVENT = 'sortie-refresh';
const PAUSE_AFTER_TIMEOUT_MS = 300;
const PAUSE_AFTER_PROBLEM_MS = 2000;

/** Makes everything on the page poll again now. */
export const refreshAll = (): boolean => document.dispatchEvent(new Event(REFRESH_EVENT));

/** Repeats `step` while the tab is visible. `step` resolves to the pause before the next. Returns a stop function. */
export function poll(step: (signal: AbortSignal) => Promise<number>, onProblem: (problem: Problem) => void) {
  const stop = new AbortController();
  const { signal } = stop;
  let endPause = () => {};
  for (const event of ['visibilitychange', REFRESH_EVENT])
    document.addEventListener(event, () => endPause(), { signal });

  /** In a hidden tab, the pause lasts until the tab is shown again. */
  const pause = async (ms: number) => {
    do {
      await new Promise<void>((resolve) => {
        endPause = resolve;
        if (!document.hidden) setTimeout(resolve, ms);
      });
    } while (document.hidden);
  };
  const pauseAfter = (problem: Problem) => {
    // The server is still waiting for the cluster, and caches the response when it comes.
    if (problem.code === 'timeout') return PAUSE_AFTER_TIMEOUT_MS;
    if (!signal.aborted) onProblem(problem);
    return PAUSE_AFTER_PROBLEM_MS;
  };
  const repeat = async () => {
    while (!signal.aborted) await pause(await step(signal).catch(pauseAfter));
  };
  void repeat();
  return () => stop.abort();
}

/** The latest response from a path. A problem leaves the last value in place. */
export function usePolled<T>(path: string, everyMs: number): { value?: T; problem?: Problem } {
  const [state, setState] = useState<{ path: string; body?: string; value?: T; problem?: Problem }>({ path });
  useEffect(
    () =>
      poll(
        async (signal) => {
          const body = await request(path, { signal });
          // An unchanged response keeps the old state, so that nothing is drawn again.
          setState((old) =>
            old.path === path && old.body === body && !old.problem ? old : { path, body, value: JSON.parse(body) },
          );
          return everyMs;
        },
        (problem) => setState((old) => ({ ...(old.path === path && old), path, problem })),
      ),
    [path, everyMs],
  );
  return state.path === path ? state : {};
}
