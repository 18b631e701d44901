// A sweep that was extended while it ran has several submissions in Slurm at once.
import type { RunView } from './view.js';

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
