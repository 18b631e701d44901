// A session's operations share one shell and take turns to write. However one ends, the others must be served.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import messages from '../../remote/common/messages.sh';
import { siteOf } from '../../src/client/cluster.js';
import { startCommand } from '../../src/transport/command.js';
import { text } from '../../src/transport/session.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();

async function newSession() {
  const user = await newUser(lab);
  const session = await siteOf(await user.connect()).link.session();
  const ask = async (operation, ...args) => text(await session.call(operation, args).result);
  return { session, ask };
}

test('commands that are stopped while they print leave the session answering', async () => {
  const { session, ask } = await newSession();
  for (let round = 0; round < 30; round++) {
    const command = startCommand(session, 'stream_login', ['yes']);
    await once(command.stdout.resume(), 'data');
    command.stop();
    expect(await ask('printf', 'alive')).toBe('alive');
  }
});

test('commands that are stopped as they start all end, and the session does not', async () => {
  const { session, ask } = await newSession();
  for (let round = 0; round < 100; round++) {
    for (let at = 0; at < 4; at++) startCommand(session, 'stream_login', ['sleep', '987']).stop();
    expect(await ask('printf', 'alive')).toBe('alive');
  }
  const sleeping = 'cat /proc/[0-9]*/cmdline 2>/dev/null | tr "\\0" " " | grep -c "sleep 98[7]"; true';
  await until(async () => (await ask('sh', '-c', sleeping)) === '0\n');
});

test('an operation that is held up for long in the queue still gets its turn, and passes it on', async () => {
  const { ask } = await newSession();
  // Longer than a pulse, as behind one frame on a poor link.
  const holdUp = `hold_up() {
      (has_turn=0; say out late) &
      until [[ $(</proc/$!/stat) == *') S '* ]]; do :; done
      kill -STOP $!
    }
    send out hold_up
    sleep 6
    kill -CONT $!
    wait $!`;
  expect(await ask('eval', holdUp)).toBe('late');
  expect(await ask('printf', 'alive')).toBe('alive');
});

test('a shell that has opened many pipes waits for none of their makers', () => {
  // With a child left, bash would wait for ever for a process whose end it has missed.
  const shell = `${messages}
    sleep 60 >/dev/null 2>&1 & child=$!
    disown
    for ((at = 0; at < 1500; at++)); do open_pipe pipe; exec {pipe}>&-; done
    wait
    kill $child && echo prompt`;
  const contended = 'for at in 1 2 3 4; do bash --norc -c "$1" & done; wait';
  const { stdout } = spawnSync('bash', ['--norc', '-c', contended, 'bash', shell], { encoding: 'utf8' });
  expect(stdout).toBe('prompt\n'.repeat(4));
});
