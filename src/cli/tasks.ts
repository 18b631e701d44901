// The flag --task, which selects tasks of a sweep.
import { RunHandle } from '../api/run.js';
import type { Run } from '../api/types.js';
import { compressRanges } from '../slurm/job-rows.js';
import type { RunStatus } from '../state/types.js';
import { type Flag, repeatableFlag } from './command.js';
import { shortList } from './show/words.js';

const MOST_IDS_SHOWN = 20;

/** `action` is what the command does to them, such as `cancel`. */
export const taskFlag = (action: string): Flag =>
  repeatableFlag('--task <tasks>', `${action} only these tasks of a sweep, by number or id, such as 3,7-9,s12`);

/** A run, or one task of it. */
export interface Selected {
  run: Run;
  task?: number;
  /** The task's id, if the sweep has ids. */
  taskId?: string;
}

/** The tasks that the flag's values name, of each run. Without any, the runs themselves. Fails if a run lacks one. */
export async function selectTasks(runs: readonly Run[], refs: readonly string[] | undefined): Promise<Selected[]> {
  if (!refs) return runs.map((run) => ({ run }));
  return (await Promise.all(runs.map((run) => RunHandle.forTasks(run, refs)))).flat();
}

/** Unlike `selectTasks`, this also serves a damaged run, which does not know its tasks. */
export const taskNumbers = RunHandle.taskNumbers;

/** Those of a sweep's selected tasks that pass the test by what is known now, and the others. */
export function splitTasks(
  sweep: Run,
  selected: readonly Selected[],
  test: (known: Pick<RunStatus, 'state' | 'done'>) => boolean,
): [passed: Selected[], others: Selected[]] {
  const states = RunHandle.taskStates(sweep);
  const passes = ({ run, task }: Selected) => test(states.get(task as number) ?? run.snapshot);
  return [selected.filter(passes), selected.filter((each) => !passes(each))];
}

/** `task 3`, `tasks 3,7-9` or `tasks s1,s4`. The tasks must be in order. */
export function describeTasks(tasks: readonly Pick<Selected, 'task' | 'taskId'>[]): string {
  const ids = tasks.flatMap(({ taskId }) => taskId ?? []);
  const names =
    ids.length > 0 ? shortList(ids, MOST_IDS_SHOWN) : compressRanges(tasks.flatMap(({ task }) => task ?? []));
  return `${tasks.length === 1 ? 'task' : 'tasks'} ${names}`;
}
