// Where a running job can be entered: its Slurm id, its nodes, and the project that it holds.
import { throwIfAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import { slugOf } from '../../plan/ids.js';
import type { Frozen } from '../../plan/records.js';
import { baseId, nodesOf } from '../../slurm/job-rows.js';
import { lookUp } from '../lookup.js';
import { inspect, isSlurmId, knownStatus, knownView, observe } from '../observe.js';
import { findRun } from '../refs.js';
import type { Site } from '../site.js';
import { parseJson, WHOLE_RUN } from '../state/evidence.js';
import type { RunView, Unit } from '../state/run-state.js';
import type { RunStatus } from '../types.js';
import { watchStatus } from '../watcher.js';
import { type HeldProject, heldProject } from './project.js';
import { rememberVenue } from './remembered.js';

/** A job that was queued a moment ago on an idle cluster is worth waiting for. */
const ABOUT_TO_START_MS = 8000;

export interface VenueNode {
  host: string;
  /** The number of the role whose image and variables apply there. */
  role: number;
  group?: string;
  hetGroup?: number;
}

export interface Venue {
  id: string;
  job: string;
  nodes: VenueNode[];
  /** Absent for a job from elsewhere. */
  unit?: { round: number; attempt: number; task?: number };
  project?: HeldProject;
}

export interface Entry {
  /** Of a sweep. */
  task?: number;
  signal?: AbortSignal;
}

export async function findVenue(site: Site, id: string, { task, signal }: Entry): Promise<Venue> {
  await (isSlurmId(id) ? findRun(site, id) : inspect(site, [id], 'detail', signal));
  await untilEnterable(site, id, signal);
  return knownVenue(site, id, task);
}

/** For a running job whose evidence has been read. */
export function knownVenue(site: Site, id: string, task?: number, submitted?: Frozen): Venue {
  if (isSlurmId(id)) return foreignVenue(site, id);
  const view = knownView(site, id);
  const unit = runningUnit(view, task);
  const { groups = {}, kind } = knownStatus(site, id);
  const nodes = unit.nodes.map((host): VenueNode => {
    const role = view.round.roles.findIndex(({ name }) => groups[name]?.some((worker) => worker.host === host));
    if (role < 0) return { host, role: 0 };
    return { host, role, group: view.round.roles[role]?.name, hetGroup: view.round.heterogeneous ? role : undefined };
  });
  const job = (unit.slurmId ?? unit.record?.start?.slurmId ?? '').replace(/[.+].*/, '');
  const where = { round: unit.round, attempt: unit.attempt, task: unit.task === WHOLE_RUN ? undefined : unit.task };
  if (kind !== 'allocation') return { id, job, nodes, unit: where };
  const frozen = submitted ?? parseJson<Frozen>(view.evidence.files.get(`job.${unit.round}.json`)?.join('\n') ?? '');
  const venue = { id, job, nodes, unit: where, project: frozen && heldProject(view.evidence.header?.project, frozen) };
  if (frozen) rememberVenue(site, venue);
  return venue;
}

async function untilEnterable(site: Site, id: string, signal: AbortSignal | undefined): Promise<void> {
  const isWaiting = ({ state, ready }: RunStatus) => state === 'pending' || (state === 'running' && ready === false);
  // A job from elsewhere keeps no record of its start, and the shared listing may be older than that.
  const askController = async () => {
    if (isSlurmId(id) && isWaiting(knownStatus(site, id))) await lookUp(site, [id]);
  };
  await askController();
  if (isWaiting(knownStatus(site, id))) {
    const patience = new AbortController();
    const timer = setTimeout(() => {
      if (knownStatus(site, id).state === 'pending') patience.abort();
      else site.note(`Waiting for ${id} to be ready.`);
    }, ABOUT_TO_START_MS);
    try {
      for await (const status of watchStatus(site, id, AbortSignal.any([patience.signal, ...(signal ? [signal] : [])])))
        if (!isWaiting(status)) break;
    } catch (error) {
      throwIfAborted(signal);
      if (!patience.signal.aborted) throw error;
    } finally {
      clearTimeout(timer);
    }
    await (isSlurmId(id) ? askController() : inspect(site, [id], 'detail', signal));
  }
  const status = knownStatus(site, id);
  if (isOver(status)) throw endedError(status);
  if (status.state === 'running') return;
  throw new SortieError('conflict', `${id} is ${status.state}. ${status.reason ?? ''}`.trim(), {
    hint: `Try again when \`sortie status ${id}\` shows it running.`,
  });
}

export const isOver = ({ done, state }: RunStatus): boolean => done || state === 'cancelled';

export function endedError({ id, name, kind, state, reason }: RunStatus): SortieError {
  const isHeld = kind === 'allocation';
  return new SortieError('ended', `${isHeld ? 'The allocation ' : ''}${id} has ended. ${reason ?? `It is ${state}.`}`, {
    hint: isHeld ? `Hold nodes again: sortie up ${name}` : `Its output: sortie logs ${id}`,
  });
}

function runningUnit({ units, evidence, parts }: RunView, task: number | undefined): Unit {
  const running = units.filter((unit) => unit.state === 'running' && (task === undefined || unit.task === task));
  if (running.length === 1) return running[0] as Unit;
  const choices = [
    ...units.flatMap(({ state, slurmId }) => (state === 'running' && slurmId) || []),
    ...parts.flatMap(([, part]) => (part.state === 'running' ? part.evidence.id : [])),
  ];
  throw severalJobs(evidence.id, choices);
}

function foreignVenue(site: Site, id: string): Venue {
  const rows = site.knowledge.foreignRows(id).rows.filter(({ state }) => state === 'RUNNING');
  const [first] = rows;
  const ids = rows.map((row) => row.id);
  if (!first || (rows.length > 1 && first.id.includes('_'))) throw severalJobs(id, ids);
  const nodes = rows.flatMap((row) => {
    const part = row.id.split('+')[1];
    return nodesOf(row).map((host) => ({ host, role: 0, hetGroup: part === undefined ? undefined : Number(part) }));
  });
  return { id, job: first.id.includes('+') ? baseId(first.id) : first.id, nodes };
}

const severalJobs = (id: string, running: string[]) =>
  new SortieError('usage', `${id} does not name one running job.`, {
    hint: running.length ? `Name one of those that run: ${running.slice(0, 5).join(', ')}.` : 'None of its parts runs.',
  });

/** The chosen nodes, each with its position among the run's nodes or in the chosen group. */
export function chooseNodes(
  { id, nodes }: Venue,
  { all, group, node }: { all?: boolean; group?: string; node?: number },
): (VenueNode & { rank: number })[] {
  const among = nodes
    .filter((each) => group === undefined || each.group === group)
    .map((each, rank) => ({ ...each, rank }));
  if (among.length === 0) {
    const names = [...new Set(nodes.flatMap((each) => each.group ?? []))];
    throw new SortieError('usage', `${id} has no group ${group}.`, {
      hint: names.length ? `Its groups are ${names.join(', ')}.` : 'It has no groups.',
    });
  }
  if (node === undefined && (all || group !== undefined)) return among;
  const one = among[node ?? 0];
  if (one) return [one];
  throw new SortieError('usage', `${id} has no node ${node}.`, {
    hint: `Its nodes count from 0: ${among.map(({ host }) => host).join(', ')}.`,
  });
}

/** A run may share an allocation's name, and be newer. Given that run, this finds the allocation. */
export async function allocationNamed(site: Site, ref: string, found: string): Promise<string> {
  const { kind, name } = knownStatus(site, found);
  if (kind === 'allocation' || name !== ref) return found;
  const { runs } = await observe(site, 'op_list', ['live', slugOf(ref)]);
  return [...runs.values()].find(({ header }) => header?.kind === 'allocation' && header.name === ref)?.id ?? found;
}

/** Why a step failed or was refused. A job that is stopping gets a moment to put its end on record. */
export async function justEnded(site: Site, id: string, otherwise = `${id} is stopping.`, patienceMs = 3000) {
  await findRun(site, id);
  if (patienceMs > 0 && !isOver(knownStatus(site, id))) {
    await (await import('../cancel.js')).untilDone(site, id, AbortSignal.timeout(patienceMs));
  }
  const status = knownStatus(site, id);
  if (isOver(status)) return endedError(status);
  return new SortieError('cluster_error', otherwise, { hint: `\`sortie status ${id}\` shows how the job is.` });
}
