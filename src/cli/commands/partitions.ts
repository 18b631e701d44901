import type { Command } from '../command.js';
import { partitionTable } from '../show/inventory.js';
import { print, printJson } from '../terminal.js';

export default {
  details: 'Without --on, of every cluster.',
  async action({ flags, clusters }) {
    const partitions = (await clusters.ask((cluster, signal) => cluster.partitions({ signal }))).flat();
    if (flags.json) return printJson(partitions);
    return print(await partitionTable(partitions, (await clusters.names()).length > 1));
  },
} satisfies Command;
