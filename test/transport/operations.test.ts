// A session's operations share one shell and take turns to write. However one ends, the others must be served.
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';

import { operations } from '../../src/protocol/operations.js';
import { startCommand } from '../../src/transport/command.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();

async function newSession() {
  const user = await newUser(lab);
  const session = await (await user.connect()).agent.session();
  const start = (...command) => startCommand(session, operations.login, { command });
  const ask = async (...command) => {
    const { stdin, stdout, stderr, exitCode } = start(...command);
    stdin.end();
    stderr.resume();
    const [output] = await Promise.all([text(stdout), exitCode]);
    return output;
  };
  return { start, ask };
}

test('commands that are stopped while they print leave the session answering', async () => {
  const { start, ask } = await newSession();
  for (let round = 0; round < 30; round++) {
    const command = start('yes');
    await once(command.stdout.resume(), 'data');
    command.stop();
    expect(await ask('printf', 'alive')).toBe('alive');
  }
});

test('commands that are stopped as they start all end, and the session does not', async () => {
  const { start, ask } = await newSession();
  for (let round = 0; round < 100; round++) {
    for (let at = 0; at < 4; at++) start('sleep', '987').stop();
    expect(await ask('printf', 'alive')).toBe('alive');
  }
  const sleeping = 'cat /proc/[0-9]*/cmdline 2>/dev/null | tr "\\0" " " | grep -c "sleep 98[7]"; true';
  await until(async () => (await ask('sh', '-c', sleeping)) === '0\n');
});
