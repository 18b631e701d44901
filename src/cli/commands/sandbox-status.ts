import { type SandboxStatus, sandboxStatus } from '../../sandbox/index.js';
import { formatBytes } from '../../spec/units.js';
import type { Command } from '../command.js';
import { table } from '../show/table.js';
import { print, printJson } from '../terminal.js';

export default {
  needsNoCluster: true,
  async action({ flags }) {
    const status = await sandboxStatus();
    if (flags.json) return printJson(status);
    if (!status.running) return print('The sandbox is stopped. Start it with: sortie sandbox up');
    const nodes = await table<SandboxStatus['nodes'][number]>(
      [
        { title: 'NODE', text: (node) => node.name },
        { title: 'CPUS', text: (node) => node.cpus, alignRight: true },
        { title: 'MEMORY', text: (node) => formatBytes(node.memoryMb * 1024 ** 2), alignRight: true },
        { title: 'STAND-IN GPUS', text: (node) => node.gpus.join(',') },
        { title: 'FEATURES', text: (node) => node.features.join(',') },
      ],
      status.nodes,
    );
    return print([`The sandbox is running, in ${status.directory}.`, '', ...nodes]);
  },
} satisfies Command;
