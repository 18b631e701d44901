import { useEffect, useState } from 'preact/hooks';
import type { RunStatus } from '../../../client/types.js';
import type { ClusterHealth, Problem, RunChanges } from '../../protocol.js';
import { queryText, type RunKey, request } from './api.js';
import { poll } from './poll.js';

export interface Board {
  /** Live runs first, then newest first. */
  runs: RunStatus[];
  clusters: ClusterHealth[];
  /** The server itself does not answer. */
  problem?: Problem;
}

export const keyOf = ({ cluster, id }: RunKey): string => `${cluster}/${id}`;

export function useBoard(): Board {
  const [board, setBoard] = useState<Board>({ runs: [], clusters: [] });
  useEffect(() => {
    const known = new Map<string, RunStatus>();
    let after: string | undefined;
    let runs: RunStatus[] = [];
    return poll(
      async (signal) => {
        const changes: RunChanges = JSON.parse(await request(`runs${queryText({ after })}`, { signal }));
        if (changes.reset) known.clear();
        for (const run of changes.runs) known.set(keyOf(run), run);
        for (const run of changes.removed) known.delete(keyOf(run));
        if (changes.cursor !== after) runs = [...known.values()].sort(inOrder);
        after = changes.cursor;
        const { clusters } = changes;
        setBoard({ runs, clusters });
        return clusters.some(({ loaded, problem }) => loaded !== 'all' && !problem) ? 250 : 1000;
      },
      (problem) => setBoard((old) => ({ ...old, problem })),
    );
  }, []);
  return board;
}

function inOrder(a: RunStatus, b: RunStatus): number {
  const [first, second] = [a.submittedAt ?? '', b.submittedAt ?? ''];
  if (a.done !== b.done) return a.done ? 1 : -1;
  if (first !== second) return first < second ? 1 : -1;
  return Number.parseInt(b.slurmIds[0] ?? '0', 10) - Number.parseInt(a.slurmIds[0] ?? '0', 10);
}
