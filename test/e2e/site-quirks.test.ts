// A job gets what it asked for, however the site counts memory and wherever it is submitted from.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { cli } from '../support/repository.js';
import { newUser, until } from '../support/user.js';

const lab = await startCluster();

test('a site that does not track memory is not asked for any', async () => {
  const user = await newUser(await startCluster({ slurmConf: ['SelectTypeParameters=CR_Core', 'DefMemPerCPU=0'] }));
  expect(await user.sortie(['run', '--memory', '100G', '--', 'echo', 'ran'])).toMatchObject({
    code: 0,
    stdout: 'ran\n',
  });
});

test('a site that demands --mem-per-cpu gets the same memory that way', async () => {
  const unwrap = lab.wrap(
    'sbatch',
    '[[ " $*" != *" --mem="* ]] || { echo "sbatch: error: --mem is not allowed, use --mem-per-cpu" >&2; exit 1; }; exec "$REAL" "$@"',
  );
  const user = await newUser(lab);
  expect(await user.sortie(['run', '--memory', '8G', '-c', '4', '--', 'printenv', 'SLURM_MEM_PER_CPU'])).toMatchObject({
    code: 0,
    stdout: '2048\n',
  });
  unwrap();
});

test("a job submitted from inside another has none of the outer job's shape, and outlives it", async () => {
  const user = await newUser(lab);
  const show =
    'until [ -e $GO ]; do sleep 0.1; done; echo $SLURM_CPUS_PER_TASK ${SLURM_MEM_PER_NODE-none} ${CUDA_VISIBLE_DEVICES-none} ${OUTER-none}';
  const inner = [
    'node',
    cli,
    'run',
    '-d',
    '-J',
    'inner',
    '--ranks',
    '2',
    '-c',
    '3',
    '-e',
    `GO=${user.home}/go`,
    '--',
    'sh',
    '-c',
    show,
  ];
  expect(
    (await user.sortie(['run', '-c', '2', '--memory', '1G', '--gpus', '1', '-e', 'OUTER=1', '--', ...inner])).code,
  ).toBe(0);
  writeFileSync(join(user.home, 'go'), '');
  expect((await user.sortie(['logs', '-f', 'inner', '--rank', '1'])).stdout).toBe('3 none none none\n');
});

test('a wait for a limit of the account names its figure, and a request above a limit is refused', async () => {
  const limited = await startCluster({ accounting: true });
  await limited.sh('sacctmgr -i modify user $USER set MaxJobs=1 MaxWall=2:00:00');
  await until(
    async () => (await limited.sh('scontrol show assoc_mgr flags=assoc')).stdout.includes('MaxWallPJ=120'),
    'the limits',
  );
  const user = await newUser(limited);
  expect((await user.json(['run', '-t', '3h', '--', 'true'])).error).toMatchObject({
    code: 'refused',
    message: expect.stringContaining('2h'),
  });
  for (const name of ['first', 'second'])
    await user.sortie(['run', '-d', '-J', name, '-t', '1h', '--', 'sleep', '100']);
  await until(async () => /\b1\b.*job/.test((await user.json(['status', 'second']))[0].reason), 'the reason');
});

test("GPU use is sampled from nvidia-smi's output", async () => {
  const output = readFileSync(join(import.meta.dirname, '../fixtures/nvidia-smi.txt'), 'utf8');
  lab.wrap('nvidia-smi', `printf %s '${output}'`);
  const user = await newUser(lab);
  const { id, directory } = await user.json(['run', '-d', '--gpus', '2', '--', 'sleep', '100']);
  const usage = await until(async () => {
    const [status] = await user.json(['status', id]);
    return status.usage?.gpuPercent !== undefined && status.usage;
  }, 'a GPU sample');
  expect(usage).toMatchObject({ gpuPercent: 50, peakGpuMemoryBytes: 9000 * 2 ** 20, gpuMemoryBytes: 81559 * 2 ** 20 });
  expect(readdirSync(join(directory, '../attempt.1')).filter((name) => name.startsWith('usage'))).toHaveLength(1);
});
