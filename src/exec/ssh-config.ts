import { fileURLToPath } from 'node:url';
import { SortieError } from '../core/errors.js';
import { slugOf } from '../plan/ids.js';
import type { RunReader } from '../runs/reader.js';
import type { ClusterSpec } from '../spec/resolved.js';
import type { CallOptions } from '../state/options.js';
import type { Agent } from '../transport/agent.js';
import { prepareSshAccess } from './sshd.js';

/** An editor starts ssh without the shell's variables, so the block repeats those that say where sortie's files are. */
const PATH_VARIABLES = ['SORTIE_CONFIG', 'XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_CACHE_HOME', 'XDG_RUNTIME_DIR'];

/** The block names no node and no id: `sortie ssh-proxy` finds the allocation again for each connection. */
export async function sshConfigFor(
  services: { agent: Agent; reader: RunReader; cluster: ClusterSpec; cacheKey: string },
  id: string,
  { signal }: CallOptions,
): Promise<string> {
  const { reader, cluster } = services;
  const { kind, name } = reader.status(id);
  if (kind !== 'allocation') {
    throw new SortieError('usage', `${id} is not an allocation.`, { hint: `For a terminal: sortie shell ${id}` });
  }
  const { settings } = await prepareSshAccess(services, signal);
  const variables = PATH_VARIABLES.filter((each) => process.env[each]).map((each) => `${each}=${process.env[each]}`);
  const cli = fileURLToPath(new URL('./cli.cjs', import.meta.url));
  const proxy = ['env', ...variables, process.execPath, cli, 'ssh-proxy', `--on=${cluster.name}`, '--', name];
  // The block must not take over the name by which sortie reaches the login node.
  const alias = slugOf(name) === cluster.ssh?.host ? `${slugOf(name)}-job` : slugOf(name);
  const lines = [...settings, `ProxyCommand ${proxy.map(quoted).join(' ')}`];
  return `Host ${alias}\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

const quoted = (word: string) =>
  /^[\w./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''").replaceAll('%', '%%')}'`;
