import { type Command, flag } from '../command.js';
import { usageError } from '../errors.js';
import { distinctRuns, find, taskIndexIn } from '../find-runs.js';
import { runTable } from '../show/run-table.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['<ref...>'],
  details: "Labels that you leave out stay as they are. An empty text removes one, as in: --note ''",
  flags: [
    flag('--experiment <label>', 'move the runs to this experiment'),
    flag('--note <text>', 'say what the runs are for, or what they showed'),
    flag('--keep', 'protect the runs and their files from `sortie rm`'),
    flag('--no-keep', 'take that protection away'),
  ],
  async action(context) {
    const { args, flags, signal } = context;
    const { experiment, note, keep } = flags;
    if ([experiment, note, keep].every((value) => value === undefined)) {
      throw usageError('Which label?', 'Add --experiment E, --note TEXT, --keep or --no-keep.');
    }
    const options = { experiment, note, keep, signal };
    const found = await Promise.all(args.map((ref) => find(context, ref)));
    // The library refuses a task and a plain Slurm job. They go first, so that nothing is labelled then.
    const doubtful = found.filter(({ run, ref }) => run.snapshot.kind === 'foreign' || taskIndexIn(ref));
    await Promise.all(doubtful.map(({ run }) => run.label(options)));
    const statuses = await Promise.all(distinctRuns(found).map((run) => run.label(options)));
    return flags.json ? printJson(statuses) : print(await runTable(statuses));
  },
} satisfies Command<{ experiment?: string; note?: string; keep?: boolean }>;
