import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { condaEnvironment } from '../support/programs.js';
import { repository } from '../support/repository.js';
import { userWithExample } from './example.js';

const lab = await startCluster({ path: [`${await condaEnvironment('python', ['python'])}/bin`] });

test('a controller on the laptop spreads work over every server of two groups, and releases them', async () => {
  const user = await userWithExample(lab, 'controller');
  // Beside the project, where the package is installed.
  const program = join(user.project, '..', 'controller.mjs');
  mkdirSync(join(program, '../node_modules'));
  symlinkSync(repository, join(program, '../node_modules/sortie'));
  const source = readFileSync(join(user.project, 'controller.mts'), 'utf8');
  user.write({ [program]: transformSync(source, { loader: 'ts' }).code });

  const ended = await runProcess(process.execPath, [program], { cwd: user.project, env: user.env });
  expect(ended).toMatchObject({ code: 0, stdout: '454396537\n', stderr: '' });
  const [run] = await user.json(['status', 'primes']);
  expect([run.done, run.nodes.length]).toEqual([true, 2]);
  const served = (await user.sortie(['logs'])).stdout.match(/^\S+(?=.*"POST .* 200)/gm);
  expect(served).toHaveLength(20);
  expect([...new Set(served)].sort()).toEqual(['[adders.0]', '[adders.1]', '[finders.0]', '[finders.1]']);
});
