// The sentence that says why a job or a task is in its state.
import { runFileNames } from '../protocol/store.js';
import type { Facts } from '../slurm/facts.js';
import { explainPending } from '../slurm/pending.js';
import { formatDuration } from '../spec/units.js';
import { describeGrowth } from './growth.js';
import { chunkOf, requestOfUnit } from './requests.js';
import { type RunView, slurmUnitsOf, type Unit } from './view.js';

export function reasonOf(view: RunView, unit: Unit, facts: Facts | undefined): string | null {
  const reason = reasonOfState(view, unit, facts);
  const growth = describeGrowth(view, unit);
  return growth ? [reason, growth].filter(Boolean).join(' ') : reason;
}

function reasonOfState(view: RunView, unit: Unit, facts: Facts | undefined): string | null {
  const { kind, idleSeconds } = view.evidence.header ?? {};
  if (kind === 'allocation' && view.cancelled) {
    return unit.done ? 'You released it.' : 'You released it, and it is stopping.';
  }
  if (unit.record?.exit?.cause === 'idle') {
    return `It released its nodes after ${formatDuration(idleSeconds ?? 0)} idle.`;
  }
  if (unit.state === 'pending') return [unit.reason, whyPending(view, unit, facts)].filter(Boolean).join(' ');
  if (unit.state === 'running' && !unit.reason) return whyNotReady(unit);
  if (unit.done && unit.record?.memoryKill === 'survived' && unit.state !== 'out_of_memory') {
    return [unit.reason, 'One of its processes had been killed for using too much memory.'].filter(Boolean).join(' ');
  }
  const damage = unit.state === 'failed' ? unit.record?.damage : undefined;
  return damage ? `${unit.reason} ${damage}` : unit.reason;
}

function whyNotReady({ record }: Unit): string | null {
  const rolesWithPorts = new Set(record?.peers.filter(({ port }) => port).map(({ role }) => role));
  if (record?.readyAt !== undefined || rolesWithPorts.size === 0) return null;
  return `Not every worker of ${[...rolesWithPorts].join(', ')} listens on its port yet.`;
}

function whyPending(view: RunView, unit: Unit, facts: Facts | undefined): string {
  if (unit.isPacked) return whyNoSlot(view, unit.submissionNumber, facts);
  const { evidence, submission, waitsFor = [] } = view;
  const { allocation, pipeline } = evidence.header ?? {};
  if (allocation) return `Waiting for room in ${allocation}.`;
  const code = pendingCode(unit, pipeline !== undefined || chunkOf(view, unit)?.request !== undefined);
  if (waitsFor.length > 0 && (!unit.slurmId || code === 'Dependency')) {
    return `Waiting for ${waitsFor.map((id) => id.replace('#', 'job ')).join(', ')}.`;
  }
  if (code === 'Dependency' && submission.needs.length > 0) return 'The runs that it waited for have ended.';
  if (!unit.slurmId) return whyNotQueued(view);
  if (code === 'Dependency' && chunkOf(view, unit)?.parallel)
    return 'Waiting for earlier tasks to end, to stay within parallel.';
  if (isGateStuck(view))
    return 'Held: Slurm did not release it when it was submitted. Each sortie command tries again.';
  const isRequeued = unit.reason !== null && (code === 'BeginTime' || code === 'None');
  if (isRequeued) return 'Slurm starts the next one after a short pause.';
  const partition = unit.slurm.row?.partition ?? submission.request.partition;
  return explainPending(code, facts, { ...requestOfUnit(view, unit), partition });
}

/** By view, and then by submission: all waiting tasks of a large sweep have the same reason. */
const slotReasons = new WeakMap<RunView, string[]>();

function whyNoSlot(view: RunView, submissionNumber: number, facts: Facts | undefined): string {
  const reasons = slotReasons.get(view) ?? [];
  slotReasons.set(view, reasons);
  if (reasons[submissionNumber] === undefined) {
    const workers = view.workers.filter((worker) => worker.submissionNumber === submissionNumber && !worker.done);
    const [first] = workers;
    const areAllQueued = first && workers.every(({ state }) => state === 'pending');
    const hasRunTasks = [...view.evidence.ledgers.values()].some(({ submission }) => submission === submissionNumber);
    const whyNoRoom = hasRunTasks ? 'Waiting for a free slot.' : 'Its first worker is being set up.';
    reasons[submissionNumber] = areAllQueued ? whyPending(view, first, facts) : whyNoRoom;
  }
  return reasons[submissionNumber];
}

function whyNotQueued(view: RunView): string {
  const { submission } = view;
  const units = slurmUnitsOf(view);
  if (units.some(({ slurmId, done }) => slurmId && !done)) return 'It is queued when earlier tasks have made room.';
  if (submission.needs.length === 0 && units.every(({ slurmId }) => !slurmId)) return 'It is being submitted.';
  return 'Waiting for room in the queue: Slurm takes no more of your jobs for now. Each sortie command tries again.';
}

/** The submitter has held the job, and has given up releasing it. */
export const isGateStuck = ({ evidence, submissionNumber }: RunView): boolean =>
  evidence.files.get(runFileNames.held(submissionNumber))?.at(-1) === 'stuck ;';

/**
 * Slurm's pending reason, from its listing or else from the moment of submission.
 * At that moment sortie may itself have held the job, as it does a pipeline's, which is no reason to show.
 */
export function pendingCode({ slurm: { row }, queued, reason }: Unit, isGated = false): string {
  if (row?.state === 'PENDING') return row.reason;
  if (reason || !queued) return 'None';
  return isGated && queued.reason === 'JobHeldUser' ? 'None' : queued.reason;
}
