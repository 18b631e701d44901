// Which other runs a cancel would stop: those that need the run to succeed, and those inside an allocation.
import type { RunHeader } from '../plan/records.js';
import { isMetBy, isPerTask, neededId } from '../state/dependencies.js';
import type { StoppedRun } from '../state/types.js';
import type { RunView } from '../state/view.js';
import type { RunReader } from './reader.js';
import { listLiveRuns } from './waiters.js';

/** `prune` gives tasks up, so that their sweep can still succeed. */
type Extent = 'run' | 'tasks' | 'prune';

/** The run's own jobs, if it is a pipeline, are not listed. */
export async function runsStoppedWith(reader: RunReader, id: string, extent: Extent): Promise<StoppedRun[]> {
  const live = await listLiveRuns(reader);
  const own = [id, ...Object.values(reader.knowledge.evidenceOf(id)?.header?.jobs ?? {})];
  const stopped = new Map(own.map((each) => [each, extent]));
  // A run that stops may take others with it, so this repeats until nothing changes.
  for (let hasChanged = true; hasChanged; ) {
    hasChanged = false;
    for (const view of live.filter(({ evidence }) => !own.includes(evidence.id))) {
      const effect = effectOn(view, stopped);
      hasChanged ||= effect !== stopped.get(view.evidence.id);
      if (effect) stopped.set(view.evidence.id, effect);
    }
  }
  return [...stopped].slice(own.length).map(([each, effect]) => ({
    id: each,
    name: (reader.view(each).evidence.header as RunHeader).name,
    pairedTasksOnly: effect !== 'run',
  }));
}

function effectOn({ evidence, submission }: RunView, stopped: ReadonlyMap<string, Extent>): Extent | undefined {
  if (stopped.get(evidence.header?.allocation ?? '') === 'run') return 'run';
  const effects = submission.needs.map((need) => {
    const extent = stopped.get(neededId(need));
    if (!extent || isMetBy(need.on, 'cancelled')) return undefined;
    if (isPerTask(need.on)) return extent === 'prune' ? extent : 'tasks';
    return extent === 'prune' ? undefined : 'run';
  });
  return effects.includes('run') ? 'run' : effects.find(Boolean);
}
