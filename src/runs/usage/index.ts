// `sortie usage`: what the user's jobs have held, their fair share, and which runs left most idle.
import { operations } from '../../protocol/operations.js';
import { CONFIG_COMMAND } from '../../slurm/facts.js';
import { FAIR_SHARE_COMMAND, parseFairShares, parseMeasures } from '../../slurm/usage-rows.js';
import type { ClusterSpec } from '../../spec/resolved.js';
import { parseDuration } from '../../spec/units.js';
import type { Agent } from '../../transport/agent.js';
import { isSlurmId, type RunReader } from '../reader.js';
import { readAccountedHoldings } from './accounting.js';
import { readGpuActivity, readRecordedHoldings } from './records.js';
import { clipHoldings, mostWasteful, rounded, type Total, totalsBy } from './totals.js';
import type { Holding, UsageOptions, UsageReport } from './types.js';

/** The GPU samples of this many runs are read: of those that held GPUs longest. */
const MOST_SAMPLED_RUNS = 50;

interface UsageServices {
  agent: Agent;
  reader: RunReader;
  cluster: ClusterSpec;
  note(text: string): void;
}

export async function reportUsage(services: UsageServices, options: UsageOptions): Promise<UsageReport> {
  const { reader, cluster, note } = services;
  const { since = '30d', signal } = options;
  const seconds = parseDuration(since);
  const [accounted, site] = await Promise.all([
    readAccountedHoldings(services, seconds, signal),
    readSite(services, signal),
  ]);
  const hasAccounting = accounted.outcome === 'ok';
  if (!hasAccounting) {
    const why =
      accounted.outcome === 'none' ? 'keeps no accounting' : 'did not answer from accounting, which may limit --since';
    note(`${cluster.name} ${why}. These figures are from sortie's own records, without other jobs and removed runs.`);
  }
  const { now, holdings: all } = hasAccounting ? accounted : await readRecordedHoldings(reader, seconds, signal);
  // Without a plugin that gathers it, accounting would call every job idle.
  const measured = hasAccounting && !site.measures.cpuTime ? all.map(withoutCpuTime) : all;
  const holdings = clipHoldings(measured, now - seconds);

  const byRun = totalsBy(holdings, ({ owner }) => owner);
  const sum = (key: 'cpuHours' | 'gpuHours') => [...byRun.values()].reduce((hours, total) => hours + total[key], 0);
  const tracksGpus = !hasAccounting || site.measures.gpus || sum('gpuHours') > 0;
  const gpuActivity = await readGpuActivity(reader, longestOnGpus(byRun), signal);
  const account = chooseAccount(cluster, holdings, site.fairShares);
  return {
    cluster: cluster.name,
    since: new Date((now - seconds) * 1000).toISOString(),
    source: hasAccounting ? 'accounting' : 'records',
    cpuHours: rounded(sum('cpuHours')),
    gpuHours: tracksGpus ? rounded(sum('gpuHours')) : null,
    jobs: new Set(holdings.map(({ owner, slurmId }) => `${owner} ${slurmId.replace(/\+.*/, '')}`)).size,
    fairShare: site.fairShares.get(account ?? '') ?? null,
    account: account ?? null,
    wasteful: mostWasteful(byRun, gpuActivity, tracksGpus),
  };
}

async function readSite({ agent, cluster }: UsageServices, signal?: AbortSignal) {
  const ofCluster = cluster.slurmCluster ? [`--clusters=${cluster.slurmCluster}`] : [];
  const commands = [CONFIG_COMMAND, [...FAIR_SHARE_COMMAND, ...ofCluster]];
  const answers = await agent.call(operations.facts, { commands }, { signal });
  const [config = '', shares = ''] = answers.map(({ ok, text }) => (ok ? text : ''));
  const measures = parseMeasures(config);
  // sshare also prints a figure where the scheduler pays it no heed.
  return { measures, fairShares: parseFairShares(measures.fairShare ? shares : '') };
}

const withoutCpuTime = (holding: Holding): Holding => ({ ...holding, cpuSeconds: undefined });

function longestOnGpus(byRun: ReadonlyMap<string, Total>): string[] {
  return [...byRun]
    .filter(([id, { gpuHours }]) => gpuHours > 0 && !isSlurmId(id))
    .sort(([, a], [, b]) => b.gpuHours - a.gpuHours)
    .slice(0, MOST_SAMPLED_RUNS)
    .map(([id]) => id);
}

/** Of those with a fair share: the config's account, or else the one that was charged most. */
function chooseAccount(cluster: ClusterSpec, holdings: readonly Holding[], shares: ReadonlyMap<string, number>) {
  const configured = cluster.defaults.findLast(({ account }) => account)?.account?.toLowerCase();
  const charged = totalsBy(holdings, ({ account = '' }) => account).keys();
  return [configured ?? '', ...charged, ...shares.keys()].find((name) => shares.has(name));
}
