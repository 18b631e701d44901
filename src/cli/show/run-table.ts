import { withChildrenBelow } from '../../state/families.js';
import type { RunStatus } from '../../state/types.js';
import { colors } from '../colors.js';
import { describeChildren } from './children.js';
import { stateColor, stateWord, tally } from './states.js';
import { type Column, table } from './table.js';
import { ago, elapsed, timeUntil, timeUntilStart } from './time.js';
import { shortList } from './words.js';

const NOTE_WIDTH = 60;

export function runTable(
  runs: readonly RunStatus[],
  { withCluster = false, extraColumns = [] as Column<RunStatus>[] } = {},
): Promise<string[]> {
  // An id usually starts with the run's name, and then a column of names adds nothing.
  const showsNames = runs.some(({ id, name }) => !id.startsWith(`${name}-`));
  const { rows, children } = withChildrenBelow(runs);
  return table<RunStatus>(
    [
      { title: 'ID', text: (run) => (children.has(run) ? `└ ${run.id}` : run.id) },
      { title: 'NAME', text: (run) => (showsNames ? run.name : ''), shrink: 1 },
      { title: 'CLUSTER', text: (run) => (withCluster ? run.cluster : '') },
      {
        title: 'STATE',
        text: (run) => stateWord(run.state) + (run.stale ? ' (stale)' : ''),
        color: (run) => stateColor(run.state, colors),
      },
      ...extraColumns,
      { title: 'TIME', text: elapsed, alignRight: true },
      { title: 'SUBMITTED', text: (run) => run.submittedAt && ago(run.submittedAt), alignRight: true, optional: true },
      { title: 'EXPERIMENT', text: (run) => run.experiment, shrink: 1, optional: true },
      { title: 'KEEP', text: (run) => (run.keep ? 'keep' : '') },
      { title: 'NOTE', text: (run) => run.note && shortened(run.note), shrink: 2 },
      { title: 'NODES', text: (run) => shortList(run.nodes, 2), shrink: 1, optional: true },
      { title: 'SLURM', text: (run) => shortList(run.slurmIds, 1), optional: true },
      { title: 'DETAIL', text: detailWithChildren, shrink: 2 },
    ],
    rows,
  );
}

/** A pipe has no width, and one long note would widen every row. */
function shortened(note: string): string {
  const characters = [...note];
  return characters.length > NOTE_WIDTH ? `${characters.slice(0, NOTE_WIDTH - 1).join('')}…` : note;
}

function detailWithChildren(run: RunStatus): string {
  const children = describeChildren(run);
  return [detail(run), children && `submitted ${children}`].filter(Boolean).join('; ');
}

function detail(run: RunStatus): string {
  if (run.state === 'pending') {
    const wait = timeUntilStart(run);
    const estimate = wait ? `Starts in ~${wait}. ` : '';
    return estimate + (run.reason ?? '');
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
    run.expiresAt && `${timeUntil(run.expiresAt)} left`,
  ]
    .filter(Boolean)
    .join(', ');
}
