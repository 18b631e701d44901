import { useMemo, useState } from 'preact/hooks';
import type { NodeInfo } from '../../../slurm/node-info.js';
import type { ClusterHealth, Inventory } from '../../api-types.js';
import { Card } from '../components/card.js';
import { Empty, Loading } from '../components/placeholders.js';
import { Meter } from '../components/state.js';
import { usePolled } from '../data/poll.js';
import { count, formatBytes, type Tone } from '../format.js';

const FIRST_NODES = 12;
const NODE_TONES: Record<string, Tone> = { idle: 'completed', mixed: 'running', allocated: 'pending' };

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
  const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
  const freeGpus = (node: NodeInfo) => sum(node.gpus.map(({ free }) => free));
  const sorted = nodes.toSorted((a, b) => freeGpus(b) - freeGpus(a) || b.freeCpus - a.freeCpus);
  const totals = [
    ...gpus.map(({ type, free, total }) => ({ name: `Free ${type === 'gpu' ? '' : type} GPUs`, free, total })),
    { name: 'Idle nodes', free: nodes.filter(({ state }) => state === 'idle').length, total: nodes.length },
    { name: 'Free CPUs', free: sum(nodes.map((node) => node.freeCpus)), total: sum(nodes.map((node) => node.cpus)) },
  ];
  return (
    <>
      <ul class="totals" data-tone="completed">
        {totals.map(({ name, free, total }) => (
          <li key={name}>
            <span>{name}</span>
            <p>
              <strong>{free.toLocaleString('en')}</strong> of {total.toLocaleString('en')}
            </p>
            <Meter part={free} whole={total} />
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
  return (
    <tr data-tone="completed">
      <td class="result">{node.name}</td>
      <td title={node.reason ?? undefined}>
        <span class="legend" data-tone={NODE_TONES[node.state] ?? 'failed'}>
          <span class="dot" />
          {node.state}
        </span>
        {node.reason && <small>{node.reason}</small>}
      </td>
      <td>{node.gpus.map(({ type, free, total }) => `${free} of ${total} ${type}`).join(', ') || '–'}</td>
      <td>
        <Meter part={node.freeCpus} whole={node.cpus} /> {node.freeCpus} of {node.cpus}
      </td>
      <td>
        <Meter part={node.freeMemoryBytes} whole={node.memoryBytes} /> {formatBytes(node.freeMemoryBytes)} of{' '}
        {formatBytes(node.memoryBytes)}
      </td>
      <td>{node.partitions.join(', ')}</td>
    </tr>
  );
}
