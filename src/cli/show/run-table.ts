import type { RunStatus } from '../../client/types.js';
import { colors } from '../terminal.js';
import { table } from './table.js';
import { ago, elapsed, roughly, secondsUntil, someOf, stateColor, stateWord, tally } from './words.js';

export function runTable(runs: readonly RunStatus[], { withCluster = false } = {}): Promise<string[]> {
  const namesSayMore = runs.some(({ id, name }) => !id.startsWith(`${name}-`));
  return table<RunStatus>(
    [
      { title: 'ID', text: (run) => run.id },
      { title: 'NAME', text: (run) => (namesSayMore ? run.name : ''), shrink: 1 },
      { title: 'CLUSTER', text: (run) => (withCluster ? run.cluster : '') },
      {
        title: 'STATE',
        text: (run) => stateWord(run.state) + (run.stale ? ' (stale)' : ''),
        paint: (run) => stateColor(run.state, colors),
      },
      { title: 'TIME', text: elapsed, right: true },
      { title: 'SUBMITTED', text: (run) => run.submittedAt && ago(run.submittedAt), right: true, optional: true },
      { title: 'EXPERIMENT', text: (run) => run.experiment, shrink: 1, optional: true },
      { title: 'NODES', text: (run) => someOf(run.nodes, 2), shrink: 1, optional: true },
      { title: 'SLURM', text: (run) => someOf(run.slurmIds, 1), optional: true },
      { title: 'DETAIL', text: detail, shrink: 2 },
    ],
    runs,
  );
}

function detail(run: RunStatus): string {
  if (run.state === 'pending') {
    const left = run.estimatedStartAt ? secondsUntil(run.estimatedStartAt) : 0;
    return `${left > 1 ? `Starts in ~${roughly(left)}. ` : ''}${run.reason ?? ''}`;
  }
  if (run.counts) return tally(run.counts).text;
  if (run.jobs) {
    const jobs = Object.values(run.jobs);
    return `${jobs.filter(({ state }) => state === 'completed').length} of ${jobs.length} jobs completed`;
  }
  if (run.done) return run.state === 'completed' ? '' : (run.reason ?? '');
  return [
    run.kind === 'allocation' && (run.ready ? 'held' : 'setting up'),
    run.allocation && `in ${run.allocation}`,
    run.attempt > 1 && `attempt ${run.attempt}`,
    run.expiresAt && `${roughly(secondsUntil(run.expiresAt))} left`,
  ]
    .filter(Boolean)
    .join(', ');
}
