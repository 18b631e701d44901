import { colors } from '../colors.js';
import type { Command } from '../command.js';
import { find, findRuns } from '../find-runs.js';
import { rememberRuns } from '../recent-runs.js';
import { describeRun } from '../show/run-report.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['[ref...]'],
  details:
    'A ref is a run id, a name (meaning the newest run with that name), a Slurm id or CLUSTER:REF. Without a ref, ' +
    'sortie shows the newest run.',
  async action(context) {
    const { args, flags, signal } = context;
    const runs = args.length ? await findRuns(context, args) : [(await find(context, undefined)).run];
    const statuses = await Promise.all(runs.map((run) => run.status({ signal })));
    rememberRuns(statuses);
    if (flags.json) return printJson(statuses);
    return print(statuses.map((status) => describeRun(status, colors).join('\n')).join('\n\n'));
  },
} satisfies Command;
