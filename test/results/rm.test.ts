import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { onTerminal } from '../support/terminal.js';
import { until } from '../support/user.js';
import { diskUser, idsOf } from './disk-user.js';

const lab = await sharedCluster();
const MB = 2 ** 20;
const wholeMegabytes = (runs) => Math.floor(runs.reduce((sum, { freed }) => sum + freed.bytes, 0) / MB);

test.concurrent('a dry run counts what is shared only when its last user goes', async () => {
  const { cluster, submit, write, root, sortie } = await diskUser(lab);
  write({ 'data.bin': randomBytes(MB), lock: '', [`${root}/mine`]: randomBytes(16 * MB) });
  const setup = { inputs: ['lock'], run: 'head -c 4M /dev/urandom >"$SORTIE_ENV/library"' };
  const job = { setup, run: `ln ${root}/mine .; head -c 2M /dev/urandom >a.pt; ln a.pt b.pt` };
  // One after the other, or each might upload a copy of its own.
  const [first, second] = [await submit(job), await submit(job)];
  await Promise.all([first.wait(), second.wait()]);

  // Its copy of the project, and its checkpoint.
  expect(wholeMegabytes(await cluster.remove([first.id], { dryRun: true }))).toBe(3);
  // Twice that, the upload and the environment.
  expect(wholeMegabytes(await cluster.remove([first.id, second.id], { dryRun: true }))).toBe(11);
  expect(await cluster.remove([first.id], { dryRun: true, timeout: '0s' })).toMatchObject([
    { freed: { partial: true } },
  ]);

  await cluster.remove([first.id]);
  const { stdout, stderr } = await sortie(['rm', second.id, '--dry-run']);
  expect(stdout).toMatch(new RegExp(`^${second.id} +completed +8\\.\\d MB`, 'm'));
  expect(stderr).toMatch(/^Would delete \S+ and free 8\.\d MB in \d+ files\.$/m);
});

test.concurrent('filters combine, ask first, and never take a run that is kept', async () => {
  const user = await diskUser(lab);
  const { cluster, finish, json } = user;
  const [good, bad, kept, other, flow] = await Promise.all([
    finish({ name: 'twin', experiment: 'e', run: 'true' }),
    finish({ experiment: 'e', run: 'false' }),
    finish({ name: 'twin', experiment: 'e', run: 'false' }),
    finish({ run: 'false' }),
    finish({ experiment: 'e', jobs: { a: { run: 'false' } } }),
  ]);
  await Promise.all([kept.label({ keep: true }), (await cluster.get(flow.snapshot.jobs.a.id)).label({ keep: true })]);
  const left = async () => idsOf((await cluster.list()).filter(({ kind }) => kind !== 'foreign'));

  expect(idsOf(await cluster.remove({ state: 'failed' }, { dryRun: true }))).toEqual(idsOf([bad, other]));
  for (const filter of [{}, { experiment: undefined }, { state: 'running' }, { olderThan: '0s', experimnt: 'e' }]) {
    await expect(cluster.remove(filter)).rejects.toMatchObject({ code: 'usage' });
  }
  expect(await cluster.remove({ experiment: '' })).toEqual([]);
  await expect(cluster.remove([good.id], { files: '' })).rejects.toMatchObject({ code: 'usage' });
  await expect(cluster.remove([good.id, kept.id])).rejects.toMatchObject({
    code: 'conflict',
    hint: `To allow this: sortie label ${kept.id} --no-keep`,
  });
  await expect(cluster.remove([flow.id])).rejects.toMatchObject({ code: 'conflict' });
  expect((await json(['rm', '--state', 'failed'])).error.hint).toContain('--yes');
  expect(await left()).toHaveLength(5);

  // While the question is open, one of its runs is labelled, and another comes to match.
  const rm = await onTerminal(user, ['rm', '--experiment', 'e', '--state', 'failed,completed'], { NO_COLOR: '1' });
  await rm.shows('[y/N]');
  await Promise.all([good.label({ keep: true }), other.label({ experiment: 'e' })]);
  rm.stdin.write('y\n');
  expect((await rm.ended).stdout).toMatch(new RegExp(`Delete 2 runs and free .*Deleted ${bad.id}`, 's'));
  expect(await left()).toEqual(idsOf([good, kept, other, flow]));

  await json(['label', good.id, '--no-keep']);
  expect(idsOf(await json(['rm', 'twin', '--all']))).toEqual([good.id]);
});

