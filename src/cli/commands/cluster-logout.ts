import { locateCluster } from '../../api/known-clusters.js';
import { logOut } from '../../transport/logout.js';
import type { Command } from '../command.js';
import { note, printJson } from '../terminal.js';

export default {
  arguments: ['[cluster]'],
  details:
    "sortie first deletes its folder in the login node's /tmp. Runs carry on. " +
    'A shared connection that your own ssh config opened is left alone.',
  async action({ args, flags, clusters }) {
    const name = args[0] ?? clusters.selected();
    const spec = await locateCluster(clusters.config, name, clusters.options);
    const { wasClosed, connected } = await logOut(spec, note);
    note(wasClosed ? `Closed the connection to ${name}.` : `sortie had no connection of its own to ${name}.`);
    if (flags.json) await printJson({ name, connected });
  },
} satisfies Command;
