// The logs of several tasks as one stream, in which each line says whose it is.
import type { LogOptions } from '../api/types.js';
import { HOLD_MS, Prefixer } from '../runs/logs/prefix.js';
import { usageError } from './errors.js';
import type { Selected } from './tasks.js';
import { write } from './terminal.js';

/** Each followed task costs requests of its own on the login node. */
const MAX_FOLLOWED_TASKS = 32;

export async function printLogsOfTasks(tasks: readonly Selected[], options: LogOptions): Promise<void> {
  const prefixer = new Prefixer();
  const copy = async ({ run, task }: Selected) => {
    for await (const chunk of run.logs(options)) await write(prefixer.push(run, `[task ${task}] `, chunk));
  };
  if (!options.follow) {
    for (const task of tasks) {
      await copy(task);
      await write(prefixer.flush(false));
    }
    return write(prefixer.flush(true));
  }

  if (tasks.length > MAX_FOLLOWED_TASKS) {
    throw usageError(
      `--follow takes at most ${MAX_FOLLOWED_TASKS} chosen tasks, and --task names ${tasks.length}.`,
      'Leave out --task to follow all of them.',
    );
  }
  const showUnfinishedLines = setInterval(() => write(prefixer.flush(false)), HOLD_MS);
  await Promise.all(tasks.map(copy)).finally(() => clearInterval(showUnfinishedLines));
  return write(prefixer.flush(true));
}
