import type { Job } from '../job-types.js';
import { resolveKeys } from '../keys/declaration.js';
import { GROUP_KEYS } from '../keys/groups.js';
import { imageKey } from '../keys/image.js';
import type { GroupSpec } from '../resolved.js';
import type { SourceLocation } from '../validation/source-location.js';
import { checkHasGpusIfNeeded } from './gpu-settings.js';

export function resolveGroups(job: Job, where: SourceLocation, frozen: boolean): GroupSpec[] {
  const stated = Object.entries(job.groups ?? {});
  if (stated.length === 0) return [];
  checkVariablesDiffer(Object.keys(job.groups ?? {}), where.at('groups'));

  // Every group may inherit the job's image, so a fault in it is reported first, where it was written.
  if (stated.some(([, group]) => !group.image)) resolveKeys({ image: imageKey }, job, { where, frozen });

  const groups = stated.map(([name, group]): GroupSpec => {
    const here = where.at('groups', name);
    // A group inherits the job's resources and image, but not its node count, command or variables.
    const values = { ...job, run: undefined, env: undefined, ...group };
    const fields = resolveKeys(GROUP_KEYS, values, { where: here, frozen });
    checkHasGpusIfNeeded(fields, here);
    return { name, ...fields, nodes: group.nodes ?? 1 };
  });

  const total = totalNodes(groups);
  if (job.nodes !== undefined && job.nodes !== total) {
    const message = `The groups have ${total} nodes in all, not ${job.nodes}.`;
    throw where.at('nodes').error(message, 'Leave the top-level nodes out.');
  }
  if (job.sweep && new Set(groups.map(requestPerNode)).size > 1) {
    const message = 'Groups with unequal resources make a heterogeneous job, which Slurm cannot sweep.';
    throw where.at('sweep').error(message, 'Give all groups the same resources, or submit one run for each point.');
  }
  return groups;
}

export const totalNodes = (groups: readonly GroupSpec[]): number => groups.reduce((sum, { nodes }) => sum + nodes, 0);

/** The variable that tells the job where a group's ranks are. */
export const groupVariable = (name: string): string => `SORTIE_GROUP_${name.toUpperCase().replace(/\W/g, '_')}`;

function checkVariablesDiffer(names: string[], where: SourceLocation): void {
  const groupByVariable = new Map<string, string>();
  for (const name of names) {
    const variable = groupVariable(name);
    const other = groupByVariable.get(variable);
    if (other)
      throw where.at(name).keyError(`The groups ${other} and ${name} would both set ${variable}.`, 'Rename one.');
    groupByVariable.set(variable, name);
  }
}

/** What a group asks of each of its nodes, as text that can be compared. */
function requestPerNode({
  ranks = 1,
  cpus,
  memoryMb,
  gpus,
  partition,
  features,
  exclusive = false,
}: GroupSpec): string {
  return JSON.stringify([ranks, cpus, memoryMb, gpus, partition, features, exclusive]);
}
