import { describe, expect, test } from 'vitest';
import { survivesMishaps } from '../chaos/packed.js';
import { startCluster } from '../support/cluster.js';
import { startProcess } from '../support/process.js';
import { newUser, until } from '../support/user.js';
import { growthTests } from './growth.js';
import { memoryTests } from './memory.js';
import { tour } from './tour.js';

// Caches outlast the tests, so whatever waits for one to expire fails.
const lab = await startCluster({
  virtualMachine: { nfsOptions: ['actimeo=3600'], ordinaryUser: true },
  slurmConf: ['PartitionName=short Nodes=ALL MaxTime=3', 'KillWait=30'],
});

describe('the site', () => {
  test.for(['login', 'cpu01', 'cpu02', 'gpu01', 'gpu02'])('has its home on NFS on %s', async (node) => {
    expect((await lab.sh('stat --file-system --format=%T ~', { node })).stdout).toBe('nfs\n');
  });

  test('gives each host caches of its own', async () => {
    // One process looks both times, because each new login makes the NFS client ask the server again.
    const look = 'if [ -e cached/new ]; then echo there; else echo missing; fi';
    await lab.sh('mkdir cached');
    const node = startProcess(...lab.commandOn('cpu01', ['bash', '-c', `${look}; read -r; ${look}`]));
    await until(() => node.stdout, 'the first look');
    await lab.sh('mkdir cached/new');
    node.stdin.end();
    expect((await node.ended).stdout).toBe('missing\nmissing\n');
    expect((await lab.sh(look, { node: 'cpu02' })).stdout).toBe('there\n');
  });

  test('kills a process that passes its memory limit, and no other', async () => {
    const use = (megabytes: number) => lab.sh(`srun --mem 100M python3 -c 'b"x" * (${megabytes} << 20)'`);
    expect(await use(20)).toMatchObject({ code: 0 });
    expect((await use(200)).stderr).toContain('Detected 1 oom_kill event');
  });

  test("lets a job open its own GPU's device, and no other", async () => {
    const { stderr } = await lab.sh('srun -w gpu01 --gres gpu:1 cat /run/cluster/dev/gpu[01]');
    // The first error comes from the missing driver, which is asked only once the limit has allowed the access.
    expect(stderr).toMatch(/gpu0: No such device or address\n.*gpu1: Operation not permitted/);
  });
});

const user = await newUser(lab);
tour(lab, user);
memoryTests(lab, user);

describe('a packed sweep', { timeout: 400_000 }, () => {
  test('loses no task to a killed or preempted worker, and repeats none', () =>
    survivesMishaps(lab, user, [
      ['kill', 0],
      ['preempt', 1],
    ]));

  test('fails only the task that is killed for memory', async () => {
    const use = ['python3', '-c', 'b"x" * ({size} << 20)'];
    const { tasks } = await user.json([
      'run',
      '--sweep',
      'size=1,400,2',
      '--workers',
      '1',
      '--memory',
      '150M',
      '--',
      ...use,
    ]);
    expect(tasks.map(({ state }) => state)).toEqual(['completed', 'out_of_memory', 'completed']);
  });
});
growthTests(lab, user);
