import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { condaEnvironment } from '../support/programs.js';
import { newUser } from '../support/user.js';
import { userWithExample } from './example.js';

const lab = await startCluster({
  path: [`${await condaEnvironment('pytorch', ['pytorch-cpu', 'numpy', 'pytorch-lightning'])}/bin`],
});

// Least squares over all the points, whose mean is 0. No rank's own stretch gives this line.
const xs = Array.from({ length: 240 }, (_, at) => -1 + (2 * at) / 239);
const mean = (of) => xs.reduce((sum, x) => sum + of(x), 0) / xs.length;
const slope = mean((x) => x * Math.exp(x)) / mean((x) => x * x);
const intercept = mean(Math.exp);

test.for([[[]], [['torchrun.yaml']]])('sortie run %s trains on the data of four ranks', async ([file]) => {
  const user = await userWithExample(lab, 'pytorch');
  const { code, stdout, stderr } = await user.sortie(['run', ...file]);
  expect(code, stdout + stderr).toBe(0);
  expect((await user.json(['status']))[0].nodes).toHaveLength(2);
  const [{ result }] = await user.json(['results', file.length > 0 ? 'torchrun' : 'pytorch']);
  expect(result).toEqual({ slope: expect.closeTo(slope, 4), intercept: expect.closeTo(intercept, 4), world: 4 });
});

const LIGHTNING = `import lightning_fabric
fabric = lightning_fabric.Fabric(accelerator='cpu', devices=2)
fabric.launch()
ranks = fabric.all_gather(fabric.global_rank).tolist()
if fabric.is_global_zero:
    print('ranks', ranks)`;

test('Lightning with two devices starts two processes, however it is run', { timeout: 400_000 }, async () => {
  const user = await newUser(lab);
  user.write({ 'fit.py': LIGHTNING });
  await user.json(['up', 'box', '--cpus', '2', '--memory', '4G']);
  user.write({ ssh_config: (await user.sortie(['ssh-config', 'box'])).stdout });
  const fit = ['--', 'python', 'fit.py'];
  const ssh = ['-F', 'ssh_config', 'box', 'cd "$SORTIE_PROJECT" && python fit.py'];
  const ways = {
    run: await user.sortie(['run', '--cpus', '2', '--memory', '4G', ...fit]),
    exec: await user.sortie(['exec', 'box', ...fit]),
    inside: await user.sortie(['run', '--in', 'box', '--cpus', '2', ...fit]),
    ssh: await runProcess('ssh', ssh, { cwd: user.project, env: user.env, input: '' }),
  };
  const ranTwo = { code: 0, stdout: expect.stringContaining('ranks [0, 1]') };
  expect(ways).toMatchObject({ run: ranTwo, exec: ranTwo, inside: ranTwo, ssh: ranTwo });
});
