import { existsSync } from 'node:fs';
import { clusterPackages, unpackPackages } from '../../src/sandbox/packages.js';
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
}

const releaseBySlurm = { '20': 'bullseye', '24': 'trixie', newest: 'sid' };
const accountingPackages = ['slurmdbd', 'mariadb-server'];

/** The programs of a test cluster. */
export async function clusterSoftware(options: SoftwareOptions) {
  const software = await debianSoftware(options);
  return options.oldTools ? { ...software, layers: [await oldToolsLayer(), ...software.layers] } : software;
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
