// Whether a run fits inside an allocation, and in what form.
import { SortieError } from '../../core/errors.js';
import { ranksPerNode, withSiteNames } from '../../plan/fit.js';
import { operations } from '../../protocol/operations.js';
import { parseGres } from '../../slurm/gres.js';
import { keysFromColumns } from '../../spec/resolve/task-resources.js';
import type { GpuRequest, JobSpec } from '../../spec/resolved.js';
import { formatBytes } from '../../spec/units.js';
import type { RunView } from '../../state/view.js';
import type { Agent } from '../../transport/agent.js';
import { endedError } from '../ended.js';
import type { RunReader } from '../reader.js';
import { findRun, preferAllocation } from '../refs.js';
import type { SubmitServices } from './services.js';

/** The live allocation that `ref` names, and the job as it can run inside it. Refuses a job that never can. */
export async function fitInAllocation(
  { agent, reader, cluster }: Pick<SubmitServices, 'agent' | 'reader' | 'cluster'>,
  ref: string,
  job: JobSpec,
): Promise<{ allocation: string; job: JobSpec }> {
  const id = await preferAllocation(reader, ref, (await findRun(reader, ref)).id);
  const allocation = requireLiveAllocation(reader, id);
  refuseUnsupportedKeys(job);

  const alternatives = withSiteNames(job, cluster).gpus ?? [];
  const statedType = allocation.submission.request.gpus?.[0]?.type;
  let heldTypes = statedType ? [statedType] : [];
  if (!statedType && alternatives.some(({ type }) => type)) heldTypes = await grantedGpuTypes(agent, allocation);

  const candidates = alternatives.length > 0 ? alternatives : [undefined];
  const problems = candidates.map((gpus) => whyNoRoom(allocation, heldTypes, job, gpus));
  if (!problems.includes(undefined)) {
    throw new SortieError('refused', `The run can never fit in ${id}: ${problems[0]}.`, {
      hint: 'Ask for less, or for GPUs by number alone, or hold more with `sortie up`.',
    });
  }
  const gpus = candidates[problems.indexOf(undefined)];
  if (!gpus) return { allocation: id, job };
  // Slurm refuses a step that names a type which its job did not name.
  return { allocation: id, job: { ...job, gpus: [statedType ? gpus : { count: gpus.count }] } };
}

function refuseUnsupportedKeys(job: JobSpec): void {
  const values = {
    jobs: job.jobs[0],
    groups: job.groups[0],
    after: job.after[0],
    'resources from a column': keysFromColumns(job.source)[0],
    'retry.grow': job.retry?.grow,
  };
  const [key] = Object.entries(values).find(([, value]) => value) ?? [];
  if (!key) return;
  throw new SortieError('invalid_job', `A run inside an allocation cannot have ${key}.`, {
    hint: 'Submit it without --in, or as one run for each part.',
  });
}

/** The types of GPU that Slurm gave a job which named none. A queued job has none yet. */
async function grantedGpuTypes(agent: Agent, { units }: RunView): Promise<string[]> {
  const slurmId = units[0]?.record?.start?.slurmId;
  if (!slurmId) return [];
  const [answer] = await agent.call(operations.facts, { commands: [['scontrol', '-d', '-o', 'show', 'job', slurmId]] });
  const granted = parseGres(/\bJOB_GRES=(\S*)/.exec(answer?.text ?? '')?.[1] ?? '');
  return [...new Set(granted.flatMap(({ name, type }) => (name === 'gpu' && type ? [type] : [])))];
}

function requireLiveAllocation(reader: RunReader, id: string): RunView {
  const view = reader.view(id);
  if (view.evidence.header?.kind !== 'allocation') {
    throw new SortieError('usage', `${id} is not an allocation.`, { hint: 'Hold nodes with `sortie up NAME`.' });
  }
  if (view.done || view.cancelled) throw endedError(reader.status(id));
  return view;
}

function whyNoRoom(allocation: RunView, heldTypes: string[], job: JobSpec, gpus?: GpuRequest): string | undefined {
  const held = heldResources(allocation);
  if ((job.nodes ?? 1) > held.nodes) {
    return `it asks for ${job.nodes} nodes, and there ${held.nodes === 1 ? 'is 1' : `are ${held.nodes}`}`;
  }
  if (gpus && gpus.count > held.gpus) return `it asks for ${gpus.count} GPUs a node, and a node holds ${held.gpus}`;
  if (gpus?.type && gpus.type.toLowerCase() !== heldTypes.join().toLowerCase()) {
    const types = heldTypes.length > 0 ? `are ${heldTypes.join(' and ')}` : 'may be of any type';
    return `it asks for ${gpus.type}, and the GPUs ${types}`;
  }
  const cpus = (typeof job.cpus === 'number' ? job.cpus : 1) * ranksPerNode(job);
  if (cpus > held.cpus) return `it asks for ${cpus} CPUs a node, and a node holds ${held.cpus}`;
  if (Number(job.memoryMb) > held.memoryMb) {
    const size = (megabytes: number) => formatBytes(megabytes * 1024 ** 2);
    return `it asks for ${size(Number(job.memoryMb))} a node, and a node holds ${size(held.memoryMb)}`;
  }
  return undefined;
}

/** The number of nodes, and what each holds: as Slurm granted it, or before the start as it was asked for. */
function heldResources({ submission: { request, heterogeneous }, units }: RunView) {
  const start = units[0]?.record?.start;
  // Steps go to the first part of a heterogeneous job.
  const nodes = (heterogeneous ? undefined : start?.nodes.length) ?? request.nodes ?? 1;
  return {
    nodes,
    cpus: start ? start.cpus / nodes : Number(request.cpus ?? Infinity) * ranksPerNode(request),
    memoryMb: start?.memoryMb || Number(request.memoryMb ?? Infinity),
    gpus: request.gpus?.[0]?.count ?? 0,
  };
}
