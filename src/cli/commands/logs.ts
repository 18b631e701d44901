import { RunHandle } from '../../api/run.js';
import { type Command, flag } from '../command.js';
import { find } from '../find-runs.js';
import { wholeNumber } from '../flag-values.js';
import { explainDetached } from '../follow.js';
import { showStatusUntilDone } from '../show/live-status.js';
import { describeWait } from '../show/states.js';
import { printLogsOfTasks } from '../task-logs.js';
import { selectTasks, taskFlag, taskNumbers } from '../tasks.js';
import { note, write } from '../terminal.js';

type Flags = { follow?: boolean; tail?: string; task?: string[]; rank?: string; group?: string; attempt?: string };

export default {
  arguments: ['[ref]'],
  details:
    'Without a ref, sortie shows the newest run. The output is exactly what the job wrote. If the run has several ' +
    'ranks or tasks and you do not select just one, each line gets a prefix that says whose it is.',
  flags: [
    flag('-f, --follow', 'keep printing until the run ends'),
    flag('-n, --tail <lines>', 'show only this many lines from the end'),
    taskFlag('show'),
    flag('--rank <rank>', 'show only this rank'),
    flag('--group <group>', 'show only this group'),
    flag('--attempt <number>', 'show an earlier attempt, counted from 1'),
  ],
  async action(context) {
    const { args, flags, signal } = context;
    const options = {
      follow: flags.follow,
      tail: wholeNumber('--tail', flags.tail),
      rank: wholeNumber('--rank', flags.rank),
      group: flags.group,
      attempt: wholeNumber('--attempt', flags.attempt, 1),
      signal,
    };
    const { run } = await find(context, args[0]);
    const tasks = flags.task && (await taskNumbers(run, flags.task));
    const onAttempts = options.attempt === undefined && (await RunHandle.noteOnAttempts(run, tasks, flags.follow));
    if (onAttempts) note(onAttempts);
    const { state, done } = run.snapshot;
    const isFollowing = flags.follow && !done;
    const copied = new AbortController();
    // Errors of the status display are dropped, because reading the log reports the same ones.
    if (isFollowing) showStatusUntilDone(run, AbortSignal.any([signal, copied.signal])).catch(() => {});
    else if (state === 'pending') note(`${run.id} is queued. ${describeWait(run.snapshot)}`);
    try {
      if (tasks && tasks.length > 1) return await printLogsOfTasks(await selectTasks([run], flags.task), options);
      for await (const chunk of run.logs({ ...options, task: tasks?.[0] })) await write(chunk);
    } catch (error) {
      if (isFollowing) explainDetached(run)(error);
      throw error;
    } finally {
      copied.abort();
    }
  },
} satisfies Command<Flags>;
