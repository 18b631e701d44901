// A cache of the runs that this machine saw last. It feeds completion, and suggests which cluster to ask first for an
// id. Nothing relies on it being right.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../core/atomic-write.js';
import { cacheFolder } from '../core/xdg.js';

const MAX_RUNS = 300;

interface RecentRun {
  id: string;
  name: string;
  cluster: string;
  kind: string;
}

const path = () => join(cacheFolder(), 'recent-runs.json');

export function recentRuns(): RecentRun[] {
  try {
    const runs: RecentRun[] = JSON.parse(readFileSync(path(), 'utf8'));
    return runs.filter((run) => [run.id, run.name, run.cluster].every((field) => typeof field === 'string'));
  } catch {
    return [];
  }
}

export function rememberRuns(runs: readonly RecentRun[]): void {
  const known = recentRuns();
  const ids = new Set(known.map(({ id }) => id));
  const added = runs.slice(0, MAX_RUNS).filter(({ id, kind }) => kind !== 'foreign' && !ids.has(id));
  if (added.length === 0) return;
  const trimmed = added.map(({ id, name, cluster, kind }) => ({ id, name, cluster, kind }));
  save([...trimmed, ...known]);
}

export function forgetRuns(runs: readonly RecentRun[]): void {
  const gone = new Set(runs.map(({ id }) => id));
  save(recentRuns().filter(({ id }) => !gone.has(id)));
}

function save(runs: RecentRun[]): void {
  try {
    writeAtomically(path(), JSON.stringify(runs.slice(0, MAX_RUNS)), { mode: 0o600, folderMode: 0o700 });
  } catch {
    // Without the cache, completion offers less.
  }
}
