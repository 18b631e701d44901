import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { condaEnvironment } from '../support/programs.js';
import { userWithExample } from './example.js';

const openMpi = await condaEnvironment('mpi', ['openmpi', 'gcc_linux-64']);
const mpich = await condaEnvironment('mpich', ['mpich', 'gcc_linux-64']);
// Slurm loads PMIx by the name that only the development package has.
const lab = await startCluster({ path: [`${openMpi}/bin`], packages: ['libpmix-dev'] });

const report = (nodes) =>
  [0, 1, 2, 3].map((rank) => `rank ${rank} of 4 on ${nodes[rank >> 1]}: pi is ${Math.PI.toFixed(9)}`);
const reported = (log) => log.match(/rank \d.*/g)?.sort();

test('each rank of an MPI program sees the full world', async () => {
  const user = await userWithExample(lab, 'mpi');
  const { code, stdout, stderr } = await user.sortie(['run']);
  expect(code, stdout + stderr).toBe(0);
  const [{ nodes }] = await user.json(['status']);
  expect(reported(stdout)).toEqual(report(nodes));
});

test.for([
  ['alike', {}],
  ['unlike', { cpus: 2 }],
])('a group beside an %s one is an MPI world of its own', async ([, resources]) => {
  const user = await userWithExample(lab, 'mpi');
  const groups = { other: { run: 'true', ...resources }, solvers: { nodes: 2, run: './pi' } };
  user.write({ 'sortie.yaml': JSON.stringify({ ranks: 2, mpi: 'pmix', setup: 'mpicc -o pi pi.c', groups }) });
  const { code, stdout, stderr } = await user.sortie(['run']);
  expect(code, stdout + stderr).toBe(0);
  const [run] = await user.json(['status']);
  expect(reported(stdout)).toEqual(report([...new Set(run.groups.solvers.map(({ host }) => host))]));
});

test('MPICH finds its world by pmi2, which needs a file descriptor that srun hands down', async () => {
  const user = await userWithExample(lab, 'mpi');
  const flags = ['--mpi', 'pmi2', '--setup', `PATH=${mpich}/bin:$PATH mpicc -o pi pi.c`, '-e', 'UCX_TLS=tcp,self'];
  const { code, stdout, stderr } = await user.sortie(['run', ...flags]);
  expect(code, stdout + stderr).toBe(0);
  const [{ nodes }] = await user.json(['status']);
  expect(reported(stdout)).toEqual(report(nodes));
});
