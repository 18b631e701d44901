import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

test('the inventories show what is free, without busy and drained nodes', async () => {
  const lab = await startCluster();
  const user = await newUser(lab);
  expect(await user.json(['gpus'])).toEqual([
    { cluster: 'lab', type: 'a100', total: 6, free: 6 },
    { cluster: 'lab', type: 'v100', total: 2, free: 2 },
  ]);

  await lab.sh(`scontrol update nodename=gpu02 state=drain reason='bad fan'
    sbatch -p gpu -w gpu01 --gres=gpu:a100:3 -c 2 -J $'busy\\e[31m' -o /dev/null --wrap 'sleep 600'`);
  await until(async () => (await lab.sh('squeue -h -t running')).stdout !== '', 'the job to start');

  expect((await user.sortie(['gpus'])).stdout).toBe('TYPE  FREE  TOTAL\na100     1      6\nv100     0      2\n');
  const nodes = (await user.sortie(['nodes'])).stdout;
  expect(nodes).toMatch(/^gpu01 +mixed +14\/16 .* a100 1\/4 +nvlink/m);
  expect(nodes).toMatch(/^gpu02 +drained +0\/16 .* bad fan$/m);
  expect((await user.sortie(['nodes', 'gpu01'])).stdout).toMatch(/^1 +guest +running +busy$/m);
  expect((await user.json(['nodes', 'gpu1'])).error).toMatchObject({ code: 'not_found', hint: 'Did you mean gpu01?' });

  const partitions = await user.json(['partitions']);
  expect(partitions.filter((each) => each.default)).toHaveLength(1);
  expect(partitions.find(({ name }) => name === 'gpu')).toMatchObject({ cluster: 'lab', nodes: 2, freeCpus: 14 });
  const narrow = await user.sortie(['partitions'], { env: { COLUMNS: '70' } });
  expect(narrow.stdout).toContain('(default)');
  for (const line of narrow.stdout.split('\n')) expect(line.length).toBeLessThanOrEqual(70);
});

test('untyped GPUs, MIG slices and GPUs under shards count as free just when Slurm would hand them out', async () => {
  const lab = await startCluster({
    slurmConf: [
      'GresTypes=gpu,shard',
      'NodeName=cpu01 CPUs=16 RealMemory=32000 Gres=gpu:4',
      'NodeName=cpu02 CPUs=16 RealMemory=32000 Gres=gpu:t4:4,shard:16',
      'NodeName=gpu01 CPUs=16 RealMemory=32000 Gres=gpu:a100:1,gpu:1g.10gb:3',
      'NodeName=gpu02 CPUs=16 RealMemory=32000 Gres=gpu:l4:2,gpu:v100:2,shard:16',
    ],
    gresConf: [
      'NodeName=cpu01 Name=gpu File=/run/cluster/dev/gpu[0-3]',
      'NodeName=cpu02 Name=gpu Type=t4 File=/run/cluster/dev/gpu[0-3]',
      'NodeName=gpu01 Name=gpu Type=a100 File=/run/cluster/dev/gpu0',
      'NodeName=gpu01 Name=gpu Type=1g.10gb File=/run/cluster/dev/gpu[1-3]',
      'NodeName=gpu02 Name=gpu Type=l4 File=/run/cluster/dev/gpu[0-1]',
      'NodeName=gpu02 Name=gpu Type=v100 File=/run/cluster/dev/gpu[2-3]',
      'NodeName=cpu02,gpu02 Name=shard Count=16',
    ],
  });
  const user = await newUser(lab);
  const counts = async () => (await user.json(['gpus'])).map(({ type, free, total }) => `${type} ${free}/${total}`);
  const take = async (node, gres) => {
    const { stdout } = await lab.sh(`sbatch --parsable -w ${node} --gres=${gres} -o /dev/null --wrap 'sleep 600'`);
    const isRunning = async () => (await lab.sh(`squeue -h -t running -j ${stdout.trim()}`)).stdout !== '';
    await until(isRunning, `${gres} on ${node} to be handed out`);
  };

  await take('cpu01', 'gpu:1');
  // Eight shards would fit on two GPUs, but a job's shards lie on one.
  for (const count of [3, 3, 2]) await take('cpu02', `shard:${count}`);
  await take('gpu01', 'gpu:1g.10gb:2');
  for (const gres of ['gpu:l4:2', 'shard:1']) await take('gpu02', gres);
  expect(await counts()).toEqual(['1g.10gb 1/3', 'a100 1/1', 'gpu 3/4', 'l4 0/2', 't4 1/4', 'v100 1/2']);

  for (const { name, gpus } of await user.json(['nodes'])) {
    await take(name, `gpu:${gpus.reduce((sum, { free }) => sum + free, 0)}`);
  }
  expect(await counts()).toEqual(['1g.10gb 0/3', 'a100 0/1', 'gpu 0/4', 'l4 0/2', 't4 0/4', 'v100 0/2']);
});
