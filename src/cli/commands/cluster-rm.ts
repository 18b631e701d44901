import { removeCluster } from '../../spec/config-edit.js';
import type { Command } from '../command.js';
import { note, printJson } from '../terminal.js';

export default {
  arguments: ['<cluster>'],
  async action({ args: [name = ''], flags, clusters }) {
    await removeCluster(name);
    if (flags.json) await printJson({ name });
    note(`Removed ${name} from ${clusters.config.path}. Its runs stay on the cluster.`);
  },
} satisfies Command;
