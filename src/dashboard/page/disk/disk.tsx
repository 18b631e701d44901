import { useMemo, useState } from 'preact/hooks';
import type { DiskUsage, RunStatus } from '../../../state/types.js';
import type { Sizes } from '../../api-types.js';
import { Card } from '../components/card.js';
import { Clipped } from '../components/clipped.js';
import { usePages } from '../components/pages.js';
import { Empty, Loading } from '../components/placeholders.js';
import { Meter, State } from '../components/state.js';
import { linkToRun } from '../data/address.js';
import { keyOf } from '../data/api.js';
import type { Overview } from '../data/overview.js';
import { usePolled } from '../data/poll.js';
import { ago, describeSize, formatBytes } from '../format.js';
import { MEASURE_EVERY_MS } from './run-size.js';

const ROWS_PER_PAGE = 30;
const SHARED_KINDS = ['environment', 'image', 'uploads', 'other'];

/** What takes the space in each cluster's store, as `sortie du` shows it. */
export function Disk({ overview: { clusters, runs } }: { overview: Overview }) {
  const byKey = useMemo(() => new Map(runs.map((run) => [keyOf(run), run])), [runs]);
  return (
    <>
      <h1 class="unseen">Disk</h1>
      {clusters.map(({ name }) => (
        <Store key={name} cluster={name} runs={byKey} />
      ))}
    </>
  );
}

function Store({ cluster, runs }: { cluster: string; runs: Map<string, RunStatus> }) {
  const { value, problem } = usePolled<Sizes>(`sizes/${encodeURIComponent(cluster)}`, MEASURE_EVERY_MS);
  const [order, setOrder] = useState<'bytes' | 'files'>('bytes');
  const rows = (value?.rows ?? []).toSorted((a, b) => b[order] - a[order]);
  const [shown, more] = usePages(rows, ROWS_PER_PAGE, 'row');
  if (!value?.rows.length) {
    const trouble = problem && <Empty title="Its disk use could not be measured">{problem.message}</Empty>;
    const nothing = value && <Empty title="sortie has stored nothing here" />;
    return <Card title={cluster}>{nothing ?? trouble ?? <Loading what="sizes" />}</Card>;
  }
  const sum = (key: typeof order) => rows.reduce((total, row) => total + row[key], 0);
  const total = { bytes: sum('bytes'), files: sum('files'), partial: rows.some(({ partial }) => partial) };
  const sortable = (name: string, key: typeof order) => (
    <th aria-sort={order === key ? 'descending' : undefined}>
      <button type="button" class="link" onClick={() => setOrder(key)}>
        {name}
      </button>
    </th>
  );
  return (
    <Card title={cluster} tools={`${describeSize(total)}, measured ${ago(value.measuredAt)}`}>
      <div class="table sizes">
        <table>
          <thead>
            <tr>
              <th>What</th>
              {sortable('Size', 'bytes')}
              {sortable('Files', 'files')}
              <th>State</th>
              <th>Note</th>
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <Row key={row.id} row={row} run={runs.get(keyOf(row))} totalBytes={total.bytes} />
            ))}
          </tbody>
        </table>
        {more}
      </div>
    </Card>
  );
}

function Row({ row, run, totalBytes }: { row: DiskUsage; run: RunStatus | undefined; totalBytes: number }) {
  const isShared = SHARED_KINDS.includes(row.kind);
  const name = <Clipped text={run?.name ?? row.id} />;
  const atLeast = row.partial && '> ';
  return (
    <tr>
      <td>
        {isShared ? name : <a href={linkToRun(row)}>{name}</a>}
        {isShared && row.kind !== row.id && <span class="tag">{row.kind}</span>}
        {run?.keep && <span class="tag">keep</span>}
        {run && (
          <small>
            <Clipped text={row.id} />
          </small>
        )}
      </td>
      <td>
        <Meter part={row.bytes} whole={totalBytes} /> {atLeast}
        {formatBytes(row.bytes)}
      </td>
      <td>
        {atLeast}
        {row.files.toLocaleString('en')}
      </td>
      <td>{run && <State state={run.state} />}</td>
      <td title={run?.note ?? undefined}>{run?.note}</td>
    </tr>
  );
}
