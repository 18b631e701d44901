// What a cluster has, and how much of it is free.

import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { CONFIG_COMMAND, gpuTotals, NODES_COMMAND, PARTITIONS_COMMAND, parseFacts } from '../slurm/facts.js';
import { listPhrase, plainText } from '../slurm/phrases.js';
import { countWaiting, hidesOthersJobs, WAITING_COMMAND } from '../slurm/waiting.js';
import { closest } from '../spec/suggest.js';
import type { CallOptions } from '../state/options.js';
import type { Agent } from '../transport/agent.js';
import { slurmUnavailable } from './facts.js';
import type { NodeJob } from './types.js';

/** With a name, that one node and the jobs on it. */
export async function listNodes(agent: Agent, { name, signal }: CallOptions & { name?: string } = {}) {
  const cluster = agent.clusterName;
  const jobsCommand = ['squeue', '--all', '--noheader', `--nodelist=${name}`, '--format=%i|%u|%T|%j'];
  const { nodes, otherAnswers } = await askNodesAndPartitions(agent, signal, name === undefined ? [] : [jobsCommand]);
  if (name === undefined) return nodes.map((node) => ({ cluster, ...node }));

  const node = nodes.find((each) => each.name === name);
  if (!node) {
    const names = nodes.map((each) => each.name);
    const near = closest(name, names);
    throw new SortieError('not_found', `${cluster} has no node ${JSON.stringify(name)}.`, {
      hint: near ? `Did you mean ${near}?` : `Its nodes are ${listPhrase(names)}.`,
    });
  }
  const [jobs] = otherAnswers;
  if (!jobs?.ok) throw slurmUnavailable(cluster, plainText(jobs?.text ?? ''));
  return [{ cluster, ...node, jobs: parseJobs(jobs.text) }];
}

export async function listGpus(agent: Agent, { signal }: CallOptions = {}) {
  const { nodes } = await askNodesAndPartitions(agent, signal);
  return gpuTotals(nodes).map((gpu) => ({ cluster: agent.clusterName, ...gpu }));
}

export async function listPartitions(agent: Agent, { signal }: CallOptions = {}) {
  const { partitions, otherAnswers } = await askNodesAndPartitions(agent, signal, [WAITING_COMMAND, CONFIG_COMMAND]);
  const [queue, config] = otherAnswers;
  const waiting = queue?.ok && config?.ok && !hidesOthersJobs(config.text) ? countWaiting(queue.text) : undefined;
  return partitions.map((partition) => ({
    cluster: agent.clusterName,
    ...partition,
    waitingJobs: waiting ? (waiting.get(partition.name) ?? 0) : null,
  }));
}

/** Nodes need the partitions too: nothing is free on a node whose partitions are all closed. */
async function askNodesAndPartitions(agent: Agent, signal: AbortSignal | undefined, otherCommands: string[][] = []) {
  const commands = [NODES_COMMAND, PARTITIONS_COMMAND, ...otherCommands];
  const [nodes, partitions, ...otherAnswers] = await agent.call(operations.facts, { commands }, { signal });
  if (!nodes?.ok || !partitions?.ok) {
    const failed = nodes?.ok ? partitions : nodes;
    throw slurmUnavailable(agent.clusterName, plainText(failed?.text ?? ''));
  }
  return { ...parseFacts({ nodes: nodes.text, partitions: partitions.text }), otherAnswers };
}

function parseJobs(text: string): NodeJob[] {
  return [...text.matchAll(/^(\d[\d_+]*)\|([^|\n]*)\|([A-Z_]+)\|(.*)$/gm)].map(
    ([, slurmId = '', user = '', state = '', name = '']) => ({ slurmId, user, name, state: state.toLowerCase() }),
  );
}
