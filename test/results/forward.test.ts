import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();

async function heldRun(run: string | string[]) {
  const user = await newUser(lab, { cluster: { defaults: { memory: '200M' } } });
  const held = await (await user.connect()).submit({ sbatch: { hold: true }, run }, { cwd: user.project });
  return { user, held };
}

test.concurrent('forward waits for a queued run, and then reaches it', async () => {
  const port = 20_000 + (process.pid % 10_000);
  const server = `require('node:net').createServer((socket) => socket.end('hello')).listen(${port})`;
  const { user, held } = await heldRun(['node', '-e', server]);
  const forward = user.start(['forward', held.id, `0:${port}`, '--node', '0']);
  await until(() => forward.stderr.includes(`Waiting for ${held.id} to start`));
  await lab.sh(`scontrol release ${held.snapshot.slurmIds[0]}`);
  const [, localPort] = await until(() => /:(\d+)\n/.exec(forward.stdout));
  await until(async () => (await text(connect(Number(localPort), '127.0.0.1')).catch(() => '')) === 'hello');

  const second = held.forward(port, { node: 1 });
  await expect(second).rejects.toThrow('has 1 node');
});

test.concurrent('the wait ends when the run is cancelled, or the caller gives up', async () => {
  const { held } = await heldRun('true');
  const giveUp = new AbortController();
  const abandoned = held.forward(8888, { signal: giveUp.signal }).catch(({ code }) => code);
  const waiting = held.forward(8888).catch(({ code }) => code);
  await expect(held.forward(70_000)).rejects.toThrow('is not a port');
  await held.status();
  giveUp.abort();
  expect(await abandoned).toBe('aborted');
  await held.cancel();
  expect(await waiting).toBe('ended');
});
