import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const output = (run) => text(run.logs({ follow: true }));

async function project() {
  const user = await newUser(lab, { cluster: { defaults: { memory: '50M' } } });
  const cluster = await user.connect();
  const own = async () => (await cluster.list()).filter(({ kind }) => kind !== 'foreign').map(({ id }) => id);
  return { ...user, cluster, own, submit: (job) => cluster.submit(job, { cwd: user.project }) };
}

test.concurrent("links and files appear in the run's folder, and rm leaves their targets", async () => {
  const { submit, write, root, cluster } = await project();
  write({ [`${root}/my data/x`]: 'linked\n', 'data/x': 'local\n', '../common/vocab': 'shipped\n' });
  const run = await submit({
    links: { data: `$HOME/${basename(root)}/my data`, 'deep/er/x': `~/${basename(root)}/my data/x` },
    files: { 'in/vocab.txt': '../common/vocab' },
    run: 'cat data/x deep/er/x in/vocab.txt',
  });
  expect(await output(run)).toBe('linked\nlinked\nshipped\n');
  const { directory } = await run.wait();
  await cluster.remove([run.id]);
  expect([existsSync(directory), existsSync(`${root}/my data/x`)]).toEqual([false, true]);
});

test.concurrent('a missing target is refused before anything is queued', async () => {
  const { submit, own } = await project();
  const ended = await submit({ name: 'ended', run: 'true' });
  await ended.wait();
  const linking = (data) => submit({ links: { data }, run: 'true' });
  await expect(linking('/no/such')).rejects.toThrow('The link data points at /no/such, which does not exist');
  await expect(linking('$UNSET/x')).rejects.toThrow('uses $UNSET, which is not set');
  await expect(linking({ run: 'ended', path: 'none' })).rejects.toThrow('work/none, which does not exist');
  await expect(linking({ run: 'nobody', path: 'x' })).rejects.toMatchObject({ code: 'not_found' });
  await expect(submit({ workdir: { remote: '/no/such' }, run: 'true' })).rejects.toThrow('does not exist');
  expect(await own()).toEqual([ended.id]);
});

test.concurrent('a link into a run that has not ended is checked when the job starts', async () => {
  const { submit, write, root } = await project();
  await submit({ name: 'first', run: `until [ -e ${root}/go ]; do sleep 0.1; done; echo weights >model` });
  const linking = (path) => submit({ after: ['first'], links: { model: { run: 'first', path } }, run: 'cat model' });
  const [good, bad] = await Promise.all([linking('model'), linking('typo')]);
  write({ [`${root}/go`]: '' });
  expect(await output(good)).toBe('weights\n');
  expect(await output(bad)).toContain('work/typo, which does not exist');
  expect((await bad.wait()).state).toBe('failed');
});

test.concurrent('rm spares a run that a live run links to, by name or by age', async () => {
  const { submit, sortie, json, own } = await project();
  const sweep = await submit({ name: 'grid', sweep: { n: [5, 6] }, run: 'echo $n >n' });
  const other = await submit({ name: 'other', run: 'true' });
  await Promise.all([sweep.wait(), other.wait()]);
  const user = await submit({ links: { n: { run: 'grid', path: 'task-1/n' } }, run: 'cat n; sleep 600' });
  await until(async () => (await text(user.logs())) === '6\n');
  expect((await sortie(['rm', 'grid'])).stderr).toContain(`${user.id} has not ended and links to ${sweep.id}`);
  expect((await sortie(['rm', user.id])).stderr).toContain('has not ended');

  const old = async (...flags) => (await json(['rm', '--older-than', ...flags])).map(({ id }) => id);
  expect(await old('1d', '--yes')).toEqual([]);
  await until(async () => (await old('1s', '--dry-run')).length > 0);
  expect((await sortie(['rm', '--older-than', '1s'])).stderr).toContain('--yes');
  expect(await own()).toHaveLength(3);
  expect(await old('1s', '--yes')).toEqual([other.id]);
  await user.cancel();
  await user.wait();
  expect((await sortie(['rm', 'grid'])).code).toBe(0);
  expect(await own()).toEqual([user.id]);
});

test.concurrent("retry keeps the frozen code and takes new flags; --sync takes today's, and keeps the checkpoints", async () => {
  const { sortie, json, write, project: folder } = await project();
  const script = (word) => `echo ${word} $SORTIE_ATTEMPT $SLURM_MEM_PER_NODE $(ls) >>checkpoint; test ${word} = new`;
  write({ 'go.sh': script('old'), dropped: '' });
  const { id, directory } = await json(['run', '--', 'bash', 'go.sh']);
  write({ 'go.sh': script('new'), added: '' });
  rmSync(join(folder, 'dropped'));
  expect((await sortie(['retry', id, '--memory', '70M'])).code).toBe(1);
  expect(await json(['retry', id, '--sync'])).toMatchObject({ id, directory, state: 'completed', attempt: 3 });
  expect(readFileSync(join(directory, 'checkpoint'), 'utf8').split('\n')).toEqual([
    'old 1 50 dropped go.sh',
    'old 2 70 checkpoint dropped go.sh',
    'new 3 70 added checkpoint go.sh',
    '',
  ]);
  expect((await json(['pull', id, '--list'])).map(({ path }) => path)).toEqual(['checkpoint']);
});

test.concurrent("retry --sync gives a sweep's failed tasks today's code and setup", async () => {
  const { submit, write } = await project();
  write({ limit: '1' });
  const run = await submit({
    sweep: { n: [1, 2] },
    setup: 'cp limit built',
    run: 'echo try >>tries; test $n -le $(<built)',
  });
  expect((await run.wait()).counts).toEqual({ completed: 1, failed: 1 });
  write({ limit: '2' });
  expect((await (await run.retry({ sync: true })).wait()).state).toBe('completed');
  expect(await run.files()).toEqual([
    { path: 'task-0/tries', size: 4 },
    { path: 'task-1/tries', size: 8 },
  ]);
});

test.concurrent('startTimeout cancels a run that has not started in time, and no other', async () => {
  const { submit, write, root } = await project();
  const prompt = await submit({ startTimeout: '10m', run: `until [ -e ${root}/go ]; do sleep 0.1; done` });
  const late = await submit({ startTimeout: '2s', sbatch: { begin: 'now+1hour' }, run: 'true' });
  expect(await late.wait()).toMatchObject({ state: 'cancelled', reason: expect.stringMatching(/start/) });
  await until(async () => (await lab.sh(`squeue -h -j ${late.snapshot.slurmIds[0]}`)).stdout === '');
  write({ [`${root}/go`]: '' });
  expect((await prompt.wait()).state).toBe('completed');
});
