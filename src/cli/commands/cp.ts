import { checkKnownCluster, isKnownCluster } from '../../api/known-clusters.js';
import type { Transfer } from '../../api/types.js';
import type { Config } from '../../spec/config.js';
import type { Command } from '../command.js';
import { usageError } from '../errors.js';
import { showTransfer } from '../show/progress.js';
import { describeTransfer } from '../show/transfer.js';
import { note, printJson } from '../terminal.js';

export default {
  arguments: ['<source>', '<target>'],
  details:
    'Write one side as CLUSTER:PATH, or as :PATH for the selected cluster. On the other side, - means stdin or ' +
    'stdout. Files that are already there are skipped, a broken transfer is resumed, and nothing is deleted.',
  async action({ args, flags, clusters, signal }) {
    const [source = '', target = ''] = args;
    const from = parseRemotePath(source, clusters.config);
    const to = parseRemotePath(target, clusters.config);
    const options = { onProgress: showTransfer, signal };
    let copied: Transfer;
    if (from?.isKnown && to?.isKnown) {
      throw usageError(
        'Both sides are on a cluster.',
        'Copy through this machine, or use `sortie exec --login -- cp ...`.',
      );
    } else if (to?.isKnown) {
      const cluster = await clusters.open(to.cluster || undefined);
      copied = await cluster.upload(source === '-' ? process.stdin : source, to.path, options);
    } else if (from?.isKnown) {
      const cluster = await clusters.open(from.cluster || undefined);
      copied = await cluster.download(from.path, target === '-' ? process.stdout : target, options);
      if (target === '-') return 0;
    } else {
      // A colon after an unknown name is more likely a mistyped cluster than part of a local path.
      const mistyped = to ?? from;
      if (mistyped) checkKnownCluster(clusters.config, mistyped.cluster);
      throw usageError('Neither side is on a cluster.', 'Write one as CLUSTER:PATH.');
    }
    return flags.json ? printJson(copied) : note(describeTransfer(copied, target));
  },
} satisfies Command;

/** Splits `CLUSTER:PATH`. An empty `cluster` is the selected one. Text without that form gives undefined. */
function parseRemotePath(text: string, config: Config) {
  const [, cluster, path] = /^([^:/]*):(.*)$/s.exec(text) ?? [];
  if (cluster === undefined) return undefined;
  return { cluster, path: path || '.', isKnown: cluster === '' || isKnownCluster(config, cluster) };
}
