import { slugOf } from '../plan/ids.js';
import { baseId, type RowIndex } from '../slurm/job-rows.js';
import { parseDuration } from '../spec/units.js';
import type { ListOptions } from './api.js';
import { askAccounting } from './lookup.js';
import { listedStatus, observe } from './observe.js';
import { isNamed, runOfFolder } from './refs.js';
import type { Site } from './site.js';
import { foreignStatus } from './state/foreign.js';
import type { RunStatus } from './types.js';

const RECENT = 20;
/** How far `all` reaches into accounting; sites limit the span of a query. */
const ALL_SECONDS = 365 * 86_400;
const LIVE_STATES = ['pending', 'running', 'suspended'];

export async function listRuns(site: Site, options: ListOptions = {}): Promise<RunStatus[]> {
  const { name, experiment, signal } = options;
  const states = options.state === undefined ? undefined : [options.state].flat();
  const since = options.since === undefined ? undefined : parseDuration(options.since);
  const onlyLive = states?.every((state) => LIVE_STATES.includes(state)) ?? false;
  const reachesBack = !onlyLive && (options.all === true || since !== undefined);
  const isBroad = reachesBack || (states !== undefined && !onlyLive);
  let selection = [isBroad ? 'all' : 'recent'];
  if (name !== undefined) selection = [onlyLive ? 'live' : 'name', slugOf(name)];
  else if (experiment !== undefined) selection = ['matching', `"experiment":${JSON.stringify(experiment)}`];

  const wantsOthers = name === undefined && experiment === undefined;
  const [report, history] = await Promise.all([
    observe(site, 'op_list', selection, signal, { early: wantsOthers }),
    wantsOthers && reachesBack ? accountedJobs(site, since ?? ALL_SECONDS, signal) : undefined,
  ]);
  const chosen = [...new Set(report.refs.get('list'))].filter((id) => name === undefined || isNamed(site, id, name));
  const listed = chosen.flatMap((id) => listedStatus(site, id) ?? []);
  const ids = new Set(listed.map(({ id }) => id));
  // A pipeline's jobs are shown within it.
  const runs = listed.filter(({ pipeline }) => !pipeline || !(wantsOthers || ids.has(pipeline)));
  const all = [...runs, ...(wantsOthers ? otherJobs(site, history) : [])].filter(
    (run) =>
      (!states || states.includes(run.state)) &&
      (since === undefined ||
        !run.done ||
        Date.parse(run.endedAt ?? run.submittedAt ?? '') >= Date.now() - since * 1000),
  );
  const byTime = (key: 'submittedAt' | 'endedAt') => (a: RunStatus, b: RunStatus) =>
    Date.parse(b[key] ?? b.submittedAt ?? '') - Date.parse(a[key] ?? a.submittedAt ?? '') ||
    Number.parseInt(b.slurmIds[0] ?? '0', 10) - Number.parseInt(a.slurmIds[0] ?? '0', 10);
  const old = (foreign: boolean) =>
    all
      .filter((run) => run.done && (run.kind === 'foreign') === foreign)
      .sort(byTime('endedAt'))
      .slice(RECENT);
  const hidden = new Set(selection[0] === 'recent' ? [...old(true), ...old(false)] : []);
  return all.filter((run) => !hidden.has(run)).sort(byTime('submittedAt'));
}

async function accountedJobs(site: Site, seconds: number, signal?: AbortSignal): Promise<RowIndex> {
  const { status, rows } = await askAccounting(
    site,
    ['--user=@USER@', `--starttime=now-${Math.ceil(seconds)}`],
    signal,
  );
  if (status === 'failed')
    site.note(`Accounting on ${site.spec.name} did not answer, so old jobs from elsewhere are missing.`);
  return rows;
}

function otherJobs(site: Site, history: RowIndex | undefined): RunStatus[] {
  const { queue } = site.knowledge;
  return [...new Set([...(queue?.rows.bases ?? []), ...(history?.bases ?? [])])].flatMap((id) => {
    const listed = queue?.rows.family(baseId(id)) ?? [];
    const earlier = (history?.family(id) ?? []).filter((row) => !row.id.includes('[') || listed.length === 0);
    const rows = [...listed, ...earlier.filter((row) => !queue?.rows.get(row.id))];
    if (!rows[0] || runOfFolder(site, rows[0].workDir)) return [];
    const { tasks: _, ...status } = foreignStatus(id, rows, { stale: queue?.failed ?? false }, site.place);
    return [status];
  });
}
