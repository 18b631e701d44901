import { type Command, flag } from '../command.js';
import { find } from '../find-runs.js';
import { wholeNumber } from '../flag-values.js';

export default {
  arguments: ['<ref>'],
  flags: [flag('--node <index>', 'open it on this node, counted from 0')],
  async action(context) {
    const node = wholeNumber('--node', context.flags.node);
    const { run } = await find(context, context.args[0]);
    return run.shell({ node, signal: context.signal });
  },
} satisfies Command<{ node?: string }>;
