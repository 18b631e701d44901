// What runs held and used, as their own folders have it.
import { readAttempts } from '../../state/attempts.js';
import { workerEventsOf } from '../../state/evidence.js';
import { requestOfUnit } from '../../state/requests.js';
import { usageOf } from '../../state/usage.js';
import { type RunView, slurmUnitsOf, type Unit } from '../../state/view.js';
import type { RunReader } from '../reader.js';
import type { Holding } from './types.js';

/** Of the runs that were live in the last so many seconds. `now` is the cluster's time. */
export async function readRecordedHoldings(
  reader: RunReader,
  seconds: number,
  signal?: AbortSignal,
): Promise<{ now: number; holdings: Holding[] }> {
  const { runs } = await reader.list({ selection: 'all' }, { signal });
  const views = [...runs.keys()].flatMap((id) => reader.knowledge.stateOf(id) ?? []);
  const now = views[0]?.evidence.now ?? Date.now() / 1000;
  const wasLive = ({ summary }: RunView) => !summary?.endedAt || Date.parse(summary.endedAt) / 1000 >= now - seconds;
  // A run inside an allocation holds nothing that the allocation does not.
  const ids = views
    .filter((view) => wasLive(view) && !view.evidence.header?.allocation)
    .map(({ evidence }) => evidence.id);
  // The listing has only a summary of each finished sweep.
  const summarised = ids.filter((id) => reader.view(id).summary);
  if (summarised.length > 0) await reader.inspect(summarised, 'full', signal);
  const read = ids.flatMap((id) => reader.knowledge.stateOf(id) ?? []);
  return { now, holdings: read.flatMap((view) => slurmUnitsOf(view).flatMap((unit) => holdingsOf(view, unit, now))) };
}

function holdingsOf(view: RunView, unit: Unit, now: number): Holding[] {
  const { id, header, events, submissions } = view.evidence;
  const isWorker = submissions.get(unit.submissionNumber)?.packing !== undefined;
  const own = isWorker ? workerEventsOf(view.evidence, unit.submissionNumber, unit.task) : events.get(unit.task);
  return readAttempts(own ?? []).flatMap(({ number, start, exit, usage, isPartlyMeasured }): Holding[] => {
    if (!start) return [];
    const isLatest = start.submissionNumber === unit.submissionNumber;
    const request = isLatest ? requestOfUnit(view, unit) : submissions.get(start.submissionNumber)?.request;
    // An attempt that was killed has recorded no end.
    const lastSeen = number === unit.attempt && (unit.done ? unit.endedAt : now);
    const isMeasured = !isPartlyMeasured && header?.kind !== 'allocation';
    return [
      {
        owner: id,
        name: header?.name ?? id,
        slurmId: start.slurmId,
        account: request?.account,
        start: start.time,
        seconds: Math.max(0, (exit?.time ?? (lastSeen || start.time)) - start.time),
        cpus: start.cpus,
        gpus: (request?.gpus?.[0]?.count ?? 0) * start.nodes.length,
        cpuSeconds: isMeasured ? usage?.cpuSeconds : undefined,
      },
    ];
  });
}

/** By run: the share of its time that its GPUs were busy, from its own samples. Accounting rarely has that. */
export async function readGpuActivity(
  reader: RunReader,
  ids: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, number>> {
  const activity = new Map<string, number>();
  if (ids.length > 0) await reader.inspect(ids, 'detail', signal);
  for (const id of ids) {
    const view = reader.knowledge.stateOf(id);
    // An allocation does not sample the runs inside it.
    if (!view || view.evidence.header?.kind === 'allocation') continue;
    let busy = 0;
    let sampled = 0;
    for (const unit of slurmUnitsOf(view)) {
      const { gpuPercent, elapsedSeconds = 0 } = usageOf(view, unit) ?? {};
      if (gpuPercent === undefined) continue;
      busy += (elapsedSeconds * gpuPercent) / 100;
      sampled += elapsedSeconds;
    }
    if (sampled > 0) activity.set(id, busy / sampled);
  }
  return activity;
}
