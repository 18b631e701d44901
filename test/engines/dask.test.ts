import { expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { condaEnvironment } from '../support/programs.js';
import { userWithExample } from './example.js';

const bin = `${await condaEnvironment('dask', ['dask-core', 'distributed'])}/bin`;
const lab = await startCluster({ path: [bin] });

const answerOf = ({ workers }) => ({ pi: expect.closeTo(Math.PI, 9), hosts: workers.map(({ host }) => host).sort() });

test('a client inside the job computes on both workers', async () => {
  const user = await userWithExample(lab, 'dask');
  const { code, stdout, stderr } = await user.sortie(['run']);
  expect(code, stdout + stderr).toBe(0);
  const [{ groups }] = await user.json(['status']);
  expect(JSON.parse((await user.sortie(['logs', '--group', 'controller'])).stdout)).toEqual(answerOf(groups));
});

test('so does a client on the laptop, through a forwarded port', async () => {
  const user = await userWithExample(lab, 'dask');
  const up = await user.sortie(['up', 'dask']);
  expect(up.code, up.stderr).toBe(0);
  const [, port] = /^scheduler: \S+:(\d+)$/m.exec(up.stdout);
  const forward = user.start(['forward', 'dask', port]);
  const address = await until(() => forward.stdout.trim(), 'the local address');
  const client = await runProcess(`${bin}/python`, ['client.py', address], { cwd: user.project });
  expect(client.code, client.stderr).toBe(0);
  const [{ groups }] = await user.json(['status']);
  expect(JSON.parse(client.stdout)).toEqual(answerOf(groups));
  expect((await user.sortie(['down', 'dask'])).code).toBe(0);
  await forward.ended;
});
