import { type Command, flag } from '../command.js';
import { checkedDuration } from '../flag-values.js';
import { describeUsageReport } from '../show/usage-report.js';
import { print, printJson } from '../terminal.js';

export default {
  details:
    "The figures are from Slurm's accounting, and cover all your jobs. Without accounting, they are from the " +
    "records of sortie's own runs.",
  flags: [flag('--since <duration>', 'reach back this far; by default 30d')],
  async action({ flags, clusters, signal }) {
    const since = checkedDuration('--since', flags.since);
    const report = await (await clusters.open()).usage({ since, signal });
    return flags.json ? printJson(report) : print(await describeUsageReport(report));
  },
} satisfies Command<{ since?: string }>;
