import { fileURLToPath } from 'node:url';
import { SortieError } from '../../errors.js';
import { slugOf } from '../../plan/ids.js';
import type { CallOptions } from '../api.js';
import { knownStatus } from '../observe.js';
import type { Site } from '../site.js';
import { prepareAccess } from './sshd.js';

/** An editor starts ssh without the shell's variables. */
const PLACES = ['SORTIE_CONFIG', 'XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_CACHE_HOME', 'XDG_RUNTIME_DIR'];

/** The block names no node and no id: `sortie ssh-proxy` finds the allocation anew for each connection. */
export async function sshConfigFor(site: Site, id: string, { signal }: CallOptions): Promise<string> {
  const { kind, name } = knownStatus(site, id);
  if (kind !== 'allocation')
    throw new SortieError('usage', `${id} is not an allocation.`, { hint: `For a terminal: sortie shell ${id}` });
  const { settings } = await prepareAccess(site, signal);
  const places = PLACES.flatMap((variable) => (process.env[variable] ? `${variable}=${process.env[variable]}` : []));
  const cli = fileURLToPath(new URL('./cli.cjs', import.meta.url));
  const proxy = ['env', ...places, process.execPath, cli, 'ssh-proxy', `--on=${site.spec.name}`, '--', name];
  const alias = slugOf(name) === site.spec.ssh?.host ? `${slugOf(name)}-job` : slugOf(name);
  const lines = [...settings, `ProxyCommand ${proxy.map(quoted).join(' ')}`];
  return `Host ${alias}\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

const quoted = (word: string) =>
  /^[\w./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''").replaceAll('%', '%%')}'`;
