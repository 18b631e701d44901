import { clusterPackages, unpackPackages } from '../../src/sandbox/packages.js';
import type { ClusterOptions } from './cluster.js';
import { sharedPackages } from './repository.js';

const accountingPackages = ['slurmdbd', 'mariadb-server', 'mariadb-server-core'];
const onNote = (text: string) => console.error(text);

/** The folders of programs that a test cluster runs. */
export async function clusterSoftware({ accounting, shell, packages = [] }: ClusterOptions) {
  const sets = [clusterPackages, accounting ? accountingPackages : [], shell ? [shell] : [], packages];
  const wanted = sets.filter((set) => set.length > 0);
  return {
    layers: [
      ...new Set(await Promise.all(wanted.map((set) => unpackPackages(set, { onNote, cache: sharedPackages })))),
    ],
  };
}
