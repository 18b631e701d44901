import { defaultCluster, LOCAL, SANDBOX } from '../../api/known-clusters.js';
import { sandboxConfig, sandboxStatus } from '../../sandbox/index.js';
import { resolveCluster } from '../../spec/config.js';
import type { ClusterConfig, SshConfig } from '../../spec/types.js';
import { Ssh } from '../../transport/ssh.js';
import { colors } from '../colors.js';
import type { Command } from '../command.js';
import { type Column, table } from '../show/table.js';
import { note, print, printJson } from '../terminal.js';

interface ClusterRow {
  name: string;
  default: boolean;
  ssh: string | null;
  preset: string | null;
  slurmCluster?: string;
  root: string;
  connected: boolean;
  sandbox: boolean;
}

const COLUMNS: Column<ClusterRow>[] = [
  { title: 'NAME', text: (row) => row.name + (row.default ? ' (default)' : '') },
  { title: 'SSH', text: (row) => (row.ssh && !row.sandbox ? row.ssh : '(this machine)'), shrink: 1 },
  {
    title: 'CONNECTED',
    text: (row) => (row.connected ? 'yes' : 'no'),
    color: (row) => (row.connected ? colors.green : colors.dim),
  },
  { title: 'PRESET', text: (row) => row.preset, shrink: 1 },
  { title: 'SLURM CLUSTER', text: (row) => row.slurmCluster ?? null },
  { title: 'ROOT', text: (row) => row.root, shrink: 2 },
];

export default {
  details: 'This command opens no connection.',
  async action({ flags, clusters: { config } }) {
    const preferred = defaultCluster(config);
    const sandbox = config.clusters[SANDBOX] ? undefined : sandboxConfig();
    const entries: Record<string, ClusterConfig> = {
      ...(preferred === LOCAL && { [LOCAL]: {} }),
      ...config.clusters,
      ...(sandbox && { [SANDBOX]: sandbox }),
    };
    const rows = await Promise.all(
      Object.entries(entries).map(([name, entry]) =>
        describeCluster(name, entry, { isDefault: name === preferred, isSandbox: entry === sandbox }),
      ),
    );
    if (flags.json) return printJson(rows);
    if (!rows.length) return note('No clusters yet. Add one with: sortie cluster add NAME --ssh user@host');
    return print(await table(COLUMNS, rows));
  },
} satisfies Command;

async function describeCluster(
  name: string,
  entry: ClusterConfig,
  { isDefault, isSandbox }: { isDefault: boolean; isSandbox: boolean },
): Promise<ClusterRow> {
  const { ssh, slurmCluster, root } = await resolveCluster(name, entry);
  let connected = true;
  if (isSandbox) connected = (await sandboxStatus()).running;
  else if (ssh) connected = await new Ssh(ssh).isConnected();
  return {
    name,
    default: isDefault,
    ssh: ssh ? describeTarget(ssh) : null,
    preset: entry.preset ?? null,
    slurmCluster,
    root,
    connected,
    sandbox: isSandbox,
  };
}

/** `[user@]host[:port]` */
const describeTarget = ({ user, host, port }: SshConfig) => (user ? `${user}@` : '') + host + (port ? `:${port}` : '');
