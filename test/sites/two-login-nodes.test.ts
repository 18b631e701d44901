import { describe, expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { newUser } from '../support/user.js';
import { tour } from './tour.js';

const lab = await startCluster({ loginNodes: 2 });
const user = await newUser(lab);
const ssh = async (command: string) => (await runProcess('ssh', ['-F', lab.sshConfigFile, lab.host, command])).stdout;

/** sortie keeps its connection, and so its login node, until this closes it. */
async function logOut() {
  const { code, stderr } = await user.sortie(['cluster', 'logout', 'lab']);
  expect(code, stderr).toBe(0);
}

describe('the site', () => {
  test('sends connections to two hosts in turn, which share the home folder and not /tmp', async () => {
    const first = await ssh('touch ~/mark /tmp/mark; hostname');
    const second = await ssh('ls ~/mark /tmp/mark; hostname');
    expect([first, second]).toEqual(['login\n', `${lab.home}/mark\nlogin2\n`]);
  });

  test('moves sortie to the other host after a logout', async () => {
    const host = async () => (await user.sortie(['exec', '--login', '--', 'hostname'])).stdout;
    const first = await host();
    await logOut();
    expect([first, await host()].sort()).toEqual(['login\n', 'login2\n']);
  });
});

tour(lab, user, { beforeCommand: logOut });
