import { useEffect, useRef } from 'preact/hooks';
import type { ClusterHealth } from '../api-types.js';
import { Clusters } from './clusters/clusters.js';
import { Compare } from './compare/compare.js';
import { Icon } from './components/icon.js';
import { useKeys } from './components/keys.js';
import { Notice } from './components/notice.js';
import { RequestNotice } from './components/request-notice.js';
import { ThemeSwitch } from './components/theme.js';
import { type Address, linkTo, navigate, useAddress } from './data/address.js';
import { parseKey } from './data/api.js';
import { type Overview, SilentClusters, useOverview } from './data/overview.js';
import { useRequests } from './data/requests.js';
import { Disk } from './disk/disk.js';
import type { Tone } from './format.js';
import { RunPage } from './run/run-page.js';
import { RunList } from './runs/run-list.js';

export function App() {
  const address = useAddress();
  const overview = useOverview();
  const requests = useRequests();
  const silent = overview.clusters.filter(({ problem }) => problem ?? overview.problem).map(({ name }) => name);
  const { on: cluster, run: id, compare = '', with: other = '' } = address;
  const view = viewOf(address);
  // The link back to the list keeps the filters that it last had.
  const runsLink = useRef(linkTo({}));
  if (view === 'runs' && !address.compare) runsLink.current = linkTo(address);
  const clustersLink = linkTo({ view: 'clusters' });
  const diskLink = linkTo({ view: 'disk' });
  useKeys({
    r: () => navigate(runsLink.current),
    c: () => navigate(clustersLink),
    d: () => navigate(diskLink),
    Escape: () => (view !== 'runs' || address.compare) && navigate(runsLink.current),
  });
  useEffect(() => {
    document.title = `${{ run: id, runs: 'Runs', clusters: 'Clusters', disk: 'Disk', compare: 'Compare' }[view]} · sortie`;
  }, [view, id]);

  return (
    <SilentClusters.Provider value={silent}>
      <header class="top">
        <div class="top-inner">
          <a class="brand" href={linkTo({})}>
            <Icon name="logo" />
            <span>sortie</span>
          </a>
          <nav aria-label="Views">
            <a href={runsLink.current} aria-current={view !== 'clusters' && view !== 'disk' && 'page'}>
              Runs
            </a>
            <a href={clustersLink} aria-current={view === 'clusters' && 'page'}>
              Clusters
            </a>
            <a href={diskLink} aria-current={view === 'disk' && 'page'}>
              Disk
            </a>
          </nav>
          <Health overview={overview} />
          <ThemeSwitch />
        </div>
      </header>
      <main class={overview.problem && 'offline'}>
        <Problems overview={overview} />
        {requests.map((action, at) => action.isInBackground && <RequestNotice key={at} action={action} />)}
        {view === 'runs' && <RunList overview={overview} address={address} />}
        {view === 'clusters' && <Clusters clusters={overview.clusters} />}
        {view === 'disk' && <Disk overview={overview} />}
        {view === 'compare' && <Compare key={`${compare} ${other}`} keys={[parseKey(compare), parseKey(other)]} />}
        {cluster && id && (
          <RunPage key={`${cluster}/${id}`} runKey={{ cluster, id }} address={address} listed={overview.runs} />
        )}
      </main>
    </SilentClusters.Provider>
  );
}

function viewOf({ on, run, view, compare, with: other }: Address): 'run' | 'runs' | 'clusters' | 'disk' | 'compare' {
  if (on && run) return 'run';
  if (compare && other) return 'compare';
  return view === 'clusters' || view === 'disk' ? view : 'runs';
}

function connectionState({ loaded, problem }: ClusterHealth, overview: Overview): { word: string; tone: Tone } {
  if (overview.problem || problem) return { word: 'disconnected', tone: 'failed' };
  if (loaded === 'nothing') return { word: 'connecting', tone: 'pending' };
  return { word: 'connected', tone: 'completed' };
}

function Health({ overview }: { overview: Overview }) {
  return (
    <ul class="health" aria-label="Connections">
      {overview.clusters.map((cluster) => {
        const { name } = cluster;
        const { word, tone } = connectionState(cluster, overview);
        return (
          <li key={name} title={`${name}: ${word}`} data-tone={tone}>
            <span class="dot" role="img" aria-label={word} />
            <span class="health-name">{name}</span>
          </li>
        );
      })}
    </ul>
  );
}

function Problems({ overview: { problem, clusters, runs } }: { overview: Overview }) {
  if (problem) return <Notice title="Disconnected" problem={problem} />;
  return clusters.map(({ name, problem }) => {
    if (problem) {
      const title = problem.code === 'login_required' ? `${name} needs a login` : `Trouble reaching ${name}`;
      return <Notice key={name} title={title} problem={problem} />;
    }
    const message = 'Its runs are shown in their last known state.';
    return (
      runs.some((run) => run.stale && run.cluster === name) && (
        <Notice
          key={name}
          tone="pending"
          title={`Slurm on ${name} does not answer`}
          problem={{ message, hint: null }}
        />
      )
    );
  });
}
