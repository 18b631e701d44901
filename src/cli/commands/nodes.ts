import { SortieError } from '../../errors.js';
import type { Command } from '../command.js';
import { nodeJobTable, nodeTable } from '../show/inventory.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['[node]'],
  details: 'Without --on, of every cluster.',
  async action({ args: [name], flags, clusters }) {
    let missing: SortieError | undefined;
    const answers = await clusters.ask((cluster, signal) =>
      cluster.nodes({ name, signal }).catch((error) => {
        // The node may be another cluster's.
        if (!(error instanceof SortieError) || error.code !== 'not_found') throw error;
        missing ??= error;
        return [];
      }),
    );
    const nodes = answers.flat();
    if (missing && !nodes.length) throw missing;
    if (flags.json) return printJson(nodes);
    const withCluster = (await clusters.names()).length > 1;
    if (name === undefined) return print(await nodeTable(nodes, withCluster));
    const reports = nodes.map(async ({ jobs = [], ...node }) =>
      [...(await nodeTable([node], withCluster)), '', ...(jobs.length ? await nodeJobTable(jobs) : ['No jobs.'])].join(
        '\n',
      ),
    );
    return print((await Promise.all(reports)).join('\n\n'));
  },
} satisfies Command;
