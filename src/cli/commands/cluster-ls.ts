import { defaultCluster, LOCAL, SANDBOX } from '../../known-clusters.js';
import { sandboxConfig, sandboxStatus } from '../../sandbox/index.js';
import { resolveCluster } from '../../spec/config.js';
import type { ClusterConfig } from '../../spec/types.js';
import { Ssh } from '../../transport/ssh.js';
import type { Command } from '../command.js';
import { table } from '../show/table.js';
import { colors, note, print, printJson } from '../terminal.js';

export default {
  details: 'It opens no connection.',
  async action({ flags, clusters: { config } }) {
    const preferred = defaultCluster(config);
    const sandbox = config.clusters[SANDBOX] ? undefined : sandboxConfig();
    const entries: Record<string, ClusterConfig> = {
      ...(preferred === LOCAL && { [LOCAL]: {} }),
      ...config.clusters,
      ...(sandbox && { [SANDBOX]: sandbox }),
    };
    const rows = await Promise.all(
      Object.entries(entries).map(async ([name, entry]) => {
        const { ssh, root } = await resolveCluster(name, entry);
        const isSandbox = entry === sandbox;
        return {
          name,
          default: name === preferred,
          ssh: ssh ? `${ssh.user ? `${ssh.user}@` : ''}${ssh.host}${ssh.port ? `:${ssh.port}` : ''}` : null,
          preset: entry.preset ?? null,
          root,
          connected: isSandbox ? (await sandboxStatus()).running : !ssh || (await new Ssh(ssh).isConnected()),
          sandbox: isSandbox,
        };
      }),
    );
    if (flags.json) return printJson(rows);
    if (!rows.length) return note('No clusters yet. Add one with: sortie cluster add NAME --ssh user@host');
    const lines = await table<(typeof rows)[number]>(
      [
        { title: 'NAME', text: (row) => row.name + (row.default ? ' (default)' : '') },
        { title: 'SSH', text: (row) => (row.ssh && !row.sandbox ? row.ssh : '(this machine)'), shrink: 1 },
        {
          title: 'CONNECTED',
          text: (row) => (row.connected ? 'yes' : 'no'),
          paint: (row) => (row.connected ? colors.green : colors.dim),
        },
        { title: 'PRESET', text: (row) => row.preset, shrink: 1 },
        { title: 'ROOT', text: (row) => row.root, shrink: 2 },
      ],
      rows,
    );
    return print(lines);
  },
} satisfies Command;
