import { useEffect, useRef } from 'preact/hooks';
import { Clusters } from './clusters/clusters.js';
import { go, linkTo, useAddress } from './data/address.js';
import { type Board, useBoard } from './data/board.js';
import { Icon } from './parts/icon.js';
import { useKeys } from './parts/keys.js';
import { Notice } from './parts/notice.js';
import { ThemeSwitch } from './parts/theme.js';
import { RunPage } from './run/run-page.js';
import { RunList } from './runs/run-list.js';

export function App() {
  const address = useAddress();
  const board = useBoard();
  const { on: cluster, run: id } = address;
  const view = cluster && id ? 'run' : address.view === 'clusters' ? 'clusters' : 'runs';
  // The way back keeps the filters.
  const runsLink = useRef(linkTo({}));
  if (view === 'runs') runsLink.current = linkTo(address);
  const clustersLink = linkTo({ view: 'clusters' });
  useKeys({
    r: () => go(runsLink.current),
    c: () => go(clustersLink),
    Escape: () => view !== 'runs' && go(runsLink.current),
  });
  useEffect(() => {
    document.title = `${view === 'run' ? id : view === 'runs' ? 'Runs' : 'Clusters'} · sortie`;
  }, [view, id]);

  return (
    <>
      <header class="top">
        <div class="top-inner">
          <a class="brand" href={linkTo({})}>
            <Icon name="logo" />
            sortie
          </a>
          <nav aria-label="Views">
            <a href={runsLink.current} aria-current={view !== 'clusters' && 'page'}>
              Runs
            </a>
            <a href={clustersLink} aria-current={view === 'clusters' && 'page'}>
              Clusters
            </a>
          </nav>
          <Health board={board} />
          <ThemeSwitch />
        </div>
      </header>
      <main class={board.problem && 'offline'}>
        <Problems board={board} />
        {view === 'runs' && <RunList board={board} address={address} />}
        {view === 'clusters' && <Clusters clusters={board.clusters} />}
        {cluster && id && <RunPage key={`${cluster}/${id}`} runKey={{ cluster, id }} address={address} />}
      </main>
    </>
  );
}

function Health({ board }: { board: Board }) {
  return (
    <ul class="health" aria-label="Connections">
      {board.clusters.map(({ name, loaded, problem }) => {
        const isDown = board.problem ?? problem;
        const word = isDown ? 'disconnected' : loaded === 'nothing' ? 'connecting' : 'connected';
        return (
          <li
            key={name}
            title={`${name}: ${word}`}
            data-tone={isDown ? 'failed' : loaded === 'nothing' ? 'pending' : 'completed'}
          >
            <span class="dot" role="img" aria-label={word} />
            <span class="health-name">{name}</span>
          </li>
        );
      })}
    </ul>
  );
}

function Problems({ board: { problem, clusters, runs } }: { board: Board }) {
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
