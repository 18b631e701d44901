import type { Transfer } from '../../client/api.js';
import { checkKnownCluster, isKnownCluster } from '../../known-clusters.js';
import type { Command } from '../command.js';
import { showTransfer } from '../show/progress.js';
import { describeTransfer } from '../show/transfer.js';
import { note, printJson } from '../terminal.js';
import { usage } from '../values.js';

export default {
  arguments: ['<source>', '<target>'],
  details:
    'One side is CLUSTER:PATH, or :PATH on the selected cluster; - is stdin or stdout. It skips what is there ' +
    'already, resumes a broken transfer and deletes nothing.',
  async action({ args, flags, clusters, signal }) {
    const [source = '', target = ''] = args;
    const [from, to] = [source, target].map((text) => {
      const [, name, path] = /^([^:/]*):(.*)$/s.exec(text) ?? [];
      return name === undefined
        ? undefined
        : { name, path: path || '.', known: !name || isKnownCluster(clusters.config, name) };
    });
    const options = { onProgress: showTransfer, signal };
    let copied: Transfer;
    if (from?.known && to?.known) {
      throw usage('Both sides are on a cluster.', 'Copy through this machine, or use `sortie exec --login -- cp ...`.');
    } else if (to?.known) {
      const cluster = await clusters.open(to.name || undefined);
      copied = await cluster.upload(source === '-' ? process.stdin : source, to.path, options);
    } else if (from?.known) {
      const cluster = await clusters.open(from.name || undefined);
      copied = await cluster.download(from.path, target === '-' ? process.stdout : target, options);
      if (target === '-') return 0;
    } else {
      const mistyped = to ?? from;
      if (mistyped) checkKnownCluster(clusters.config, mistyped.name);
      throw usage('Neither side is on a cluster.', 'Write one as CLUSTER:PATH.');
    }
    return flags.json ? printJson(copied) : note(describeTransfer(copied, target));
  },
} satisfies Command;
