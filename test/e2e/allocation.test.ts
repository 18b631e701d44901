import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster, startCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { cli, repository } from '../support/repository.js';
import { AWAIT_SIGNAL } from '../support/signals.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const NEVER = ['--sbatch', 'begin=now+1hour'];
const isQueued = async (job) => (await lab.sh(`squeue -h -t PD,R -j ${job}`)).stdout !== '';
const statusOf = async (user, ref) => (await user.json(['status', ref]))[0];

test.concurrent('the same up, at once or from another laptop, gives the same allocation', async () => {
  const user = await newUser(lab);
  const git = (...args) =>
    runProcess('git', ['-c', 'user.name=x', '-c', 'user.email=x@x', ...args], { cwd: user.project });
  user.write({ file: 'one' });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) await git(...args);
  const up = ['up', 'dev', '-c', '2', '-t', '30m'];
  const [first, second] = await Promise.all([user.json(up), user.json(up)]);
  expect(first).toMatchObject({ id: second.id, kind: 'allocation', ready: true, idleSeconds: 3600 });

  const laptop = await newUser(lab, { cluster: { root: user.root } });
  await git('clone', '.', laptop.project);
  const again = await laptop.sortie(up);
  expect(again.stdout).toMatch(new RegExp(`^${first.nodes[0]} +10\\.77\\.0\\.\\d\n$`));
  expect(again.stderr).toMatch(new RegExp(`${first.id} is ready.*after 1h idle`, 's'));
  laptop.write({ file: 'two' });
  expect((await laptop.sortie(['exec', 'dev', '--', 'cat', 'file'])).stdout).toBe('two');

  expect((await user.json(['up', 'dev', '-c', '3', '-t', '30m'])).error.message).toContain('cpus 2 (now asked: 3)');
  expect((await user.sortie(['status', 'dev'])).stdout).toMatch(/(29|30)m.* left|left.*(29|30)m/);
  expect((await lab.sh(`scontrol show job ${first.slurmIds[0]}`)).stdout).toContain('Requeue=0');

  // The first laptop still remembers the old one.
  await laptop.sortie(['cancel', 'dev']);
  const next = await laptop.json(up);
  expect(next.id).not.toBe(first.id);
  expect((await user.sortie(['exec', 'dev', '--', 'printenv', 'SORTIE_RUN_ID'])).stdout).toBe(`${next.id}\n`);
});

test.concurrent('up does not wait for ever for an old allocation that cannot stop', { timeout: 180_000 }, async () => {
  const own = await startCluster();
  const user = await newUser(own);
  const old = await user.json(['up', 'dev']);
  await own.killNode(old.nodes[0]);
  await user.sortie(['cancel', 'dev']);

  const again = await user.sortie(['up', 'dev']);
  expect(again).toMatchObject({ code: 0, stderr: expect.stringContaining('Waiting up to 1m for the old dev') });
  expect((await own.sh(`squeue -h -j ${old.slurmIds[0]} -o %T`)).stdout).toBe('COMPLETING\n');
  const next = await statusOf(user, 'dev');
  expect(next.id).not.toBe(old.id);
  expect((await user.sortie(['exec', 'dev', '--', 'printenv', 'SORTIE_RUN_ID'])).stdout).toBe(`${next.id}\n`);
  expect((await user.json(['up', 'dev'])).id).toBe(next.id);
});

test.concurrent('a failed setup or a start timeout releases the nodes and says why', async () => {
  const user = await newUser(lab);
  user.write({ 'broken.yaml': 'setup: echo no such package; exit 3\n' });
  const [broken, late] = await Promise.all([
    user.json(['up', 'broken', 'broken.yaml']),
    user.json(['up', 'late', '--start-timeout', '2s', ...NEVER]),
  ]);
  expect(broken.error).toMatchObject({ code: 'setup_failed', message: expect.stringContaining('no such package') });
  expect(late.error.message).toMatch(/startTimeout|within 2s/);
  for (const { slurmIds } of await user.json(['status', 'broken', 'late'])) {
    await until(async () => !(await isQueued(slurmIds[0])));
  }
});

test.concurrent('Ctrl-C while queued says what is left, and the next up finds it', async () => {
  const user = await newUser(lab);
  const waiting = user.start(['up', 'dev', ...NEVER]);
  await until(() => /start time|begin|waiting/i.test(waiting.stderr), 'the queue reason');
  waiting.kill('SIGINT');
  const { id } = await statusOf(user, 'dev');
  expect(await waiting.ended).toMatchObject({ code: 130, stderr: expect.stringContaining(`sortie down ${id}`) });
  expect((await user.json(['up', 'dev', '-d', ...NEVER])).id).toBe(id);
  expect(await user.json(['down', 'dev'])).toMatchObject({ id, done: true });
});

test.concurrent('down, from inside too, lets work clean up and removes the scratch folder', async () => {
  const user = await newUser(lab);
  const dev = await user.json(['up', 'dev', '-c', '2']);
  const tidy = (name) =>
    `trap 'sleep 0.5; touch ${user.home}/${name}; exit' TERM; echo $SORTIE_SCRATCH; ${AWAIT_SIGNAL}`;
  const command = user.start(['exec', 'dev', '--', 'bash', '-c', tidy('command')]);
  const run = await user.json(['run', '-d', '--in', 'dev', '--', 'bash', '-c', tidy('run')]);
  const scratch = await until(() => command.stdout.trim());
  await until(async () => (await user.sortie(['logs', run.id])).stdout);
  const hasScratch = async () => (await lab.sh(`test -d ${scratch}`, { node: dev.nodes[0] })).code === 0;
  expect(await hasScratch()).toBe(true);

  await user.sortie(['exec', 'dev', '--', 'node', cli, 'down', 'dev']);
  await Promise.all([command.ended, user.sortie(['wait', 'dev', run.id])]);
  expect(['command', 'run'].filter((name) => existsSync(join(user.home, name)))).toEqual(['command', 'run']);
  expect(await hasScratch()).toBe(false);
  expect(await user.sortie(['down', 'dev'])).toMatchObject({ code: 0, stderr: expect.stringContaining('already') });
  expect((await user.sortie(['logs', run.id])).stdout).toContain('sortie-');
  for (const use of [
    ['exec', 'dev'],
    ['run', '--in', 'dev'],
  ]) {
    const { error } = await user.json([...use, '--', 'true']);
    expect(error).toMatchObject({ code: 'ended', message: expect.stringContaining('You released it') });
  }
});

test.concurrent("the manual's example works", async () => {
  const user = await newUser(lab);
  const [, example] = /```sh\n(.*?)\n```/s.exec(readFileSync(join(repository, 'docs/allocations.md'), 'utf8'));
  const results = [];
  for (const line of example.split('\n')) results.push(await user.sortie(line.split(' ').slice(1)));
  const outputs = [/^gpu0\d /, /^gpu0\d\n$/, /^\d\n$/, /^$/];
  expect(results).toMatchObject(outputs.map((output) => ({ code: 0, stdout: expect.stringMatching(output) })));
});
