import { IncompleteListing } from '../../transfer/incomplete-listing.js';
import { type Command, flag } from '../command.js';
import { find } from '../find-runs.js';
import { fileLine } from '../show/plan.js';
import { showTransfer } from '../show/progress.js';
import { describeTransfer, displayPath } from '../show/transfer.js';
import { note, print, printJson } from '../terminal.js';

export default {
  arguments: ['<ref>', '[path...]'],
  details:
    'Give paths to download only those. This works on a live run too, and a second pull downloads only what has ' +
    'changed.',
  flags: [
    flag('--to <folder>', 'where to put the files; the default is ./RUN_ID'),
    flag('--list', 'list the files and their sizes, and download nothing'),
    flag('--force', 'overwrite local files that differ'),
  ],
  async action(context) {
    const { flags, signal } = context;
    const [ref, ...named] = context.args;
    const paths = named.length ? named : undefined;
    const { run } = await find(context, ref);
    const nothing = `${run.id} has made or changed no files.`;
    if (flags.list) {
      const files = await run.files({ paths, signal }).catch(async (error) => {
        if (error instanceof IncompleteListing && !flags.json) await print(error.files.map(fileLine));
        throw error;
      });
      if (flags.json) return printJson(files);
      return files.length ? print(files.map(fileLine)) : note(nothing);
    }
    const pulled = await run.pull({ paths, to: flags.to, force: flags.force, onProgress: showTransfer, signal });
    if (flags.json) return printJson(pulled);
    return note(
      pulled.files.length || pulled.unchanged ? describeTransfer(pulled, displayPath(pulled.directory)) : nothing,
    );
  },
} satisfies Command<{ to?: string; list?: boolean; force?: boolean }>;
