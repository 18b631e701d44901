// What a cluster has, and how much of it is free.
import { SortieError } from '../errors.js';
import { gpuTotals, NODES_COMMAND, PARTITIONS_COMMAND, parseFacts } from '../slurm/facts.js';
import { listPhrase, plainText } from '../slurm/phrases.js';
import { closest } from '../spec/suggest.js';
import type { CallOptions, Cluster, NodeJob } from './api.js';
import { askSlurm } from './facts.js';
import type { Site } from './site.js';

/** With a name, that one node and the jobs on it. */
export async function listNodes(
  site: Site,
  { name, signal }: CallOptions & { name?: string } = {},
): ReturnType<Cluster['nodes']> {
  const cluster = site.spec.name;
  const jobsCommand = ['squeue', '--all', '--noheader', `--nodelist=${name}`, '--format=%i|%u|%T|%j'];
  const { nodes, more } = await survey(site, signal, name === undefined ? [] : [jobsCommand]);
  if (name === undefined) return nodes.map((node) => ({ cluster, ...node }));

  const node = nodes.find((each) => each.name === name);
  if (!node) {
    const names = nodes.map((each) => each.name);
    const near = closest(name, names);
    throw new SortieError('not_found', `${cluster} has no node ${JSON.stringify(name)}.`, {
      hint: near ? `Did you mean ${near}?` : `Its nodes are ${listPhrase(names)}.`,
    });
  }
  if (!more[0]?.ok) throw unavailable(site, more[0]?.text);
  return [{ cluster, ...node, jobs: parseJobs(more[0].text) }];
}

export async function listGpus(site: Site, { signal }: CallOptions = {}): ReturnType<Cluster['gpus']> {
  const { nodes } = await survey(site, signal);
  return gpuTotals(nodes).map(({ type, total, free }) => ({ cluster: site.spec.name, type, total, free }));
}

export async function listPartitions(site: Site, { signal }: CallOptions = {}): ReturnType<Cluster['partitions']> {
  const { partitions } = await survey(site, signal);
  return partitions.map((partition) => ({ cluster: site.spec.name, ...partition }));
}

/** Nodes need the partitions too: nothing is free on a node whose partitions are all closed. */
async function survey(site: Site, signal: AbortSignal | undefined, commands: string[][] = []) {
  const [nodes, partitions, ...more] = await askSlurm(site, [NODES_COMMAND, PARTITIONS_COMMAND, ...commands], signal);
  if (!nodes?.ok || !partitions?.ok) throw unavailable(site, (nodes?.ok ? partitions : nodes)?.text);
  return { ...parseFacts({ nodes: nodes.text, partitions: partitions.text }), more };
}

function parseJobs(text: string): NodeJob[] {
  return [...text.matchAll(/^(\d[\d_+]*)\|([^|\n]*)\|([A-Z_]+)\|(.*)$/gm)].map(
    ([, slurmId = '', user = '', state = '', name = '']) => ({ slurmId, user, name, state: state.toLowerCase() }),
  );
}

function unavailable({ spec }: Site, said = ''): SortieError {
  return new SortieError(
    'slurm_unavailable',
    `Slurm on ${spec.name} does not answer: ${plainText(said) || 'it timed out'}`,
    {
      hint: 'Try again in a while.',
    },
  );
}
