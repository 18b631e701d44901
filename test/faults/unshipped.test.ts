// What is on the laptop and does not reach the job: the note before queueing, and the hint after a failure.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();

test.concurrent('a symlink that leaves the project and an LFS pointer are noted by every submission', async () => {
  const user = await newUser(lab);
  user.write({ 'model.pt': `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 123456\n` });
  symlinkSync('../datasets', join(user.project, 'data'));
  const run = ['run', '-d', '--', 'true'];
  for (const args of [['run', '--dry-run', '--', 'true'], run, run, ['up', 'dev']]) {
    const { code, stderr } = await user.sortie(args);
    expect(stderr).toMatch(/"data" -> "..\/datasets"[\s\S]*"model.pt" is a Git LFS pointer/);
    expect(code).toBe(0);
  }
  expect((await user.sortie(['exec', 'dev', '--', 'true'])).stderr).not.toMatch(/symlink|LFS/);
});

test.concurrent.each([
  ['a file', 'data/train.csv', ['--', 'cat', 'data/train.csv']],
  ['a module', 'data', ['--', 'python3', '-c', 'import data.loader']],
  ["a sweep's script", 'data/loader.py', ['--sweep', 'n=1,2', '--', 'python3', 'data/loader.py']],
  ["a pipeline's file", 'data/train.csv', ['steps.yaml']],
])('the hint for %s that was ignored gives a command that works', async (_, path, args) => {
  const user = await newUser(lab);
  const steps = 'jobs:\n  read: {run: cat data/train.csv}\n';
  user.write({ '.gitignore': 'data/\n', 'data/train.csv': '1\n', 'data/loader.py': '\n', 'steps.yaml': steps });
  const { stderr } = await user.sortie(['run', ...args]);
  expect(stderr).toContain(`${path} exists on this machine, but was not shipped, because git ignores it`);
  expect(stderr).not.toContain('Install it');
  const command = /For this run: sortie (.*)/.exec(stderr)?.[1] ?? '';
  expect(await user.json(command.split(' '))).toMatchObject({ state: 'completed' });
});
