import { SortieError } from '../../errors.js';
import { ranksPerNode, withSiteNames } from '../../plan/fit.js';
import { parseGres } from '../../slurm/gres.js';
import type { GpuRequest, JobSpec } from '../../spec/resolved.js';
import { formatBytes } from '../../spec/units.js';
import { askSlurm } from '../facts.js';
import { allocationNamed, endedError } from '../inside/venue.js';
import { knownStatus, knownView } from '../observe.js';
import { findRun } from '../refs.js';
import type { Site } from '../site.js';
import type { RunView } from '../state/run-state.js';

/** The live allocation that `ref` names, and the job as it can run inside it. Refuses one that never can. */
export async function fitInside(site: Site, ref: string, job: JobSpec): Promise<{ allocation: string; job: JobSpec }> {
  const id = await allocationNamed(site, ref, (await findRun(site, ref)).id);
  const view = liveAllocation(site, id);
  const tooMuch = {
    sweep: job.sweep ?? job.script?.array,
    jobs: job.jobs[0],
    groups: job.groups[0],
    after: job.after[0],
  };
  const key = Object.entries(tooMuch).find(([, value]) => value)?.[0];
  if (key) {
    throw new SortieError('invalid_job', `A run inside an allocation cannot have ${key}.`, {
      hint: 'Submit it without --in, or as one run for each part.',
    });
  }
  const asked = withSiteNames(job, site.spec).gpus ?? [];
  const stated = view.round.request.gpus?.[0]?.type;
  const types = stated ? [stated] : asked.some(({ type }) => type) ? await grantedTypes(site, view) : [];
  const problems = (asked.length > 0 ? asked : [undefined]).map((gpus) => whyNoRoom(view, types, job, gpus));
  if (!problems.includes(undefined))
    throw new SortieError('refused', `The run can never fit in ${id}: ${problems[0]}.`, {
      hint: 'Ask for less, or for GPUs by number alone, or hold more with `sortie up`.',
    });
  const gpus = asked[problems.indexOf(undefined)];
  // Slurm refuses a step that names a type which its job did not name.
  return { allocation: id, job: gpus ? { ...job, gpus: [stated ? gpus : { count: gpus.count }] } : job };
}

/** The types of GPU that Slurm gave a job which named none. A queued job has none yet. */
async function grantedTypes(site: Site, { units }: RunView): Promise<string[]> {
  const job = units[0]?.record?.start?.slurmId;
  const [answer] = job ? await askSlurm(site, [['scontrol', '-d', '-o', 'show', 'job', job]]) : [];
  const granted = parseGres(/\bJOB_GRES=(\S*)/.exec(answer?.text ?? '')?.[1] ?? '');
  return [...new Set(granted.flatMap(({ name, type }) => (name === 'gpu' && type ? [type] : [])))];
}

/** For a run whose evidence has been read. An allocation that has ended says why. */
function liveAllocation(site: Site, id: string): RunView {
  const view = knownView(site, id);
  if (view.evidence.header?.kind !== 'allocation')
    throw new SortieError('usage', `${id} is not an allocation.`, { hint: 'Hold nodes with `sortie up NAME`.' });
  if (!view.done && !view.cancelled) return view;
  throw endedError(knownStatus(site, id));
}

function whyNoRoom({ round, units }: RunView, types: string[], job: JobSpec, gpus?: GpuRequest): string | undefined {
  const held = round.request;
  const { start } = units[0]?.record ?? {};
  // Steps go to the first part of a heterogeneous job.
  const heldNodes = (round.heterogeneous ? undefined : start?.nodes.length) ?? held.nodes ?? 1;
  const heldCpus = start ? start.cpus / heldNodes : Number(held.cpus ?? Infinity) * ranksPerNode(held);
  const heldMemory = start?.memoryMb || Number(held.memoryMb ?? Infinity);
  const [heldGpus] = held.gpus ?? [];
  const cpus = (typeof job.cpus === 'number' ? job.cpus : 1) * ranksPerNode(job);
  const megabytes = (count: number) => formatBytes(count * 1024 ** 2);
  if ((job.nodes ?? 1) > heldNodes)
    return `it asks for ${job.nodes} nodes, and there ${heldNodes === 1 ? 'is 1' : `are ${heldNodes}`}`;
  if (gpus && gpus.count > (heldGpus?.count ?? 0))
    return `it asks for ${gpus.count} GPUs a node, and a node holds ${heldGpus?.count ?? 0}`;
  if (gpus?.type && gpus.type.toLowerCase() !== types.join().toLowerCase())
    return `it asks for ${gpus.type}, and the GPUs ${types.length > 0 ? `are ${types.join(' and ')}` : 'may be of any type'}`;
  if (cpus > heldCpus) return `it asks for ${cpus} CPUs a node, and a node holds ${heldCpus}`;
  if (Number(job.memoryMb) > heldMemory)
    return `it asks for ${megabytes(Number(job.memoryMb))} a node, and a node holds ${megabytes(heldMemory)}`;
  return undefined;
}
