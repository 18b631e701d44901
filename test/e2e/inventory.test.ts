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
