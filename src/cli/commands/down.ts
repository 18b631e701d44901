import type { Command } from '../command.js';
import { findAllocation } from '../find-allocation.js';
import { note, printJson } from '../terminal.js';

export default {
  arguments: ['<name>'],
  details:
    'Commands that run in the allocation are stopped, and get time to clean up. Logs and results stay until ' +
    '`sortie rm`.',
  async action(context) {
    const { run } = await findAllocation(context, context.args[0]);
    const wasDone = run.snapshot.done;
    const status = await run.down({ signal: context.signal });
    if (context.flags.json) await printJson(status);
    note(wasDone ? `${run.id} had ended already. ${status.reason ?? ''}` : `Released ${run.id}.`);
  },
} satisfies Command;
