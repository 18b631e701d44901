import { useEffect, useState } from 'preact/hooks';
import type { Problem } from '../../protocol.js';
import { request } from './api.js';

const WAKE = 'sortie-wake';

/** Makes everything on the page ask again now. */
export const refreshAll = (): boolean => document.dispatchEvent(new Event(WAKE));

/** Repeats `step`, which gives the pause before the next, while the tab is in sight. Returns how to stop it. */
export function poll(step: (signal: AbortSignal) => Promise<number>, onProblem: (problem: Problem) => void) {
  const stop = new AbortController();
  const { signal } = stop;
  let wake = () => {};
  for (const event of ['visibilitychange', WAKE]) document.addEventListener(event, () => wake(), { signal });
  void (async () => {
    while (!signal.aborted) {
      const pauseMs = await step(signal).catch((problem) => {
        // The server is still waiting for the cluster, and keeps the answer when it comes.
        if (problem.code === 'timeout') return 300;
        if (!signal.aborted) onProblem(problem);
        return 2000;
      });
      do {
        await new Promise<void>((resolve) => {
          wake = resolve;
          if (!document.hidden) setTimeout(resolve, pauseMs);
        });
      } while (document.hidden);
    }
  })();
  return () => stop.abort();
}

/** The latest answer from a path. A problem leaves the last value in place. */
export function usePolled<T>(path: string, everyMs: number): { value?: T; problem?: Problem } {
  const [state, setState] = useState<{ path: string; body?: string; value?: T; problem?: Problem }>({ path });
  useEffect(
    () =>
      poll(
        async (signal) => {
          const body = await request(path, { signal });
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
