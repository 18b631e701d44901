import { locateCluster } from '../../api/known-clusters.js';
import { Ssh } from '../../transport/ssh.js';
import type { Command } from '../command.js';
import { note, printJson } from '../terminal.js';

export default {
  arguments: ['[cluster]'],
  details: 'Runs carry on. A shared connection that your own ssh config opened is left alone.',
  async action({ args, flags, clusters }) {
    const name = args[0] ?? clusters.selected();
    const spec = await locateCluster(clusters.config, name, clusters.options);
    const ssh = spec.ssh && new Ssh(spec.ssh);
    if (await ssh?.logout()) note(`Closed the connection to ${name}.`);
    else note(`sortie had no connection of its own to ${name}.`);
    if (flags.json) await printJson({ name, connected: !ssh || (await ssh.isConnected()) });
  },
} satisfies Command;
