import { pipeline } from 'node:stream/promises';
import { siteOf } from '../../client/cluster.js';
import { connectToSshd, prepareAccess } from '../../client/inside/sshd.js';
import { findVenue } from '../../client/inside/venue.js';
import type { Command } from '../command.js';
import { findAllocation } from '../held.js';

export default {
  arguments: ['<name>'],
  details: 'It joins stdin and stdout to an SSH server inside the allocation.',
  async action(context) {
    const { signal } = context;
    const { cluster, run } = await findAllocation(context, context.args[0]);
    const site = siteOf(cluster);
    const [venue, { key }] = await Promise.all([findVenue(site, run.id, { signal }), prepareAccess(site, signal)]);
    const server = await connectToSshd(site, venue, key);
    // ssh hangs up on its proxy when it is done.
    process.on('SIGHUP', () => server.push(null));
    process.stdin.pipe(server);
    await pipeline(server, process.stdout, { end: false, signal }).finally(() => server.destroy());
  },
} satisfies Command;
