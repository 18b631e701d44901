import { createContext } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { isAllDone } from '../../../state/families.js';
import type { RunStatus } from '../../../state/types.js';
import type { ClusterHealth, Problem, RunChanges } from '../../api-types.js';
import { keyOf, queryText, request } from './api.js';
import { poll } from './poll.js';

const POLL_MS = 1000;
const POLL_WHILE_LOADING_MS = 250;

/** The runs of all clusters, and the state of each connection. */
export interface Overview {
  /** Live runs first, then newest first. */
  runs: RunStatus[];
  clusters: ClusterHealth[];
  /** Set when the dashboard's own server does not answer. */
  problem?: Problem;
}

/** The names of the clusters from which no news is coming. */
export const SilentClusters = createContext<string[]>([]);

export const isLoading = ({ loaded, readingFailures, problem }: ClusterHealth): boolean =>
  (loaded !== 'all' || readingFailures) && !problem;

export function useOverview(): Overview {
  const [overview, setOverview] = useState<Overview>({ runs: [], clusters: [] });
  useEffect(() => {
    const known = new Map<string, RunStatus>();
    let after: string | undefined;
    let runs: RunStatus[] = [];
    return poll(
      async (signal) => {
        const failures = new URLSearchParams(location.search).has('q') ? 'true' : undefined;
        const changes: RunChanges = JSON.parse(await request(`runs${queryText({ after, failures })}`, { signal }));
        if (changes.reset) known.clear();
        for (const run of changes.runs) known.set(keyOf(run), run);
        for (const run of changes.removed) known.delete(keyOf(run));
        if (changes.cursor !== after) runs = [...known.values()].sort(compareRuns);
        after = changes.cursor;
        const { clusters } = changes;
        setOverview({ runs, clusters });
        return clusters.some(isLoading) ? POLL_WHILE_LOADING_MS : POLL_MS;
      },
      (problem) => setOverview((old) => ({ ...old, problem })),
    );
  }, []);
  return overview;
}

function compareRuns(a: RunStatus, b: RunStatus): number {
  const [first, second] = [a.submittedAt ?? '', b.submittedAt ?? ''];
  if (isAllDone(a) !== isAllDone(b)) return isAllDone(a) ? 1 : -1;
  if (first !== second) return first < second ? 1 : -1;
  // Within one second, the higher Slurm id is the newer.
  return Number.parseInt(b.slurmIds[0] ?? '0', 10) - Number.parseInt(a.slurmIds[0] ?? '0', 10);
}
