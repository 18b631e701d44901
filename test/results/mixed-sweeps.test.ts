// A sweep whose tasks ran different code, and the runs that link to a sweep.
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';
import { commitAll } from './provenance-support.js';

const lab = await sharedCluster();
const newProject = () => newUser(lab, { cluster: { defaults: { memory: '100M' } } });
const program = (limit: number) => `echo "{\\"val\\": {\\"n\\": $n}}" >$SORTIE_RESULT; echo ran; test $n -le ${limit}`;

test.concurrent.for([{}, { workers: 1 }])('each task of a sweep with %o names its own commit', async (packing) => {
  const user = await newProject();
  const { project: cwd } = user;
  user.write({ 'go.sh': program(1) });
  const first = commitAll(cwd);
  const cluster = await user.connect();
  const job = { sweep: { n: [1, 2] }, params: { model: 'small', n: 'hidden' }, run: 'bash go.sh', ...packing };
  const run = await cluster.submit({ ...job, experiment: 'mix' }, { cwd });
  await run.wait();
  user.write({ 'go.sh': program(2) });
  const second = commitAll(cwd);
  await (await run.retry({ sync: true, cwd })).wait();
  user.write({ 'go.sh': program(3) });
  await (await run.extend({ sweep: { n: [3] }, sync: true, cwd })).wait();

  const commits = [{ commit: first }, { commit: second }, { commit: second, dirty: true }];
  expect((await run.status()).tasks).toMatchObject(commits);
  const rows = await run.results({ sort: '-val.n' });
  expect(rows.toReversed()).toMatchObject(commits);
  expect(rows.map(({ params, codeVersion }) => [params.model, params.n, codeVersion])).toEqual([
    ['small', '3', 3],
    ['small', '2', 2],
    ['small', '1', 1],
  ]);
  expect(await cluster.groupResults({ experiment: 'mix' }, { by: 'model' })).toEqual([
    { group: { model: 'small' }, count: 3, incomplete: 0, statistics: { 'val.n': { count: 3, mean: 2, std: 1 } } },
  ]);

  const [results, status, logs] = await Promise.all(
    ['results', 'status', 'logs'].map((command) => user.sortie([command, run.id])),
  );
  expect(results.stdout).toContain(`${second.slice(0, 10)}-dirty`);
  expect(results.stderr).toContain(`task 0 ran version 1 (commit ${first.slice(0, 10)}); task 1 ran version 2`);
  expect(status.stdout).toContain(`${first.slice(0, 10)} (task 0)`);
  expect(logs.stderr).toContain(`sortie logs ${run.id} --task 1 --attempt 1`);
});

test.concurrent('a result keeps its commit while its task waits to run again, and equal code is no mix', async () => {
  const user = await newProject();
  const { project: cwd } = user;
  user.write({ 'go.sh': program(2) });
  const first = commitAll(cwd);
  const run = await (await user.connect()).submit({ sweep: { n: [1, 2] }, run: 'bash go.sh' }, { cwd });
  await run.wait();
  await (await run.retry({ task: 0, sync: true, cwd })).wait();
  user.write({ 'go.sh': program(3) });
  const second = commitAll(cwd);
  await run.retry({ task: 1, sync: true, cwd, changes: { sbatch: { hold: true } } });

  const rows = await run.results();
  expect(rows).toMatchObject([{ commit: first }, { commit: first, state: 'pending', result: { val: { n: 2 } } }]);
  expect(rows.map(({ codeVersion }) => codeVersion)).toEqual([undefined, undefined]);
  expect((await run.status()).tasks[1].commit).toBe(second);
});

test.concurrent('a link to a whole sweep has task-N and N/work, and names the run that it leads to', async () => {
  const user = await newProject();
  const cluster = await user.connect();
  const submit = (job) => cluster.submit(job, { cwd: user.project });
  // The names of these files are also those of sortie's own, beside the working folder.
  const run = 'echo $n >out; mkdir work; echo x >work/f; echo y >events; echo z >result.json; test $n != c';
  const sweep = await submit({ name: 'grid', sweep: { n: ['a', 'b', 'c'] }, run });
  await sweep.wait();
  const pulled = await sweep.files();
  const gather = await submit({
    links: { all: { run: 'grid' }, one: { run: 'grid', path: '1/work/out' } },
    run: 'echo $(cat all/task-*/out) $(cat all/*/work/out one) $(find all/ -name out | wc -l)',
  });
  expect(await text(gather.logs({ follow: true }))).toBe('a b c a b c b 3\n');
  expect(await sweep.files()).toEqual(pulled);
  expect((await sweep.results()).map(({ result, problem }) => result ?? problem)).toEqual(Array(3).fill(undefined));

  await sweep.cancel({ task: 2, prune: true });
  await (await submit({ name: 'grid', sbatch: { hold: true }, run: 'true' })).cancel();
  await gather.wait();
  await (await gather.retry()).wait();
  expect(await text(gather.logs())).toBe('a b a b c b 3\n');
  expect((await gather.status()).links).toEqual({
    all: { run: sweep.id, path: '.' },
    one: { run: sweep.id, path: '1/work/out' },
  });
  expect((await user.sortie(['status', gather.id])).stdout).toContain(`all -> ${sweep.id}\n`);
});
