import { SortieError } from '../errors.js';
import { parseSignal } from '../spec/units.js';
import { attempt, batched } from './batch.js';
import { unitFolder } from './details.js';
import { inspect, isSlurmId, knownStatus, knownView } from './observe.js';
import { findRun, findRuns } from './refs.js';
import type { Site } from './site.js';
import { WHOLE_RUN } from './state/evidence.js';
import type { RunView, Unit } from './state/run-state.js';
import type { RunStatus } from './types.js';
import { watchStatus } from './watcher.js';

/** Most jobs stop at once, and then the answer can say so. One that cleans up is not waited for. */
const STOPPING_MS = 3000;

export const makeCanceller = (site: Site) =>
  batched((targets: { id: string; task?: number }[]) => cancelAll(site, targets));

async function cancelAll(
  site: Site,
  targets: readonly { id: string; task?: number }[],
): Promise<(RunStatus | Error)[]> {
  const ids = targets.map(({ id }) => id);
  await findRuns(site, ids, 'full');
  const orders = targets.map(({ id, task }) => attempt(() => ordersFor(site, id, task)));
  const valid = orders.flatMap((each) => (each instanceof Error ? [] : each));
  if (valid.length > 0) {
    await site.link.request('commit_cancel', valid);
    await findRuns(site, ids, 'full');
  }
  const patience = AbortSignal.timeout(STOPPING_MS);
  return Promise.all(
    targets.map(async ({ id, task }, at) => {
      if (orders[at] instanceof Error) return orders[at];
      const status = knownStatus(site, id);
      return status.done || task !== undefined ? status : untilDone(site, id, patience);
    }),
  );
}

export async function untilDone(site: Site, id: string, patience: AbortSignal): Promise<RunStatus> {
  try {
    for await (const _ of watchStatus(site, id, patience));
  } catch (error) {
    if (!patience.aborted) throw error;
  }
  return knownStatus(site, id);
}

/** The arguments of `commit_cancel`. */
function ordersFor(site: Site, id: string, task: number | undefined): string[] {
  if (isSlurmId(id))
    return knownStatus(site, id).done ? [] : ['', '0', 'all', task === undefined ? id : `${id}_${task}`];
  const view = knownView(site, id);
  if (task !== undefined) {
    const unit = taskOf(view, task);
    return unit.done ? [] : [id, String(unit.round), String(task), unit.slurmId ?? ''];
  }
  // Later jobs go first, or they would be seen to end because an earlier one had.
  const all = [view, ...view.parts.map(([, part]) => part).reverse()];
  return all
    .filter(({ done }) => !done)
    .flatMap(({ evidence, roundNumber }) => [evidence.id, String(roundNumber), 'all', '']);
}

export function taskOf({ evidence, units }: RunView, task: number): Unit {
  const unit = units.find((each) => each.task === task && task !== WHOLE_RUN);
  if (unit) return unit;
  const isSweep = evidence.header?.kind === 'sweep';
  throw new SortieError('usage', `${evidence.id} has no task ${task}.`, {
    hint: isSweep ? `Its tasks are numbered ${units[0]?.task} to ${units.at(-1)?.task}.` : 'Only a sweep has tasks.',
  });
}

/** The signal goes to the processes that catch it, or to all of them if none does. */
export async function signalRun(site: Site, id: string, name: string, task: number | undefined): Promise<RunStatus> {
  const signal = parseSignal(name);
  await findRun(site, id);
  const status = knownStatus(site, id);
  const calls: string[][] = [];
  if (isSlurmId(id)) {
    if (!status.done) calls.push(['0', '', task === undefined ? id : `${id}_${task}`]);
  } else {
    const whole = knownView(site, id);
    for (const view of [whole, ...whole.parts.map(([, part]) => part)]) {
      const units = (task === undefined ? view.units : [taskOf(view, task)]).filter(({ state }) => state === 'running');
      const targets = units.flatMap((unit) => [`${view.evidence.id}/${unitFolder(unit.task)}`, unit.slurmId ?? '']);
      if (units.length > 0) calls.push([String(view.roundNumber), ...targets]);
    }
  }
  if (calls.length === 0) {
    throw new SortieError('conflict', `${id} is ${status.state}, so nothing is there to get SIG${signal}.`, {
      hint: 'A signal reaches only a running job.',
    });
  }
  const session = await site.link.session();
  // Never sent again after a lost link: a second signal is not the same as one.
  await Promise.all(calls.map((args) => session.call('op_signal', [signal, ...args]).result));
  if (!isSlurmId(id)) await inspect(site, [id], 'full');
  return knownStatus(site, id);
}
