import { locateCluster } from '../../api/known-clusters.js';
import { SortieError } from '../../core/errors.js';
import { Ssh } from '../../transport/ssh.js';
import type { Command } from '../command.js';
import { note, printJson } from '../terminal.js';

export default {
  arguments: ['[cluster]'],
  details: 'Later commands share this connection, so they ask for no password or second factor while it stays open.',
  async action({ args, flags, clusters }) {
    const name = args[0] ?? clusters.selected();
    const spec = await locateCluster(clusters.config, name, clusters.options);
    const ssh = spec.ssh && new Ssh(spec.ssh);
    if (!ssh) note(`${name} is this machine, which needs no login.`);
    else if (await ssh.isConnected()) note(`Already connected to ${name}.`);
    else if (await ssh.login()) note(`Connected to ${name}.`);
    else {
      throw new SortieError('login_required', `The login to ${name} failed.`, {
        hint: `ssh's own message is above. ssh needs a terminal for its prompts. The host that it tried is set in ${clusters.config.path}.`,
      });
    }
    if (flags.json) await printJson({ name, connected: true });
  },
} satisfies Command;
