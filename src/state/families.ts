// A run and the jobs that it has submitted, in a list. The CLI and the dashboard's page both use this.
import type { RunStatus } from './types.js';

/** Whether the run and all of its children have ended. */
export const isAllDone = ({ done, childJobs = [] }: RunStatus): boolean =>
  done && childJobs.every((child) => child.done);

/** The same runs, with each child moved below its run, oldest first. */
export function withChildrenBelow(runs: readonly RunStatus[]): { rows: RunStatus[]; children: Set<RunStatus> } {
  const external = new Map(
    runs.filter(({ kind }) => kind === 'foreign').map((job) => [`${job.cluster}:${job.id}`, job]),
  );
  const children = new Set<RunStatus>();
  const families = runs.map((run) => {
    // If Slurm has given an id out twice, the newest run comes first here, and gets the job.
    const own = run.children
      .flatMap((id) => external.get(`${run.cluster}:${id}`) ?? [])
      .filter((job) => !children.has(job));
    for (const job of own) children.add(job);
    return { run, own };
  });
  return { rows: families.flatMap(({ run, own }) => (children.has(run) ? [] : [run, ...own])), children };
}
