import { colors } from '../colors.js';
import type { Command } from '../command.js';
import { find, findRuns } from '../find-runs.js';
import { rememberRuns } from '../recent-runs.js';
import { describeRun } from '../show/run-report.js';
import { selectTasks, taskFlag } from '../tasks.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['[ref...]'],
  details:
    'A ref is a run id, a name (meaning the newest run with that name), a Slurm id or CLUSTER:REF. Without a ref, ' +
    'sortie shows the newest run.',
  flags: [taskFlag('show')],
  async action(context) {
    const { args, flags, signal } = context;
    const runs = args.length ? await findRuns(context, args) : [(await find(context, undefined)).run];
    const selected = await selectTasks(runs, flags.task);
    const statuses = await Promise.all(selected.map(({ run }) => run.status({ signal })));
    rememberRuns(statuses);
    if (flags.json) return printJson(statuses);
    const reports = statuses.map((status, at) =>
      describeRun(status, colors, selected[at]?.taskId ?? selected[at]?.task).join('\n'),
    );
    return print(reports.join('\n\n'));
  },
} satisfies Command<{ task?: string[] }>;
