import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { condaEnvironment } from './programs.js';

/** The oldest that conda-forge has. */
const oldVersions = {
  bash: '4.4.18',
  coreutils: '8.31',
  findutils: '4.6.0',
  tar: '1.32',
  sed: '4.7',
  gzip: '1.10',
};

/** A folder to lay over /usr, which replaces the programs of those packages. */
export async function oldToolsLayer() {
  const packages = Object.entries(oldVersions).map(([name, version]) => `${name}=${version}`);
  const prefix = await condaEnvironment('old-tools', packages);
  const layer = join(prefix, 'layer');
  mkdirSync(join(layer, 'usr/bin'), { recursive: true });
  // Links and not copies, because these programs find their libraries by their real path.
  for (const program of programsOf(prefix)) {
    try {
      symlinkSync(join(prefix, program), join(layer, 'usr', program));
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
  }
  return layer;
}

/** Paths such as `bin/tar`. The programs of the packages' dependencies are left out. */
function programsOf(prefix: string): string[] {
  const records = join(prefix, 'conda-meta');
  return readdirSync(records)
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(join(records, name), 'utf8')))
    .filter(({ name }) => name in oldVersions)
    .flatMap(({ files }) => files.filter((path) => /^bin\/[^/]+$/.test(path)));
}
