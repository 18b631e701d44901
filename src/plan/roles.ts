// A role is a command and the nodes that run it. The cluster side starts a role through srun if it has srun options.
// Otherwise the role runs in the batch shell, where the user's own srun works.

import { SortieError } from '../core/errors.js';
import type { RoleLine } from '../protocol/plan.js';
import type { CommandSpec } from '../spec/keys/command.js';
import { groupVariable } from '../spec/resolve/groups.js';
import type { GroupSpec, JobSpec, ResourceSpec } from '../spec/resolved.js';
import { avoidsGres, gpuCounts, stepGpuCounts } from './counts.js';
import { ranksPerNode } from './fit.js';
import { isHeterogeneous, option, options, slurmNameOf, timeLimit } from './options.js';
import type { RoleSummary } from './records.js';

export interface Role extends RoleSummary {
  srun: string[];
  command?: CommandSpec;
  /** More lines for the plan. */
  lines: RoleLine[];
}

/** `queue`: an ordinary Slurm job. `allocation`: a job that holds nodes. `inside`: a step in such a job. */
export type LaunchMode = 'queue' | 'allocation' | 'inside';

const MAIN = 'main';
const CONTROLLER = 'controller';
const LAST_PORT = 65_535;

export function rolesOf(job: JobSpec, mode: LaunchMode): Role[] {
  if (job.groups.length > 0) return groupRoles(job, mode);
  const nodes = job.nodes ?? 1;
  if (mode === 'allocation') return [holdingRole(nodes, job)];

  const command = job.script ? { words: job.script.args } : job.run;
  if (mode === 'inside') return [roleInsideAllocation(job, command)];
  const isOneProcess = job.script || job.once || (nodes * ranksPerNode(job) === 1 && !job.mpi);
  if (isOneProcess && job.sparesBatchStep && isSingleTask(job)) return [roleBesideBatchStep(job, command)];
  return [isOneProcess ? batchShellRole(MAIN, command) : srunRole(MAIN, job, stepOptions(job), command)];
}

/** Whether a step of one task sees the job as its batch script would. A script's own options may ask for more. */
function isSingleTask(job: JobSpec): boolean {
  const { sbatch, script, nodes = 1 } = job;
  const asksForMore = ([name, value]: [string, string | true]) =>
    /^(nodes|ntasks)/.test(name) && value !== '1' && value !== true;
  // Slurm sends a job's --signal to its steps.
  const differs = Object.entries(sbatch).some(asksForMore) || sbatch['ntasks-per-gpu'] || sbatch.signal;
  return nodes * ranksPerNode(job) === 1 && !differs && !script?.components?.length;
}

/** One process in a step of its own, which leaves the job's resources free for the user's own srun. */
function roleBesideBatchStep(job: JobSpec, command: CommandSpec | undefined): Role {
  const role = srunRole(MAIN, {}, ['--overlap', ...stepOptions({ cpus: job.cpus, mpi: 'none' })], command);
  const statesTasks = Object.keys(job.sbatch).some((name) => name.startsWith('ntasks'));
  // Without this variable, the user's srun may wait for a node that has no step.
  return { ...role, lines: [...role.lines, ['hides_task', !statesTasks], ['env', 'SLURM_OVERLAP=1']] };
}

function roleInsideAllocation(job: JobSpec, command: CommandSpec | undefined): Role {
  // A step holds only the nodes and CPUs that its processes are on.
  if ((job.script || job.once) && (job.nodes ?? 1) * ranksPerNode(job) > 1) {
    const what = job.script ? 'A batch script' : 'A command with once';
    throw new SortieError('invalid_job', `${what} runs as one process, so inside an allocation it gets one rank.`, {
      hint: 'To start its own steps on the held nodes, run it with `sortie exec`. Or submit it without --in.',
    });
  }
  const role = srunRole(MAIN, job, optionsInsideAllocation(job), command);
  // Slurm would give it the allocation's name.
  if (job.script) role.lines.push(['env', `SLURM_JOB_NAME=${slurmNameOf(job)}`]);
  return role;
}

