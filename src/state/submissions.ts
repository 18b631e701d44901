// A sweep that was extended while it ran has several submissions in Slurm at once.
import { expandRanges } from '../slurm/job-rows.js';
import { WHOLE_RUN } from './evidence.js';
import type { RunView, Unit } from './view.js';

/** The run as each submission with unfinished tasks sees it, oldest first. The latest one always counts. */
export function openSubmissions(view: RunView): RunView[] {
  const earlier = (view.submission.beside ?? []).filter((number) =>
    view.units.some(({ submissionNumber, done }) => submissionNumber === number && !done),
  );
  const viewOf = (submissionNumber: number): RunView => ({
    ...view,
    submissionNumber,
    submission: view.evidence.submissions.get(submissionNumber) as RunView['submission'],
  });
  return [...earlier.map(viewOf), view];
}

/** Those of the units that have new values or inputs, and have not started since. Their files are from before. */
export function dueFreshStart({ evidence }: RunView, units: readonly Unit[]): Unit[] {
  const tasksOf = (fresh = '') => new Set(fresh === 'all' ? [WHOLE_RUN] : expandRanges(fresh));
  const freshTasks = new Map([...evidence.submissions].map(([number, { fresh }]) => [number, tasksOf(fresh)]));
  return units.filter((unit) => !unit.record?.start && freshTasks.get(unit.submissionNumber)?.has(unit.task));
}
