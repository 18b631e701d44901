import type { Command } from '../command.js';
import { findAllocation } from '../held.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['<name>'],
  details: 'Add it to ~/.ssh/config. It keeps working when the allocation is made again on other nodes.',
  async action(context) {
    const { run } = await findAllocation(context, context.args[0]);
    const config = await run.sshConfig({ signal: context.signal });
    return context.flags.json ? printJson({ config }) : print(config.trimEnd());
  },
} satisfies Command;
