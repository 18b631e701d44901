import { SortieError } from '../core/errors.js';
import type { GpuRequest } from '../spec/resolved.js';
import { type Facts, partitionsFor } from './facts.js';
import { UNTYPED } from './gres.js';
import { gpuTotals, MEGABYTE, type NodeInfo } from './node-info.js';
import { gpuPhrase, listPhrase } from './phrases.js';

/** The site's spelling of a GPU type. Where the site hides its nodes, the name is left for Slurm to judge. */
export function siteGpuType(facts: Facts, type: string, cluster = 'The cluster'): string {
  const totals = gpuTotals(facts.nodes);
  const types = totals.map((gpu) => gpu.type).filter((name) => name !== UNTYPED);
  const found = facts.nodes.length === 0 ? type : spelling(type, types);
  if (found) return found;
  if (totals.length === 0) throw noGpus(cluster);
  const offered = listPhrase(totals.map((gpu) => `${gpu.type === UNTYPED ? 'untyped' : gpu.type} (${gpu.total})`));
  throw new SortieError('refused', `${cluster} has no GPU of type ${type}. Its GPUs: ${offered}.`, {
    hint: 'Use one of these, ask for a number alone (--gpus 1), or map the name under `gpus` in the config.',
  });
}

/** The site's spelling of a feature, or of each feature in an expression such as `a100|h100`. */
export function siteFeature(facts: Facts, name: string, cluster = 'The cluster'): string {
  if (facts.nodes.length === 0) return name;
  const features = [...new Set(facts.nodes.flatMap((node) => node.features))].sort();
  return name.replace(/\*\d+|[^&|,()[\]*!\s]+/g, (word) => {
    const found = word.startsWith('*') ? word : spelling(word, features);
    if (found) return found;
    const offered = features.length > 0 ? `Its features: ${listPhrase(features)}.` : 'Its nodes have no features.';
    throw new SortieError('refused', `${cluster} has no node with the feature ${word}. ${offered}`, {
      hint: 'Change `features`, or map the name under `features` in the config.',
    });
  });
}

/** The CPUs and memory that go with these GPUs. Where nodes differ, it is the smallest share, which fits on them all. */
export function shareOfNode(
  facts: Facts,
  request: { gpus: GpuRequest; partition?: string; features?: string[] },
): { cpus: number; memoryMb: number } {
  const { gpus, partition, features = [] } = request;
  const suitable = facts.nodes.filter((node) => gpusOn(node, gpus.type) >= gpus.count && hasFeatures(node, features));
  const partitions = partitionsFor(facts, partition);
  const inside = suitable.filter((node) => partitions.some(({ name }) => node.partitions.includes(name)));
  // With none in the default partition, the site may route the job to where the GPUs are.
  const nodes = inside.length > 0 || partition ? inside : suitable;
  if (nodes.length === 0) {
    if (gpus.type) siteGpuType(facts, gpus.type);
    const where = partition ? ` in partition ${partition}` : '';
    const having = features.length > 0 ? ` and ${features.join(', ')}` : '';
    const message = `No node${where} has ${gpuPhrase(gpus.count, gpus.type)}${having}, so there is no share to work out.`;
    throw new SortieError('refused', message, { hint: '`sortie nodes` shows what each node has.' });
  }
  const share = (amountOn: (node: NodeInfo) => number) => {
    const least = nodes.reduce((min, node) => Math.min(min, (amountOn(node) * gpus.count) / gpusOn(node)), Infinity);
    return Math.max(1, Math.floor(least));
  };
  const caps = inside.length > 0 ? partitions : [];
  const maxCpus = Math.min(...caps.map((each) => each.maxCpusPerNode ?? Infinity));
  const maxBytes = Math.min(...caps.map((each) => each.maxMemoryBytesPerNode ?? Infinity));
  const cpus = share((node) => node.cpus);
  const memoryMb = share((node) => node.memoryBytes / MEGABYTE);
  return { cpus: Math.min(maxCpus, cpus), memoryMb: Math.min(maxBytes / MEGABYTE, memoryMb) };
}

/** How many GPUs a node has: of one type, or of all types. */
export function gpusOn(node: NodeInfo, type?: string): number {
  const matching = node.gpus.filter((gpu) => !type || gpu.type.toLowerCase() === type.toLowerCase());
  return matching.reduce((sum, gpu) => sum + gpu.total, 0);
}

/** Understands expressions with only `&` or only `|`. Any other counts as met, and is left for Slurm to judge. */
export function hasFeatures(node: NodeInfo, features: string[]): boolean {
  const has = (name: string) => spelling(name, node.features) !== undefined;
  return features.every((feature) => {
    if (/[()[\]*!]/.test(feature) || (feature.includes('|') && /[&,]/.test(feature))) return true;
    return feature.split('|').some((option) => option.split(/[&,]/).every(has));
  });
}

export function noGpus(cluster: string): SortieError {
  return new SortieError('refused', `${cluster} has no GPUs.`, {
    hint: 'Leave out `gpus`, or choose another cluster with --on.',
  });
}

/** The one of `names` that equals `name`, if need be in another letter case. */
function spelling(name: string, names: string[]): string | undefined {
  return names.includes(name) ? name : names.find((each) => each.toLowerCase() === name.toLowerCase());
}
