import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runProcess } from '../support/process.js';
import { cli } from '../support/repository.js';
import { newUser } from '../support/user.js';

test.for([
  ['an empty', 0o755],
  ['an unreadable', 0o000],
])('with only %s folder on the PATH, the hint is to install ssh', async ([, mode]) => {
  const user = await newUser();
  user.write({ [user.env.SORTIE_CONFIG]: 'clusters: {lab: {ssh: lab.invalid}}' });
  const folder = join(user.home, 'bin');
  mkdirSync(folder, { mode });
  // In a user namespace, root too is kept out of the folder.
  const words = ['--map-user=1000', '/usr/bin/env', `PATH=${folder}`, process.execPath, cli, 'ls', '--json'];
  const { stdout } = await runProcess('/usr/bin/unshare', words, { env: user.env });
  expect(JSON.parse(stdout).error).toMatchObject({ code: 'connection_failed', hint: 'Install the OpenSSH client.' });
});
