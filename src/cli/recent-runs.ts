// The runs that this machine saw last, for completion and for finding an id's cluster. Only ever a hint.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../spec/replace-file.js';
import { cacheFolder } from '../xdg.js';

const KEPT = 300;

export interface RecentRun {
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
  const added = runs.slice(0, KEPT).filter(({ id, kind }) => kind !== 'foreign' && !ids.has(id));
  if (added.length) save([...added.map(({ id, name, cluster, kind }) => ({ id, name, cluster, kind })), ...known]);
}

export function forgetRuns(runs: readonly RecentRun[]): void {
  const gone = new Set(runs.map(({ id }) => id));
  save(recentRuns().filter(({ id }) => !gone.has(id)));
}

function save(runs: RecentRun[]): void {
  try {
    mkdirSync(cacheFolder(), { recursive: true, mode: 0o700 });
    replaceFile(path(), JSON.stringify(runs.slice(0, KEPT)), 0o600);
  } catch {
    // Without the cache, completion offers less.
  }
}
