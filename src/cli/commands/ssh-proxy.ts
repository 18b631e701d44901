import { pipeline } from 'node:stream/promises';
import type { Command } from '../command.js';
import { findAllocation } from '../find-allocation.js';

export default {
  arguments: ['<name>'],
  details: 'sortie connects stdin and stdout to an SSH server inside the allocation.',
  async action(context) {
    const { signal } = context;
    const { cluster, run } = await findAllocation(context, context.args[0]);
    const server = await cluster.openSshConnection(run, { signal });
    // ssh hangs up on its proxy when it is done.
    process.on('SIGHUP', () => server.push(null));
    process.stdin.pipe(server);
    await pipeline(server, process.stdout, { end: false, signal }).finally(() => server.destroy());
  },
} satisfies Command;
