import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

/** Answers only when the caller has finished, so it needs half a connection to close. */
const server = `
require('node:net').createServer({ allowHalfOpen: true }, (socket) => {
  const heard = [Buffer.from(require('node:os').hostname() + ':')];
  socket.on('error', () => {}).on('data', (chunk) => heard.push(chunk)).on('end', () => socket.end(Buffer.concat(heard)));
}).listen(process.env.SORTIE_PORT, process.env.SORTIE_BIND);`;

const ask = (socket, question) => text(socket.end(question));

const lab = await startCluster({ sshdConf: ['AllowTcpForwarding no'] });
const user = await newUser(lab);
user.write({ 'server.js': server });
const cluster = await user.connect();
const worker = { nodes: 1, run: 'node server.js', port: 'auto' };
const job = {
  name: 'dev',
  groups: { open: { ...worker, nodes: 2, features: ['avx2'] }, shy: { ...worker, bind: '127.0.0.2', gpus: 1 } },
};
const dev = await cluster.up(job, { cwd: user.project });
const { groups } = await dev.status();

test.concurrent('dial reaches every worker, also one that listens on loopback', async () => {
  for (const worker of [...groups.open, ...groups.shy]) {
    expect(await ask(await dev.dial(worker), 'hi')).toBe(`${worker.host}:hi`);
  }
  const bytes = randomBytes(5_000_000);
  const answer = await buffer((await dev.dial(groups.shy[0])).end(bytes));
  expect(answer.subarray(-bytes.length).equals(bytes)).toBe(true);
  await expect(dev.dial(9)).rejects.toMatchObject({ code: 'connection_failed' });
  await expect(dev.dial(70_000)).rejects.toMatchObject({ code: 'usage' });
});

test.concurrent("exec runs on a group's nodes", async () => {
  for (const group of ['open', 'shy']) {
    const results = await dev.exec(['bash', '-c', 'echo $HOSTNAME $SORTIE_GROUP'], { group });
    expect(results.map(({ stdout }) => stdout)).toEqual(groups[group].map(({ host }) => `${host} ${group}\n`));
  }
  await expect(dev.exec(['true'], { group: 'none' })).rejects.toMatchObject({ hint: 'Its groups are open, shy.' });
});

test.concurrent('forward serves several callers until it is closed', async () => {
  const [worker] = groups.shy;
  const tunnel = await dev.forward(worker);
  const answers = await Promise.all(['a', 'b', 'c'].map((word) => ask(connect(tunnel.port, tunnel.host), word)));
  expect(answers).toEqual(['a', 'b', 'c'].map((word) => `${worker.host}:${word}`));
  await expect(dev.forward(worker, { localPort: tunnel.port })).rejects.toThrow('in use');
  await tunnel.close();
  await tunnel.closed;
  await expect(once(connect(tunnel.port, tunnel.host), 'connect')).rejects.toThrow('ECONNREFUSED');
});

test.concurrent('expose lets every node call the laptop', async () => {
  const home = createServer((socket) => socket.end('laptop')).listen(0, '127.0.0.1');
  await once(home, 'listening');
  const tunnel = await dev.expose(home.address().port);
  const call = ['bash', '-c', `cat </dev/tcp/${tunnel.host}/${tunnel.port}`];
  expect((await dev.exec(call, { all: true })).map(({ stdout }) => stdout)).toEqual(['laptop', 'laptop', 'laptop']);
  await tunnel.close();
  home.close();
  const isOpen = async () => (await lab.sh(`: </dev/tcp/${tunnel.host}/${tunnel.port}`)).code === 0;
  await until(async () => !(await isOpen()));
});

test.concurrent('sortie forward serves a job from elsewhere, and ends with it', async () => {
  const script = `#!/bin/bash\nSORTIE_PORT=8123 SORTIE_BIND=127.0.0.1 node ${user.project}/server.js`;
  const job = (await lab.sh('sbatch --parsable', { input: script })).stdout.trim();
  await until(async () => (await user.json(['status', job]))[0]?.state === 'running');
  const forward = user.start(['forward', job, '0:8123']);
  const port = Number(await until(() => /^127\.0\.0\.1:(\d+)/.exec(forward.stdout)?.[1]));
  const answer = await until(() => ask(connect(port, '127.0.0.1'), 'hi').catch(() => ''));
  expect(answer).toMatch(/^\w+0\d:hi$/);
  await user.sortie(['cancel', job]);
  expect((await forward.ended).stderr).toContain('has ended');
});

test('tunnels outlast a lost link', async () => {
  const [worker] = groups.open;
  const home = createServer((socket) => socket.end('laptop')).listen(0, '127.0.0.1');
  await once(home, 'listening');
  const [inward, outward] = await Promise.all([dev.forward(worker), dev.expose(home.address().port)]);
  lab.link.cut();
  const answer = await until(() => ask(connect(inward.port, inward.host), 'hi').catch(() => ''));
  expect(answer).toBe(`${worker.host}:hi`);
  await until(async () => (await lab.sh(`cat </dev/tcp/${outward.host}/${outward.port}`)).stdout === 'laptop');
  home.close();
  await cluster.close();
  await Promise.all([inward.closed, outward.closed]);
});
