import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { condaEnvironment } from '../support/programs.js';
import { userWithExample } from './example.js';

const lab = await startCluster({ path: [`${await condaEnvironment('pytorch', ['pytorch-cpu', 'numpy'])}/bin`] });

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
