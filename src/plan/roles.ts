// Who runs what, where. remote/job/roles.sh starts each role: through srun if it has options for it, else in the
// batch shell, where the user's own srun works.
import { SortieError } from '../errors.js';
import type { CommandSpec, GroupSpec, JobSpec, ResourceSpec } from '../spec/resolved.js';
import { ranksPerNode } from './fit.js';
import { gresOf, isHeterogeneous, option, timeLimit } from './options.js';
import type { PlanLines } from './plan-text.js';
import type { RoleSummary } from './records.js';

export interface Role extends RoleSummary {
  srun: string[];
  command?: CommandSpec;
  /** More plan lines, under the role's number. */
  lines: PlanLines;
}

export type Place = 'queue' | 'allocation' | 'inside';

const CONTROLLER = 'controller';
const LAST_PORT = 65_535;

export function rolesOf(job: JobSpec, place: Place): Role[] {
  if (job.groups.length > 0) return groupRoles(job, place);
  const nodes = job.nodes ?? 1;
  if (place === 'allocation') {
    const srun = nodes > 1 ? [...spread(nodes, 1), '--overlap', '--gres=none', '--mpi=none'] : [];
    return [role('main', nodes, 1, 'log', srun, undefined, [['holds', true]])];
  }
  const command = job.script ? { words: job.script.args } : job.run;
  if (place === 'inside') {
    const time = Number.isFinite(job.timeSeconds) ? timeLimit(job.timeSeconds) : undefined;
    const own = ['--exact', `--gres=${gresOf(job) ?? 'none'}`, `--job-name=${job.name}`, ...option('time', time)];
    return [spreadRole('main', job, 'log', [...own, ...option('mpi', job.mpi)], command)];
  }
  const isOne = job.script || job.once || (nodes * ranksPerNode(job) === 1 && !job.mpi);
  return [isOne ? role('main', 1, 1, 'log', [], command) : spreadRole('main', job, 'log', stepOptions(job), command)];
}

function groupRoles(job: JobSpec, place: Place): Role[] {
  const heterogeneous = isHeterogeneous(job);
  let firstNode = 0;
  const roles = job.groups.map((group, at) => {
    checkGroup(group);
    const where = heterogeneous ? [`--het-group=${at}`] : [];
    const env = { ...group.env, SORTIE_GROUP: group.name, SORTIE_GPUS_PER_NODE: String(group.gpus?.[0]?.count ?? 0) };
    const made = spreadRole(
      group.name,
      group,
      `log.${group.name}`,
      [...stepOptions(group), '--overlap', ...where],
      group.run,
    );
    made.lines.push(
      ['first_node', heterogeneous ? undefined : firstNode],
      ['component', heterogeneous ? at : undefined],
      ['port', group.port],
      ['holds', !group.run && !group.image],
      ['variable', `SORTIE_GROUP_${group.name.toUpperCase().replace(/\W/g, '_')}`],
      ['env', assignments({ ...env, ...(group.port ? { SORTIE_BIND: group.bind ?? '0.0.0.0' } : {}) })],
    );
    firstNode += group.nodes;
    return made;
  });
  if (!job.run || place === 'allocation') return roles;
  return [...roles, role(CONTROLLER, 1, 1, 'log', [], job.run, [['controller', true]])];
}

function checkGroup(group: GroupSpec): void {
  const { name, port } = group;
  const refuse = (why: string, hint: string) => new SortieError('invalid_job', `The group ${name} ${why}.`, { hint });
  if (name === CONTROLLER) throw refuse('has the name that stands for the top-level run', 'Rename it.');
  if (port && !group.run && !group.image) {
    throw refuse('has a port, but nothing runs that could open it', 'Give it a run, or take its port away.');
  }
  const last = Number(port) + ranksPerNode(group) - 1;
  if (last > LAST_PORT) {
    throw refuse(`needs the ports ${port} to ${last}, one for each rank on a node`, `Ports end at ${LAST_PORT}.`);
  }
}

function spreadRole(name: string, resources: ResourceSpec, log: string, srun: string[], command?: CommandSpec): Role {
  const [nodes, ranks] = [resources.nodes ?? 1, ranksPerNode(resources)];
  const numbered = log === 'log' && nodes * ranks > 1 ? 'log.rank' : log;
  return role(name, nodes, ranks, numbered, [...spread(nodes, ranks), ...srun], command);
}

function role(
  name: string,
  nodes: number,
  perNode: number,
  log: string,
  srun: string[],
  command?: CommandSpec,
  lines: PlanLines = [],
): Role {
  return { name, nodes, count: nodes * perNode, log, srun, command, lines: [['per_node', perNode], ...lines] };
}

const spread = (nodes: number, ranks: number) => [
  `--nodes=${nodes}`,
  `--ntasks=${nodes * ranks}`,
  `--ntasks-per-node=${ranks}`,
  '--distribution=block',
];

// srun does not inherit --cpus-per-task in Slurm 22.05 and 23.02.
const stepOptions = ({ cpus, mpi }: ResourceSpec) => [...option('cpus-per-task', cpus), ...option('mpi', mpi)];

export function roleLines(roles: readonly Role[]): PlanLines {
  return roles.flatMap(({ name, nodes, count, log, srun, command, lines }, at): PlanLines => {
    const own: PlanLines = [
      ...(Object.entries({ nodes, count, log, srun }) as PlanLines),
      ['text', command && 'text' in command ? command.text : undefined],
      ['word', command && 'words' in command ? command.words : undefined],
      ...lines,
    ];
    return [['role', name], ...own.map(([key, value]): PlanLines[number] => [`${at}.${key}`, value])];
  });
}

export const assignments = (variables: Record<string, string>): string[] =>
  Object.entries(variables).map(([name, value]) => `${name}=${value}`);
