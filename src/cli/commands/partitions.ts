import type { Command } from '../command.js';
import { partitionTable } from '../show/inventory.js';
import { print, printJson } from '../terminal.js';

export default {
  details: 'Without --on, every cluster is shown.',
  showsEveryCluster: true,
  async action({ flags, clusters }) {
    const partitions = (await clusters.ask((cluster, signal) => cluster.partitions({ signal }))).flat();
    if (flags.json) return printJson(partitions);
    const withCluster = (await clusters.names()).length > 1;
    return print(await partitionTable(partitions, withCluster));
  },
} satisfies Command;
