// npm run bench [-- SECTION...]: prints the tables of docs/performance.md.
import { cpus, totalmem } from 'node:os';
import { cleanUp } from '../../test/support/cleanup.js';
import { startCluster } from '../../test/support/cluster.js';
import { installPackage } from '../../test/support/package.js';
import { provide } from '../steps.js';
import { functions } from './functions.js';
import { largeSweeps, load, manyFiles, manyRelaunches, manyRuns } from './growth.js';
import { largeFile } from './large-file.js';
import { packed } from './packed.js';
import { python } from './python.js';
import { bulk, following, launching, withSlowProfile } from './speed.js';
import { syncing } from './sync.js';
import { tasks } from './tasks.js';
import { vanishing } from './vanishing.js';

const sections = {
  launching,
  profile: withSlowProfile,
  sync: syncing,
  following,
  bulk,
  files: manyFiles,
  relaunches: manyRelaunches,
  'large-file': largeFile,
  runs: manyRuns,
  sweeps: largeSweeps,
  packed,
  functions,
  tasks,
  load,
  vanishing,
  python,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sections);
const unknown = chosen.find((name) => !(name in sections));
if (unknown) {
  console.error(`There is no section ${unknown}. The sections: ${Object.keys(sections).join(', ')}.`);
  process.exit(2);
}

// Reading extra certificates would add 50 ms to every start of Node.
delete process.env.NODE_EXTRA_CA_CERTS;
await provide({
  ssh: 'openssh-client',
  'ssh-keygen': 'openssh-client',
  git: 'git',
  rsync: 'rsync',
  script: 'bsdutils',
});
try {
  const [lab, installed] = await Promise.all([
    startCluster({ packages: ['parallel', 'rsync'], slurmConf: ['MaxJobCount=200000', 'MinJobAge=5'] }),
    installPackage('tarball'),
  ]);
  lab.link.setRtt(80);
  const slurm = (await lab.sh('sinfo --version')).stdout.trim();
  console.log(
    `${cpus().length} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}, ${slurm}`,
  );
  for (const name of chosen) await sections[name](lab, installed);
} finally {
  await cleanUp();
}
