import { type Command, flag } from '../command.js';
import { explainDetached } from '../follow.js';
import { find } from '../refs.js';
import { showChanges } from '../show/waiting.js';
import { waitingFor } from '../show/words.js';
import { note, write } from '../terminal.js';
import { wholeNumber } from '../values.js';

export default {
  arguments: ['[ref]'],
  details: 'The output is byte-exact. With several ranks or tasks each line gets a prefix, unless one is selected.',
  flags: [
    flag('-f, --follow', 'keep printing until the run ends'),
    flag('-n, --tail <lines>', 'only the last lines'),
    flag('--task <index>', 'only this task of a sweep'),
    flag('--rank <rank>', 'only this rank'),
    flag('--group <group>', 'only this group'),
    flag('--attempt <number>', 'an earlier attempt'),
  ],
  async action(context) {
    const { args, flags, signal } = context;
    const options = {
      follow: flags.follow,
      tail: wholeNumber('--tail', flags.tail),
      task: wholeNumber('--task', flags.task),
      rank: wholeNumber('--rank', flags.rank),
      group: flags.group,
      attempt: wholeNumber('--attempt', flags.attempt, 1),
      signal,
    };
    const { run } = await find(context, args[0]);
    const { state, done } = run.snapshot;
    const copied = new AbortController();
    // The log's own stream reports whatever goes wrong with the connection.
    if (flags.follow && !done) showChanges(run, AbortSignal.any([signal, copied.signal])).catch(() => {});
    else if (state === 'pending') note(`${run.id} is queued. ${waitingFor(run.snapshot)}`);
    try {
      for await (const chunk of run.logs(options)) await write(chunk);
    } catch (error) {
      if (flags.follow && !done) explainDetached(run)(error);
      throw error;
    } finally {
      copied.abort();
    }
  },
} satisfies Command<{ follow?: boolean } & Partial<Record<'tail' | 'task' | 'rank' | 'group' | 'attempt', string>>>;
