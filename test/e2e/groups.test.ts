import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const files = {
  'worker.js': `const { SORTIE_GROUP, SORTIE_RANK, SORTIE_PORT, SORTIE_BIND, CUDA_VISIBLE_DEVICES = '' } = process.env;
    console.log('serving', SORTIE_GROUP, SORTIE_RANK);
    process.on('SIGTERM', () => { console.log('stopped'); process.exit(); });
    require('net').createServer((s) => s.end([SORTIE_GROUP, SORTIE_RANK, CUDA_VISIBLE_DEVICES && 'gpu'].join(':'))).listen(SORTIE_PORT, SORTIE_BIND);`,
  'ask.sh':
    'for w in ${SORTIE_GROUP_A//,/ } ${SORTIE_GROUP_B_2//,/ }; do cat </dev/tcp/${w%:*}/${w#*:}; echo; done; exit 5',
};
const worker = { run: 'node worker.js', port: 'auto' };

async function runJob(job, more = {}) {
  const user = await newUser(lab);
  user.write({ ...files, ...more, 'sortie.yaml': JSON.stringify(job) });
  const run = await user.json(['run']);
  const log = async (...flags) => (await user.sortie(['logs', ...flags])).stdout;
  return { user, run, log };
}

describe('groups', () => {
  test('start together on their own nodes; the controller reaches every rank and gives the run its code', async () => {
    const { run, log } = await runJob({
      run: 'bash ask.sh',
      groups: { a: { ...worker, nodes: 2 }, 'b-2': { ...worker, nodes: 1 } },
      ranks: 2,
    });
    expect(run).toMatchObject({ state: 'failed', exitCode: 5, slurmIds: [expect.any(String)] });
    expect(await log('--group', 'controller')).toBe('a:0:\na:1:\na:2:\na:3:\nb-2:0:\nb-2:1:\n');
    const workers = [...run.groups.a, ...run.groups['b-2']];
    expect(new Set(workers.map(({ host }) => host)).size).toBe(3);
    expect(new Set(workers.map(({ host, port }) => `${host}:${port}`)).size).toBe(6);
    expect(workers[0].address).toMatch(/^\d+\.\d+\.\d+\.\d+$/);
    expect(await log('--group', 'a', '--rank', '3')).toBe('serving a 3\nstopped\n');
    expect(await log()).toContain('[b-2.1] serving b-2 1\n');
  });

  test('with different resources are one heterogeneous job that behaves the same', async () => {
    const groups = { a: { ...worker, nodes: 1, cpus: 2 }, 'b-2': { ...worker, nodes: 2, gpus: 1, bind: '::' } };
    const { run, log } = await runJob({ run: 'bash ask.sh', groups });
    expect(run).toMatchObject({ exitCode: 5, groups: { 'b-2': [{ host: 'gpu01' }, { host: 'gpu02' }] } });
    expect(await log('--group', 'controller')).toBe('a:0:\nb-2:0:gpu\nb-2:1:gpu\n');
  });

  test('fail with the group, rank, node and last lines of the worker that failed first', async () => {
    const groups = { a: { nodes: 2, run: '[ $SORTIE_RANK = 0 ] && exec sleep 100; echo bad input; exit 3' } };
    const { user, run } = await runJob({ run: 'sleep 100', groups });
    const [status] = await user.json(['status']);
    expect(status).toMatchObject({
      exitCode: 3,
      lastLines: ['bad input'],
      reason: `Rank 1 of a on ${run.nodes[1]} exited with code 3.`,
    });
  });

  test('without a controller end when all workers have', async () => {
    const { run, log } = await runJob({
      groups: {
        a: { nodes: 1, run: 'touch a' },
        b: { nodes: 1, run: 'until [ -e a ]; do sleep 0.1; done; echo last' },
      },
    });
    expect([run.state, await log()]).toEqual(['completed', '[b.0] last\n']);
  });

  test('fail, naming the node, when a port never opens or is taken', async () => {
    const silent = await runJob({
      startTimeout: '12s',
      run: 'true',
      groups: { a: { nodes: 1, run: 'sleep 100', port: 'auto' } },
    });
    expect(silent.run).toMatchObject({
      state: 'failed',
      reason: expect.stringMatching(/of a on (cpu|gpu)0\d.*did not open port/),
    });
    const taken = await runJob({ run: 'true', groups: { a: { nodes: 1, run: 'sleep 100', port: 6818 } } });
    expect(taken.run).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('Port 6818 is already in use'),
    });
  });

  test('are found by a controller that uses the library, and closing its handle cancels nothing', async () => {
    const controller = `import { connect } from ${JSON.stringify(`${repository}/dist/index.js`)};
      const cluster = await connect();
      const { id, groups, cluster: name } = await (await cluster.current()).status();
      await cluster.close();
      console.log(name, id, groups.a[0].host + ':' + groups.a[0].port === process.env.SORTIE_GROUP_A);`;
    const { run, log } = await runJob(
      { run: 'node c.mjs; echo after', groups: { a: { ...worker, nodes: 1 } } },
      { 'c.mjs': controller },
    );
    expect(await log('--group', 'controller')).toBe(`lab ${run.id} true\nafter\n`);
  });
});

describe("on part of a job's nodes, Slurm's PMIx is told the step's nodes, and the program the job's", () => {
  // A rank's first environment is the one that Slurm's MPI plugin read.
  const report = `echo "$HOSTNAME $(grep -z ^SLURM_JOB_NODELIST= /proc/$PPID/environ | cut -zd= -f2 | tr -d '\\0') $SLURM_JOB_NODELIST"`;

  test('for a later group', async () => {
    const { log } = await runJob({ groups: { a: { run: 'true' }, b: { run: report } }, gpus: 1 });
    expect(await log('--group', 'b', '--rank', '0')).toBe('gpu02 gpu02 gpu[01-02]\n');
  });

  test('for a run inside an allocation', async () => {
    const user = await newUser(lab);
    await user.json(['up', 'dev', '--nodes', '2', '--gpus', '1']);
    user.write({ 'sortie.yaml': JSON.stringify({ run: report }) });
    expect((await user.sortie(['run', '--in', 'dev'])).stdout).toMatch(/^(gpu0[12]) \1 gpu\[01-02\]\n$/);
  });
});
