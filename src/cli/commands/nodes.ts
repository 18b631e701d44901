import { hasCode, type SortieError } from '../../core/errors.js';
import type { Command } from '../command.js';
import { nodeJobTable, nodeTable } from '../show/inventory.js';
import { print, printJson } from '../terminal.js';

export default {
  arguments: ['[node]'],
  details: 'Without --on, every cluster is shown.',
  showsEveryCluster: true,
  async action({ args: [name], flags, clusters }) {
    let missing: SortieError | undefined;
    const answers = await clusters.ask((cluster, signal) =>
      cluster.nodes({ name, signal }).catch((error) => {
        // The node may belong to another cluster.
        if (!hasCode(error, 'not_found')) throw error;
        missing ??= error;
        return [];
      }),
    );
    const nodes = answers.flat();
    if (missing && !nodes.length) throw missing;
    if (flags.json) return printJson(nodes);
    const withCluster = (await clusters.names()).length > 1;
    if (name === undefined) return print(await nodeTable(nodes, withCluster));
    const reports = nodes.map(async ({ jobs = [], ...node }) => {
      const nodeLines = await nodeTable([node], withCluster);
      const jobLines = jobs.length ? await nodeJobTable(jobs) : ['No jobs.'];
      return [...nodeLines, '', ...jobLines].join('\n');
    });
    return print((await Promise.all(reports)).join('\n\n'));
  },
} satisfies Command;