function groupRoles(job: JobSpec, mode: LaunchMode): Role[] {
  const heterogeneous = isHeterogeneous(job);
  const roles: Role[] = [];
  let firstNode = 0;
  for (const [position, group] of job.groups.entries()) {
    checkGroup(group);
    // srun would otherwise ask for the whole job's total of GPUs on this group's nodes.
    const gpus = option('gpus', gpuCounts(group, job.sbatch).gpus);
    const srun = [...stepOptions(group), ...gpus, '--overlap', ...(heterogeneous ? [`--het-group=${position}`] : [])];
    const role = { ...srunRole(group.name, group, srun, group.run), log: `log.${group.name}` };
    role.lines.push(
      heterogeneous ? ['component', position] : ['first_node', firstNode],
      ['port', group.port],
      ['holds', !group.run && !group.image],
      ['variable', groupVariable(group.name)],
      ['env', assignments(groupEnvironment(group))],
    );
    roles.push(role);
    firstNode += group.nodes;
  }
  if (job.run && mode !== 'allocation') roles.push(batchShellRole(CONTROLLER, job.run, ['controller', true]));
  return roles;
}

function groupEnvironment({ name, env, gpus, port, bind = '0.0.0.0' }: GroupSpec): Record<string, string> {
  return {
    ...env,
    SORTIE_GROUP: name,
    SORTIE_GPUS_PER_NODE: String(gpus?.[0]?.count ?? 0),
    ...(port ? { SORTIE_BIND: bind } : {}),
  };
}

function checkGroup(group: GroupSpec): void {
  const { name, port } = group;
  const invalid = (why: string, hint: string) => new SortieError('invalid_job', `The group ${name} ${why}.`, { hint });
  if (name === CONTROLLER) throw invalid('has the name that stands for the top-level run', 'Rename it.');
  if (port && !group.run && !group.image) {
    throw invalid('has a port, but nothing runs that could open it', 'Give it a run, or take its port away.');
  }
  const lastPort = Number(port) + ranksPerNode(group) - 1;
  if (lastPort > LAST_PORT) {
    throw invalid(`needs the ports ${port} to ${lastPort}, one for each rank on a node`, `Ports end at ${LAST_PORT}.`);
  }
}

/** One process, on the first node. */
function batchShellRole(name: string, command: CommandSpec | undefined, ...lines: RoleLine[]): Role {
  return { name, nodes: 1, count: 1, log: 'log', srun: [], command, lines: [['per_node', 1], ...lines] };
}

/** One process for each rank, on every node. */
function srunRole(name: string, resources: ResourceSpec, more: string[], command?: CommandSpec): Role {
  const nodes = resources.nodes ?? 1;
  const ranks = ranksPerNode(resources);
  const count = nodes * ranks;
  const srun = [...layoutOptions(nodes, ranks), ...more];
  return { name, nodes, count, log: count > 1 ? 'log.rank' : 'log', srun, command, lines: [['per_node', ranks]] };
}

/** Runs nothing, and leaves the nodes' resources to the steps that come later. */
function holdingRole(nodes: number, job: JobSpec): Role {
  // Slurm refuses it next to the --gpus-per-node that srun takes from the job.
  const noGpus = avoidsGres(job.sbatch) ? [] : ['--gres=none'];
  // Before Slurm 22.05, a step with --overlap still keeps its CPUs and memory from steps without it. So it takes none.
  const takesNothing = ['--overlap', '--exact', '--overcommit', ...noGpus];
  const srun = nodes > 1 ? [...layoutOptions(nodes, 1), ...takesNothing, '--mpi=none'] : [];
  return { ...batchShellRole(MAIN, undefined, ['holds', true]), nodes, count: nodes, srun };
}

function layoutOptions(nodes: number, ranks: number): string[] {
  return [`--nodes=${nodes}`, `--ntasks=${nodes * ranks}`, `--ntasks-per-node=${ranks}`, '--distribution=block'];
}

// srun does not inherit --cpus-per-task in Slurm 22.05 and 23.02.
function stepOptions({ cpus, mpi }: ResourceSpec): string[] {
  return [...option('cpus-per-task', cpus), ...option('mpi', mpi)];
}

function optionsInsideAllocation(job: JobSpec): string[] {
  const time = Number.isFinite(job.timeSeconds) ? timeLimit(job.timeSeconds) : undefined;
  return [
    '--exact',
    ...options(stepGpuCounts(job)),
    `--job-name=${slurmNameOf(job)}`,
    ...option('time', time),
    ...option('mpi', job.mpi),
  ];
}

/** Variables as `NAME=VALUE`. */
export const assignments = (variables: Record<string, string>): string[] =>
  Object.entries(variables).map(([name, value]) => `${name}=${value}`);
