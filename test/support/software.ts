import { existsSync } from 'node:fs';
import { clusterPackages, unpackPackages } from '../../src/sandbox/packages.js';
import { debian13 } from './debian13.js';
import { sharedPackages } from './repository.js';

export interface SoftwareOptions {
  /** MariaDB and slurmdbd, with limits enforced. The user's account is `research`. */
  accounting?: boolean;
  shell?: 'tcsh' | 'fish' | 'zsh';
  /** More Debian packages for every host. */
  packages?: string[];
}

const accountingPackages = ['slurmdbd', 'mariadb-server', 'mariadb-server-core'];

/** The programs of a test cluster: the machine's release, or Debian 13 if SORTIE_TEST_SLURM is 24. */
export async function clusterSoftware({ accounting, shell, packages = [] }: SoftwareOptions) {
  const version = process.env.SORTIE_TEST_SLURM;
  if (version && version !== '24') throw new Error(`SORTIE_TEST_SLURM can be 24 or unset, not ${version}.`);
  const extras = [shell ? [shell] : [], packages];
  if (version) return debian13([...clusterPackages, ...accountingPackages], extras.flat());
  const python = existsSync('/usr/bin/python3') ? [] : ['python3'];
  const sets = [clusterPackages, python, accounting ? accountingPackages : [], ...extras].filter(
    (set) => set.length > 0,
  );
  const layers = await Promise.all(sets.map((set) => unpackPackages(set, { onNote, cache: sharedPackages })));
  return { layers: [...new Set(layers)], path: [] };
}

const onNote = (text: string) => console.error(text);
