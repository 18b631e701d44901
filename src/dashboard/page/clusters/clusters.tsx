import { useMemo, useState } from 'preact/hooks';
import type { GpuCount } from '../../../slurm/gres.js';
import type { NodeInfo } from '../../../slurm/node-info.js';
import type { ClusterHealth, Inventory } from '../../api-types.js';
import { Card } from '../components/card.js';
import { Clipped } from '../components/clipped.js';
import { Empty, Loading } from '../components/placeholders.js';
import { Meter } from '../components/state.js';
import { usePolled } from '../data/poll.js';
import { count, formatBytes, type Tone } from '../format.js';

const FIRST_NODES = 12;
const NODE_TONES: Record<string, Tone> = { idle: 'completed', mixed: 'running', allocated: 'pending' };

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

export function Clusters({ clusters }: { clusters: ClusterHealth[] }) {
  return (
    <>
      <h1 class="unseen">Clusters</h1>
      {clusters.map((cluster) => (
        <Cluster key={cluster.name} {...cluster} />
      ))}
    </>
  );
}

function Cluster({ name, problem: outage }: ClusterHealth) {
  const { value, problem } = usePolled<Inventory>(`inventory/${encodeURIComponent(name)}`, 5000);
  const body = useMemo(() => value && <Capacity {...value} />, [value]);
  const trouble = outage ?? problem;
  return (
    <Card
      title={name}
      tools={value && (trouble ? `Last known. ${trouble.message}` : count(value.nodes.length, 'node'))}
    >
      {body ??
        (trouble ? (
          <Empty title="Its nodes could not be listed">{!outage && trouble.message}</Empty>
        ) : (
          <Loading what="nodes" />
        ))}
    </Card>
  );
}

function Capacity({ nodes, gpus }: Inventory) {
  const [showsAll, setShowsAll] = useState(false);
  const freeGpus = (node: NodeInfo) => sum(node.gpus.map(({ free }) => free));
  const sorted = nodes.toSorted((a, b) => freeGpus(b) - freeGpus(a) || b.freeCpus - a.freeCpus);
  const totals: (Omit<GpuCount, 'type'> & { name: string })[] = [
    ...gpus.map(({ type, ...counts }) => ({ name: `Free ${type === 'gpu' ? '' : type} GPUs`, ...counts })),
    { name: 'Idle nodes', free: nodes.filter(({ state }) => state === 'idle').length, total: nodes.length },
    { name: 'Free CPUs', free: sum(nodes.map((node) => node.freeCpus)), total: sum(nodes.map((node) => node.cpus)) },
  ];
  return (
    <>
      <ul class="totals" data-tone="completed">
        {totals.map(({ name, free, total, unusable }) => (
          <li key={name}>
            <span>{name}</span>
            <p>
              <strong>{free.toLocaleString('en')}</strong> of {total.toLocaleString('en')}
            </p>
            <Meter part={free} whole={total} />
            {unusable && <small class="unusable">{unusable} idle but not usable now: no free CPU or memory</small>}
          </li>
        ))}
      </ul>
      <div class="table nodes">
        <table>
          <thead>
            <tr>
              {['Node', 'State', 'Free GPUs', 'Free CPUs', 'Free memory', 'Partitions'].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {(showsAll ? sorted : sorted.slice(0, FIRST_NODES)).map((node) => (
              <Node key={node.name} node={node} />
            ))}
          </tbody>
        </table>
        {nodes.length > FIRST_NODES && (
          <button type="button" class="more" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Show only the freest nodes' : `Show all ${count(nodes.length, 'node')}`}
          </button>
        )}
      </div>
    </>
  );
}

function Node({ node }: { node: NodeInfo }) {
  const gpus = node.gpus.map(({ type, free, total }) => `${free} of ${total} ${type}`).join(', ');
  const unusable = sum(node.gpus.map((gpu) => gpu.unusable ?? 0));
  return (
    <tr data-tone="completed">
      <td class="result">
        <Clipped text={node.name} />
      </td>
      <td title={node.reason ?? undefined}>
        <span class="legend" data-tone={NODE_TONES[node.state] ?? 'failed'}>
          <span class="dot" />
          {node.state}
        </span>
        {node.reason && <small>{node.reason}</small>}
      </td>
      <td title={gpus}>
        {gpus || '–'}
        {unusable > 0 && <small class="unusable">{unusable} not usable now</small>}
      </td>
      <td>
        <Meter part={node.freeCpus} whole={node.cpus} /> {node.freeCpus} of {node.cpus}
      </td>
      <td>
        <Meter part={node.freeMemoryBytes} whole={node.memoryBytes} /> {formatBytes(node.freeMemoryBytes)} of{' '}
        {formatBytes(node.memoryBytes)}
      </td>
      <td title={node.partitions.join(', ')}>{node.partitions.join(', ')}</td>
    </tr>
  );
}
