import { SortieError } from '../../errors.js';
import { locateCluster } from '../../known-clusters.js';
import { Ssh } from '../../transport/ssh.js';
import type { Command } from '../command.js';
import { note, printJson } from '../terminal.js';

export default {
  arguments: ['[cluster]'],
  details: 'Later commands share the connection, and so ask for no password or second factor while it lives.',
  async action({ args, flags, clusters }) {
    const name = args[0] ?? clusters.selected();
    const spec = await locateCluster(clusters.config, name, clusters.options);
    const ssh = spec.ssh && new Ssh(spec.ssh);
    if (!ssh) note(`${name} is this machine, which needs no login.`);
    else if (await ssh.isConnected()) note(`Already connected to ${name}.`);
    else if (await ssh.login()) note(`Connected to ${name}.`);
    else {
      throw new SortieError('login_required', `The login to ${name} failed.`, {
        hint: `ssh's own words are above. It needs a terminal to ask on, and takes its target from ${clusters.config.path}.`,
      });
    }
    if (flags.json) await printJson({ name, connected: true });
  },
} satisfies Command;
