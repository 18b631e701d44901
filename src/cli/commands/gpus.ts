import type { Command } from '../command.js';
import { gpuTable } from '../show/inventory.js';
import { note, print, printJson } from '../terminal.js';

export default {
  details: 'Without --on, of every cluster. GPUs on nodes that are drained, down or reserved are not free.',
  async action({ flags, clusters }) {
    const gpus = (await clusters.ask((cluster, signal) => cluster.gpus({ signal }))).flat();
    if (flags.json) return printJson(gpus);
    return gpus.length ? print(await gpuTable(gpus, (await clusters.names()).length > 1)) : note('No node has GPUs.');
  },
} satisfies Command;
