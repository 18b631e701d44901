import type { Command } from '../command.js';
import { gpuTable } from '../show/inventory.js';
import { note, print, printJson } from '../terminal.js';

export default {
  details:
    'Without --on, every cluster is shown. GPUs on nodes that are drained, down or reserved do not count as free. ' +
    'Nor do idle GPUs on a node with no free CPU or memory, which are marked as not usable now.',
  showsEveryCluster: true,
  async action({ flags, clusters }) {
    const gpus = (await clusters.ask((cluster, signal) => cluster.gpus({ signal }))).flat();
    if (flags.json) return printJson(gpus);
    if (!gpus.length) return note('No node has GPUs.');
    const withCluster = (await clusters.names()).length > 1;
    return print(await gpuTable(gpus, withCluster));
  },
} satisfies Command;
