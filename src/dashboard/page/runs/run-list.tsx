import { useMemo, useRef } from 'preact/hooks';
import type { RunStatus } from '../../../state/types.js';
import { Icon } from '../components/icon.js';
import { useKeys } from '../components/keys.js';
import { Empty, Loading } from '../components/placeholders.js';
import { Select } from '../components/select.js';
import { type Address, linkTo, linkToComparison, linkToRun, updateAddress } from '../data/address.js';
import { keyOf, parseKey } from '../data/api.js';
import { isLoading, type Overview } from '../data/overview.js';
import { count, type Tone, toneOf } from '../format.js';
import { focusFirstRow, RunRows } from './run-rows.js';
import { matcherFor } from './search.js';

const TONES: Tone[] = ['running', 'pending', 'failed', 'completed', 'cancelled'];

export function RunList({ overview: { runs, clusters, problem }, address }: { overview: Overview; address: Address }) {
  const { q = '', state, cluster, experiment, kind, compare } = address;
  const search = useRef<HTMLInputElement>(null);
  useKeys({ '/': () => search.current?.select() });
  const found = useMemo(() => {
    const matches = matcherFor(q);
    return runs.filter(
      (run) =>
        (!cluster || run.cluster === cluster) &&
        (!experiment || run.experiment === experiment) &&
        (!kind || run.kind === kind) &&
        (!compare || (run.kind !== 'foreign' && keyOf(run) !== compare)) &&
        matches(run),
    );
  }, [runs, q, cluster, experiment, kind, compare]);
  const byTone = useMemo(
    () => new Map(TONES.map((tone) => [tone as string, found.filter((run) => toneOf(run.state) === tone)])),
    [found],
  );
  const [experiments, kinds] = useMemo(() => [valuesOf(runs, 'experiment'), valuesOf(runs, 'kind')], [runs]);
  const shown = state ? (byTone.get(state) ?? found.filter((run) => run.state === state)) : found;
  const isIncomplete = !problem && (clusters.length === 0 || clusters.some(isLoading));
  const isUnknown = runs.length === 0 && clusters.every(({ loaded }) => loaded === 'nothing');

  return (
    <>
      <h1 class="unseen">Runs</h1>
      {compare && (
        <p class="notice">
          <span>
            Choose the run to compare with <a href={linkToRun(parseKey(compare))}>{parseKey(compare).id}</a>.
          </span>
        </p>
      )}
      <fieldset class="tiles" aria-label="State">
        {[['', found] as const, ...byTone].map(([tone, { length }]) => (
          <button
            type="button"
            key={tone}
            data-tone={tone}
            aria-pressed={(state ?? '') === tone}
            onClick={() => updateAddress({ state: tone === state ? '' : tone })}
          >
            <span class="tile-name">
              {tone && <span class="dot" />}
              {tone || 'all'}
            </span>
            <span class="tile-count">{isUnknown ? '–' : length.toLocaleString('en')}</span>
          </button>
        ))}
      </fieldset>
      <section class="card list" aria-label="Runs">
        <div class="filters">
          <label class="search">
            <Icon name="search" />
            <input
              ref={search}
              type="search"
              aria-label="Search runs"
              placeholder="Search by name, id, note, command or error"
              value={q}
              onInput={(event) => updateAddress({ q: event.currentTarget.value })}
              onKeyDown={(event) => {
                if (event.key !== 'ArrowDown' && event.key !== 'Enter') return;
                event.preventDefault();
                focusFirstRow();
              }}
            />
            <kbd>/</kbd>
          </label>
          {(clusters.length > 1 || cluster) && (
            <Select
              label="Cluster"
              none="All clusters"
              value={cluster}
              options={clusters.map(({ name }) => name)}
              onChange={(cluster) => updateAddress({ cluster })}
            />
          )}
          {(experiments.length > 0 || experiment) && (
            <Select
              label="Experiment"
              none="All experiments"
              value={experiment}
              options={experiments}
              onChange={(experiment) => updateAddress({ experiment })}
            />
          )}
          <Select
            label="Kind"
            none="All kinds"
            value={kind}
            options={kinds}
            onChange={(kind) => updateAddress({ kind })}
          />
        </div>
        {shown.length > 0 ? (
          <RunRows runs={shown} linkOf={compare ? (run) => linkToComparison(parseKey(compare), run) : linkToRun} />
        ) : isIncomplete ? (
          <Loading what="runs" lines={6} />
        ) : (
          <NoRuns isUnknown={isUnknown} isFiltered={runs.length > 0} compare={compare} />
        )}
      </section>
      {shown.length > 0 && (
        <footer>
          <span role="status">
            {count(shown.length, 'run')}
            {isIncomplete && ', loading more…'}
          </span>
          <span class="shortcuts">
            <kbd>j</kbd> <kbd>k</kbd> move <kbd>Enter</kbd> open <kbd>Esc</kbd> back <kbd>c</kbd> clusters <kbd>d</kbd>{' '}
            disk
          </span>
        </footer>
      )}
    </>
  );
}

function NoRuns({ isUnknown, isFiltered, compare }: { isUnknown: boolean; isFiltered: boolean; compare?: string }) {
  if (isUnknown) return <Empty title="No cluster has answered yet" />;
  return isFiltered ? (
    <Empty title="No run matches">
      <a href={linkTo({ compare })}>Clear the filters</a>
    </Empty>
  ) : (
    <Empty title="No runs yet">
      <p>Start one from your project's folder, and it shows up here.</p>
      <code>sortie run -- python train.py</code>
    </Empty>
  );
}

const valuesOf = (runs: RunStatus[], key: 'experiment' | 'kind') =>
  [...new Set(runs.flatMap((run) => run[key] ?? []))].sort();
