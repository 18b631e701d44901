import { resolveImage } from './image.js';
import { mapValues } from './merge.js';
import type { Spot } from './origin.js';
import type { CommandSpec, GroupSpec, ResourceSpec } from './resolved.js';
import type { Command, Job, Resources } from './types.js';
import { parseMemory } from './units.js';
import { parseGpus } from './values.js';

/** `complete` is false for the top level of a job with groups, where each group may add the GPUs. */
export function resolveResources(resources: Resources, spot: Spot, complete: boolean): ResourceSpec {
  const { nodes, ranks, cpus, memory, partition, exclusive, mpi } = resources;
  const gpus = [resources.gpus ?? []].flat().map((each) => parseGpus(String(each)));
  if (gpus.length > 1 && gpus.some(({ count }) => count === 0)) {
    throw spot.at('gpus').error('An alternative cannot be 0 GPUs.', 'Remove it from the list.');
  }
  const wanted = gpus.some(({ count }) => count > 0);
  const needy = ranks === 'gpus' ? 'ranks' : cpus === 'share' ? 'cpus' : memory === 'share' ? 'memory' : undefined;
  if (needy && complete && !wanted) {
    throw spot.at(needy).error(`"${resources[needy]}" needs gpus.`, `Ask for gpus, or give ${needy} a figure.`);
  }
  const features = [resources.features ?? []].flat();
  return {
    nodes,
    ranks,
    cpus,
    memoryMb: memory === undefined || memory === 'share' ? memory : parseMemory(memory),
    gpus: wanted ? gpus : undefined,
    partition,
    features: features.length ? features : undefined,
    exclusive,
    mpi,
  };
}

export function resolveGroups(job: Job, spot: Spot, frozen: boolean): GroupSpec[] {
  const variables = new Map<string, string>();
  const groups = Object.entries(job.groups ?? {}).map(([name, group]): GroupSpec => {
    const here = spot.at('groups', name);
    const variable = `SORTIE_GROUP_${name.toUpperCase().replace(/\W/g, '_')}`;
    const other = variables.get(variable);
    if (other) throw here.keyError(`The groups ${other} and ${name} would both set ${variable}.`, 'Rename one.');
    variables.set(variable, name);
    const image = group.image ?? job.image;
    return {
      name,
      ...resolveResources({ ...job, ...group }, here, true),
      nodes: group.nodes ?? 1,
      run: resolveCommand(group.run),
      port: group.port,
      bind: group.bind,
      env: mapValues(group.env ?? {}, (value) => String(value)),
      image: image ? resolveImage(image, group.image ? here.at('image') : spot.at('image'), frozen) : undefined,
    };
  });
  const total = groups.reduce((nodes, group) => nodes + group.nodes, 0);
  if (groups.length && job.nodes !== undefined && job.nodes !== total) {
    throw spot
      .at('nodes')
      .error(`The groups have ${total} nodes in all, not ${job.nodes}.`, 'Leave the top-level nodes out.');
  }
  if (job.sweep && new Set(groups.map(request)).size > 1) {
    throw spot
      .at('sweep')
      .error(
        'Groups with unequal resources make a heterogeneous job, which Slurm cannot sweep.',
        'Give all groups the same resources, or submit one run for each point.',
      );
  }
  return groups;
}

export function resolveCommand(command: Command | undefined): CommandSpec | undefined {
  if (command === undefined) return undefined;
  return typeof command === 'string' ? { text: command } : { words: [...command] };
}

/** What a group asks of each of its nodes. */
function request({ ranks = 1, cpus, memoryMb, gpus, partition, features, exclusive = false }: GroupSpec): string {
  return JSON.stringify([ranks, cpus, memoryMb, gpus, partition, features, exclusive]);
}
