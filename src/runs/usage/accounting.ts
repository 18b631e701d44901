// What jobs held and used, as Slurm's accounting has it.
import { operations } from '../../protocol/operations.js';
import { RUN_ID_SUFFIX_LENGTH } from '../../protocol/store.js';
import { baseId } from '../../slurm/job-rows.js';
import { parseUsageRows, type UsageRow } from '../../slurm/usage-rows.js';
import { NO_LIMIT_SECONDS } from '../../state/requests.js';
import { withoutUndefined } from '../../state/status.js';
import type { RunStatus, Usage } from '../../state/types.js';
import { sumUsage } from '../../state/usage.js';
import type { Agent } from '../../transport/agent.js';
import type { RunReader } from '../reader.js';
import { runInFolder, runOfNotifier } from '../refs.js';
import type { Holding } from './types.js';

interface AccountingServices {
  agent: Agent;
  reader: RunReader;
}

/** With one sacct call. `now` is the cluster's time. */
export async function readAccountedHoldings(
  { agent, reader }: AccountingServices,
  seconds: number,
  signal?: AbortSignal,
): Promise<{ outcome: 'ok' | 'none' | 'failed'; now: number; holdings: Holding[] }> {
  // Without --duplicates, a job that was requeued shows only its last attempt.
  const options = ['--user=@USER@', `--starttime=now-${Math.ceil(seconds)}`, '--endtime=now', '--duplicates'];
  const { outcome, words, body } = await agent.call(operations.usage, { withSteps: false, options }, { signal });
  const holdings = parseUsageRows(body.split('\n')).map((row): Holding => {
    const { id: slurmId, workDir, account, start, elapsedSeconds: seconds, cpus, gpus } = row;
    const notified = runOfNotifier(reader, workDir);
    const run = notified ?? runInFolder(reader, workDir);
    const name = run?.slice(0, -RUN_ID_SUFFIX_LENGTH - 1) ?? row.name;
    // A notifier is charged to its run, and says nothing of how well that used what it had.
    const cpuSeconds = notified ? undefined : row.cpuSeconds;
    return { owner: run ?? baseId(slurmId), name, slurmId, account, start, seconds, cpus, gpus, cpuSeconds };
  });
  return { outcome, now: Number(words[0]), holdings };
}

/** By Slurm id and end. What an ended job used does not change, and a dashboard asks again and again. */
const knownRows = new WeakMap<RunReader, Map<string, UsageRow[]>>();

/** Adds what they used to the jobs that were submitted without sortie, and to their tasks, once these have ended. */
export async function addAccountedUsage({ agent, reader }: AccountingServices, statuses: RunStatus[]): Promise<void> {
  const known = knownRows.get(reader) ?? new Map<string, UsageRow[]>();
  knownRows.set(reader, known);
  const endedParts = (status: RunStatus) => (status.tasks ?? [status]).filter((each) => each.startedAt && each.endedAt);
  const keyOf = (status: RunStatus) => `${status.id} ${status.endedAt} ${endedParts(status).length}`;
  const ended = statuses.filter((status) => endedParts(status).length > 0);
  const unknown = ended.filter((status) => !known.has(keyOf(status)));
  let fresh: UsageRow[] = [];
  if (unknown.length > 0) {
    const options = ['-j', unknown.map(({ id }) => id).join()];
    const { outcome, body } = await agent.call(operations.usage, { withSteps: true, options });
    fresh = parseUsageRows(body.split('\n')).filter(({ end }) => end !== undefined);
    if (outcome === 'none') for (const status of unknown) known.set(keyOf(status), []);
  }

  for (const status of ended) {
    const rows = known.get(keyOf(status)) ?? fresh.filter(({ id }) => id === status.id || baseId(id) === status.id);
    // Accounting may lag behind the controller.
    if (rows.length >= endedParts(status).length) known.set(keyOf(status), rows);
    const usages = new Map(rows.map((row) => [row.id, usageOfRow(row)]));
    for (const task of status.tasks ?? []) {
      Object.assign(task, withoutUndefined({ usage: usages.get(`${status.id}_${task.index}`) }));
    }
    const all = [...usages.values()];
    Object.assign(status, withoutUndefined({ usage: status.tasks ? sumUsage(all) : usageOfParts(all) }));
  }
}

function usageOfRow(row: UsageRow): Usage {
  const { cpuSeconds = 0, peakMemoryBytes, elapsedSeconds, cpus, memoryBytes, timeLimitSeconds: limit } = row;
  const timeLimitSeconds = limit && limit < NO_LIMIT_SECONDS ? limit : undefined;
  return { cpuSeconds, peakMemoryBytes, elapsedSeconds, cpus, ...withoutUndefined({ memoryBytes, timeLimitSeconds }) };
}

/** The parts of a heterogeneous job run side by side. Any other job has one. */
function usageOfParts(parts: readonly Usage[]): Usage | undefined {
  const [first] = parts;
  const cpus = parts.reduce((sum, part) => sum + (part.cpus ?? 0), 0);
  return first && { ...first, ...sumUsage(parts), elapsedSeconds: first.elapsedSeconds, cpus };
}
