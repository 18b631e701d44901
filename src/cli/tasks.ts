// The flag --task, which selects tasks of a sweep.
import { RunHandle } from '../api/run.js';
import type { Run } from '../api/types.js';
import { MAX_TASKS } from '../spec/validation/task-count.js';
import { type Flag, repeatableFlag } from './command.js';
import { usageError } from './errors.js';

const HINT = 'Write numbers and ranges, like --task 3,7-9.';

/** `action` is what the command does to them, such as `cancel`. */
export const taskFlag = (action: string): Flag =>
  repeatableFlag('--task <tasks>', `${action} only these tasks of a sweep, such as 3,7-9`);

/** `--task 7-9,3 --task 8` gives 3, 7, 8 and 9. */
export function parseTasks(texts: readonly string[] | undefined): number[] | undefined {
  if (!texts) return undefined;
  const tasks = new Set<number>();
  for (const part of texts.flatMap((text) => text.split(','))) {
    const { first, last } = parseRange(part);
    for (let task = first; task <= last; task++) tasks.add(task);
  }
  return [...tasks].sort((a, b) => a - b);
}

function parseRange(text: string): { first: number; last: number } {
  const refuse = (why: string) => usageError(`--task: ${JSON.stringify(text)} ${why}.`, HINT);
  const [, from, to = from] = /^(\d{1,15})(?:-(\d{1,15}))?$/.exec(text.trim()) ?? [];
  if (from === undefined) throw refuse('is not a number or a range');
  const [first, last] = [Number(from), Number(to)];
  if (last < first) throw refuse('counts backwards');
  if (last - first >= MAX_TASKS) throw refuse('has more tasks than any sweep');
  return { first, last };
}

/** A run, or one task of it. */
export interface Selected {
  run: Run;
  task?: number;
}

/** Each of these tasks of each run. Without tasks, the runs themselves. Fails if a run lacks one of them. */
export async function selectTasks(runs: readonly Run[], tasks: readonly number[] | undefined): Promise<Selected[]> {
  if (!tasks) return runs.map((run) => ({ run }));
  const select = async (run: Run, task: number) => ({ run: await RunHandle.forTask(run, task), task });
  return Promise.all(runs.flatMap((run) => tasks.map((task) => select(run, task))));
}

/** `task 3`, or `tasks 3,7-9`. The tasks must be in order. */
export function describeTasks(tasks: readonly number[]): string {
  const firsts = tasks.filter((task, at) => tasks[at - 1] !== task - 1);
  const lasts = tasks.filter((task, at) => tasks[at + 1] !== task + 1);
  const ranges = firsts.map((first, at) => (first === lasts[at] ? `${first}` : `${first}-${lasts[at]}`));
  return `${tasks.length === 1 ? 'task' : 'tasks'} ${ranges.join(',')}`;
}