test.concurrent('a run stays while a job that it submitted lives on in another folder', async () => {
  const { cluster, finish, root } = await diskUser(lab);
  const driver = await finish({ run: `touch a.pt; cd ${root}; sbatch --hold --wrap true` });
  for (const options of [{}, { files: '*.pt' }]) {
    await expect(cluster.remove([driver.id], options)).rejects.toThrow(/submitted job \d+, which has not ended/);
  }
  expect(await cluster.remove({ state: 'completed' })).toEqual([]);
  await driver.cancel({ children: true });
  await until(async () => (await cluster.remove({ state: 'completed' })).length === 1);
});

test.concurrent("--files deletes a run's checkpoints, and nothing that is in use or is not the run's", async () => {
  const { cluster, finish, submit, write, json, sortie, root } = await diskUser(lab);
  write({ 'init.pt': 'shipped\n', [`${root}/mine/theirs.pt`]: '' });
  const run = 'cat init.pt; mkdir -p out; head -c 1M /dev/urandom >out/last.pt; echo 1 >loss';
  const [job, sweep, packed, inPlace] = await Promise.all([
    finish({ run, links: { data: `${root}/mine` }, setup: 'touch tool.pt' }),
    finish({ run, sweep: { n: [1, 2] } }),
    finish({ run, sweep: { n: [1, 2] }, workers: 1, folder: 'shared' }),
    finish({ run: 'touch made.pt', workdir: { remote: `${root}/mine` } }),
  ]);
  const gate = `until [ -e ${root}/go ]; do sleep 0.2; done`;
  const reader = await submit({ links: { model: { run: job.id, path: 'out/last.pt' } }, run: `touch own.pt; ${gate}` });
  const files = '*.pt';
  await expect(cluster.remove([job.id], { files })).rejects.toThrow(`${reader.id} has not ended and links to`);
  await expect(cluster.remove([reader.id], { files })).rejects.toThrow('has not ended');
  await expect(cluster.remove([inPlace.id], { files })).rejects.toThrow('deletes nothing in your folders');
  expect((await json(['rm', sweep.id, '--files', files])).error.message).toMatch(/delete 2 files \(2 MB\)/);
  expect((await sortie(['rm', '--files', files, '--dry-run'])).stdout).toContain(
    `${sweep.id}/tasks/1/work/out/last.pt`,
  );

  const trimmed = await json(['rm', '--files', files, '--yes']);
  expect([idsOf(trimmed), wholeMegabytes(trimmed)]).toEqual([idsOf([sweep, packed]), 3]);
  expect((await sweep.files()).map(({ path }) => path).filter((path) => /loss|pt$/.test(path))).toEqual([
    'task-0/loss',
    'task-1/loss',
  ]);
  expect(existsSync(`${packed.snapshot.directory}/init.pt`)).toBe(true);

  write({ [`${root}/go`]: '' });
  await reader.wait();
  expect(await cluster.remove([job.id], { files })).toMatchObject([{ id: job.id, freed: { files: 1 } }]);
  expect(readdirSync(job.snapshot.directory).sort()).toEqual(['data', 'init.pt', 'loss', 'out', 'tool.pt']);
  expect(readdirSync(`${root}/mine`).sort()).toEqual(['made.pt', 'theirs.pt']);
  await job.retry();
  expect(await text(job.logs({ follow: true }))).toBe('shipped\n');
});
