import { copyFileSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clusterPackages, unpackPackages } from '../../src/sandbox/packages.js';
import { cleanUpLater } from './cleanup.js';
import { debianSystem } from './debian.js';
import { oldToolsLayer } from './old-tools.js';
import { sharedPackages } from './repository.js';

export interface SoftwareOptions {
  /** MariaDB and slurmdbd, with limits enforced. The user's account is `research`. */
  accounting?: boolean;
  shell?: 'tcsh' | 'fish' | 'zsh';
  /** More Debian packages for every host. */
  packages?: string[];
  /** Takes every program from the Debian release with this Slurm. Default: SORTIE_TEST_SLURM, or else the machine's. */
  slurm?: keyof typeof releaseBySlurm;
  /** bash 4.4 and old GNU tools take the place of those in /usr/bin. */
  oldTools?: boolean;
  /** Bash to put in front of programs in /usr/bin, where sortie's own shell in a job looks first. */
  systemWrappers?: Record<string, string>;
}

const releaseBySlurm = { '20': 'bullseye', '24': 'trixie', newest: 'sid' };
const accountingPackages = ['slurmdbd', 'mariadb-server'];

/** The programs of a test cluster. */
export async function clusterSoftware(options: SoftwareOptions) {
  const software = await debianSoftware(options);
  const layers = [...software.layers];
  if (options.oldTools) layers.unshift(await oldToolsLayer());
  if (options.systemWrappers) layers.unshift(wrapperLayer(options.systemWrappers));
  return { ...software, layers };
}

function wrapperLayer(wrappers: Record<string, string>) {
  const layer = mkdtempSync('/var/tmp/sortie-wrappers-');
  cleanUpLater('file', async () => rmSync(layer, { recursive: true }));
  mkdirSync(join(layer, 'usr/bin'), { recursive: true });
  for (const [name, body] of Object.entries(wrappers)) {
    const path = join(layer, 'usr/bin', name);
    copyFileSync(`/usr/bin/${name}`, `${path}.real`);
    writeFileSync(path, `#!/bin/bash\n${body}\nexec -a ${name} /usr/bin/${name}.real "$@"\n`, { mode: 0o755 });
  }
  return layer;
}

async function debianSoftware({ accounting, shell, packages = [], slurm }: SoftwareOptions) {
  const version = slurm ?? process.env.SORTIE_TEST_SLURM;
  if (version && !Object.hasOwn(releaseBySlurm, version)) {
    throw new Error(`SORTIE_TEST_SLURM can be ${Object.keys(releaseBySlurm).join(', ')} or unset, not ${version}.`);
  }
  const extras = [shell ? [shell] : [], packages];
  if (version) return debianSystem(releaseBySlurm[version], [...clusterPackages, ...accountingPackages], extras.flat());
  const python = existsSync('/usr/bin/python3') ? [] : ['python3'];
  const sets = [
    clusterPackages,
    python,
    accounting ? [...accountingPackages, 'mariadb-server-core'] : [],
    ...extras,
  ].filter((set) => set.length > 0);
  const layers = await Promise.all(sets.map((set) => unpackPackages(set, { onNote, cache: sharedPackages })));
  return { layers: [...new Set(layers)], path: [] };
}

const onNote = (text: string) => console.error(text);
