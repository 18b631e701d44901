import type { Command } from '../command.js';
import { rememberRuns } from '../recent-runs.js';
import { find, findEach } from '../refs.js';
import { describeRun } from '../show/run-report.js';
import { colors, print, printJson } from '../terminal.js';

export default {
  arguments: ['[ref...]'],
  details:
    'A ref is a run id, a name (the newest run so named), a Slurm id or CLUSTER:REF. Without one: the newest run.',
  async action(context) {
    const { args, flags, signal } = context;
    const runs = args.length ? await findEach(context, args) : [(await find(context, undefined)).run];
    const statuses = await Promise.all(runs.map((run) => run.status({ signal })));
    rememberRuns(statuses);
    if (flags.json) return printJson(statuses);
    return print(statuses.map((status) => describeRun(status, colors).join('\n')).join('\n\n'));
  },
} satisfies Command;
