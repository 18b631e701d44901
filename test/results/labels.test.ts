import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fixtureFile } from '../released/store/fixture.js';
import { sharedCluster } from '../support/cluster.js';
import { must } from '../support/package.js';
import { until } from '../support/user.js';
import { diskUser, idsOf } from './disk-user.js';

const lab = await sharedCluster();

test.concurrent('a note comes with the run, and labels change one by one', async () => {
  const { json, sortie, cluster } = await diskUser(lab);
  const flags = ['--name', 'train', '--experiment', 'old', '--key', 'k'];
  const { id } = await json(['run', '-d', ...flags, '--note', 'first try', '--', 'true']);
  const run = await cluster.get(id);
  expect(await run.wait()).toMatchObject({ experiment: 'old', note: 'first try', keep: false });

  // It looks like another label, like a line of the journal, and like shell.
  const note = '{"keep":true} ;\nlabel {"experiment":"other"} ;\n$(touch x) %s \\n \x1b[31m né';
  const labelled = await json(['label', 'train', '--note', note, '--experiment', 'new']);
  expect(labelled).toMatchObject([{ id, experiment: 'new', note, keep: false }]);
  const inExperiments = await Promise.all(['old', 'new', 'other'].map((experiment) => cluster.list({ experiment })));
  expect(inExperiments.map(idsOf)).toEqual([[], [id], []]);

  expect(await run.label({ keep: true, note: 'the \x1b[31mbest' })).toMatchObject({ experiment: 'new', keep: true });
  const [status, ls] = await Promise.all([sortie(['status', id]), sortie(['ls', '--name', 'train'])]);
  expect(status.stdout).toMatch(/Note +the best\n +Keep +yes/);
  expect(ls.stdout).toMatch(/new +keep +the best/);

  await run.retry();
  expect(await run.wait()).toMatchObject({ attempt: 2, experiment: 'new', keep: true });
  expect(await run.label({ experiment: '', note: '' })).toMatchObject({ experiment: null, note: null, keep: true });
  await expect(run.label({ note: 'x'.repeat(4001) })).rejects.toThrow('at most 4000');
  await expect(run.label({ experiment: 'two\nlines' })).rejects.toMatchObject({ code: 'usage' });
  await expect(run.label({})).rejects.toMatchObject({ code: 'usage' });
  await expect(run.retry({ changes: { note: 'x' } })).rejects.toMatchObject({ hint: '`sortie label` changes it.' });
});

test.concurrent("a live run's follower hears of a label, and a finished sweep keeps its own", async () => {
  const { submit, write, root, connect, json } = await diskUser(lab);
  const sweep = await submit({ sweep: { n: [1, 2] }, run: `until [ -e ${root}/go ]; do sleep 0.2; done` });
  const other = await connect();
  let hasLabelled = false;
  for await (const { note } of sweep.watch()) {
    if (note === 'live') break;
    if (!hasLabelled) await (await other.get(sweep.id)).label({ note: 'live' });
    hasLabelled = true;
  }
  write({ [`${root}/go`]: '' });
  const { slurmIds } = await sweep.wait();
  const listed = () => other.list({ name: sweep.snapshot.name });
  await until(async () => (await listed())[0].done);
  await sweep.label({ note: 'ended' });
  expect(await listed()).toMatchObject([{ note: 'ended', state: 'completed' }]);
  expect(await json(['label', `${slurmIds[0]}_1`, '--keep'])).toMatchObject({ error: { code: 'usage' } });
});

test.concurrent('the runs that a release stored can be labelled, and a pipeline takes its jobs along', async () => {
  const { root, cluster } = await diskUser(lab);
  mkdirSync(root, { recursive: true });
  await must('tar', ['-xzpf', fixtureFile('c763d44', 'store.tar.gz'), '--no-same-owner', '-C', root]);
  const [sweep, pipeline] = await Promise.all([cluster.get('sweep'), cluster.get('pipeline')]);
  expect(sweep.snapshot).toMatchObject({ experiment: 'study', note: null, keep: false });
  await Promise.all([sweep, pipeline].map((run) => run.label({ experiment: 'paper', note: 'table 2', keep: true })));

  const paper = await cluster.list({ experiment: 'paper' });
  expect(idsOf(paper)).toEqual(idsOf([sweep, pipeline]));
  expect(paper).toMatchObject(Array(2).fill({ note: 'table 2', keep: true }));
  expect(pipeline.snapshot.jobs.train).toMatchObject({ experiment: 'paper', note: null, keep: true });
  expect(await cluster.list({ experiment: 'study' })).toMatchObject([{ name: 'plain' }]);
});
