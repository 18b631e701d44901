import { SortieError } from '../../errors.js';
import { ranksPerNode, withSiteNames } from '../../plan/fit.js';
import type { JobSpec } from '../../spec/resolved.js';
import { formatBytes } from '../../spec/units.js';
import { allocationNamed, endedError } from '../inside/venue.js';
import { knownStatus, knownView } from '../observe.js';
import { findRun } from '../refs.js';
import type { Site } from '../site.js';
import type { RunView } from '../state/run-state.js';

/** The id of the live allocation that `ref` names, if the job can ever run inside it. */
export async function allocationFor(site: Site, ref: string, job: JobSpec): Promise<string> {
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
  const problem = whyNoRoom(site, view, job);
  if (problem)
    throw new SortieError('refused', `The run can never fit in ${id}: ${problem}.`, {
      hint: 'Ask for less, or hold more with `sortie up`.',
    });
  return id;
}

/** For a run whose evidence has been read. An allocation that has ended says why. */
function liveAllocation(site: Site, id: string): RunView {
  const view = knownView(site, id);
  if (view.evidence.header?.kind !== 'allocation')
    throw new SortieError('usage', `${id} is not an allocation.`, { hint: 'Hold nodes with `sortie up NAME`.' });
  if (!view.done && !view.cancelled) return view;
  throw endedError(knownStatus(site, id));
}

function whyNoRoom(site: Site, { round, units }: RunView, job: JobSpec): string | undefined {
  const held = round.request;
  const { start } = units[0]?.record ?? {};
  // Steps go to the first part of a heterogeneous job.
  const heldNodes = (round.heterogeneous ? undefined : start?.nodes.length) ?? held.nodes ?? 1;
  const heldCpus = start ? start.cpus / heldNodes : Number(held.cpus ?? Infinity) * ranksPerNode(held);
  const heldMemory = start?.memoryMb || Number(held.memoryMb ?? Infinity);
  const [[heldGpus], [gpus]] = [held.gpus ?? [], withSiteNames(job, site.spec).gpus ?? []];
  const cpus = (typeof job.cpus === 'number' ? job.cpus : 1) * ranksPerNode(job);
  const megabytes = (count: number) => formatBytes(count * 1024 ** 2);
  if ((job.nodes ?? 1) > heldNodes)
    return `it asks for ${job.nodes} nodes, and there ${heldNodes === 1 ? 'is 1' : `are ${heldNodes}`}`;
  if (gpus && gpus.count > (heldGpus?.count ?? 0))
    return `it asks for ${gpus.count} GPUs a node, and a node holds ${heldGpus?.count ?? 0}`;
  if (gpus?.type && heldGpus?.type && gpus.type.toLowerCase() !== heldGpus.type.toLowerCase())
    return `it asks for ${gpus.type}, and the GPUs are ${heldGpus.type}`;
  if (cpus > heldCpus) return `it asks for ${cpus} CPUs a node, and a node holds ${heldCpus}`;
  if (Number(job.memoryMb) > heldMemory)
    return `it asks for ${megabytes(Number(job.memoryMb))} a node, and a node holds ${megabytes(heldMemory)}`;
  return undefined;
}
