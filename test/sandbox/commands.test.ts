import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

test.concurrent("the commands on the sandbox's page work", async () => {
  const user = await newUser();
  const [, example] = /```sh\n(.*?)\n```/s.exec(readFileSync(join(repository, 'docs/sandbox.md'), 'utf8'));
  let output = '';
  for (const line of example.split('\n')) {
    const { code, stdout, stderr } = await user.sortie(line.split(' ').slice(1));
    expect(code, `${line}\n${stderr}`).toBe(0);
    output += stdout;
  }
  expect(output).toMatch(/cpu01\n/);
  expect(output).toMatch(/cpu02\n/);
});

test.concurrent("the demo's run can be read and pulled after a restart", async () => {
  const user = await newUser();
  cpSync(join(repository, 'examples/hello'), user.project, { recursive: true });
  const run = await user.json(['run', '--on', 'sandbox']);
  expect(run).toMatchObject({ state: 'completed', cluster: 'sandbox' });
  await user.sortie(['sandbox', 'down']);
  await user.sortie(['sandbox', 'up']);
  expect((await user.sortie(['logs', run.id])).stdout).toContain('Hello from rank 1 of 2 on cpu02');
  await user.sortie(['pull', run.id]);
  expect(readFileSync(join(user.project, run.id, 'result.txt'), 'utf8')).toBe('The sum of 1 to 1000 is 500500\n');
});
