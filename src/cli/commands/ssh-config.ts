import type { Command } from '../command.js';
import { findAllocation } from '../find-allocation.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['<name>'],
  details:
    'Add the block to ~/.ssh/config, and ssh and editors can connect to the allocation. It keeps working when you ' +
    'make the allocation again on other nodes.',
  async action(context) {
    const { run } = await findAllocation(context, context.args[0]);
    const config = await run.sshConfig({ signal: context.signal });
    return context.flags.json ? printJson({ config }) : print(config.trimEnd());
  },
} satisfies Command;
