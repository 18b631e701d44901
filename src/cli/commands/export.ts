import { formatBytes } from '../../spec/units.js';
import { type Command, flag, repeatableFlag } from '../command.js';
import { find } from '../find-runs.js';
import { showTransfer } from '../show/progress.js';
import { displayPath } from '../show/transfer.js';
import { note, printJson } from '../terminal.js';

export default {
  arguments: ['<ref>'],
  details:
    "The archive has one folder, with the run's frozen code, a job file, its logs and its results. `sortie run` in " +
    'that folder repeats the run. Secrets, images and what links lead to are left out, and named.',
  flags: [
    flag('--to <file>', 'the archive to write; the default is ./RUN_ID.tar.gz'),
    repeatableFlag('--exclude <pattern>', "leave out these files that the run made, such as '*.pt'"),
    repeatableFlag('--dotenv <file>', "read the values of the run's secrets from a file, to keep them out"),
    flag('--force', 'replace the archive if it exists'),
  ],
  async action(context) {
    const { to, exclude, dotenv, force, json } = context.flags;
    const { run } = await find(context, context.args[0]);
    const exported = await run.export({ to, exclude, dotenv, force, onProgress: showTransfer, signal: context.signal });
    if (json) return printJson(exported);
    const leftOut = exported.leftOut.length > 0 ? ['Left out:', ...exported.leftOut.map((text) => `  ${text}`)] : [];
    return note([`Wrote ${displayPath(exported.file)} (${formatBytes(exported.bytes)}).`, ...leftOut].join('\n'));
  },
} satisfies Command<{ to?: string; exclude?: string[]; dotenv?: string[]; force?: boolean }>;
