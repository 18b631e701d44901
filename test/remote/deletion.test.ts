// What `rm` deletes, and what it spares while other processes go on.
import { expect, test } from 'vitest';
import { squeue } from './slurm-answers.js';
import { newStore, storeWithRuns } from './store.js';

// Only names of the forms that sortie gives are ever deleted.
const [A, B, C] = ['a-aaaaaa', 'b-bbbbbb', 'c-cccccc'];
const [HASH, OTHER_HASH] = ['a'.repeat(24), 'b'.repeat(24)];
const ENV = `envs/${HASH}`;
const environment = { [`${ENV}/ready`]: '1\n', [`${ENV}/1/python`]: '', [`${ENV}/1.build/beat`]: 'done\n' };
const usesEnvironment = { uses: `${ENV}\n` };
const collect = 'store_collect_garbage _';
const remove = (...runs) => `commit_remove delete '' ${runs.map((run) => `${run} 1 ${run}`).join(' ')}`;

test('only the named runs go, and nothing that they link to', async () => {
  const store = storeWithRuns({ [A]: {}, [`${A}-2aaaaa`]: {}, [B]: { 'work/out/file': '' } });
  store.write({ '../data/file': 'kept' });
  await store.output(`ln -s "$ROOT/data" runs/${A}/data; chmod 500 runs/${B}/work/out; ${remove(A, B)}`);
  expect(store.list('runs')).toEqual([`${A}-2aaaaa`]);
  expect(store.list('staging')).toEqual([]);
  expect(store.read('../data/file')).toBe('kept');
});

test('a check deletes nothing', async () => {
  const store = storeWithRuns({ [A]: {} });
  const before = store.list(`runs/${A}`);
  expect(await store.run(`commit_remove check '' ${A} 1 ${A}`)).toMatchObject({ code: 0 });
  expect(store.list(`runs/${A}`)).toEqual(before);
});

test.for([
  ['is live in Slurm', { [`live/${B}`]: '' }, `${B} has not ended`],
  ['has been retried', { [`runs/${B}/round.2`]: '' }, `${B} has just been retried.`],
  ['is being retried', { [`runs/${B}/claim.2`]: 'token\n' }, `${B} has just been retried.`],
  [
    'is linked from a live run',
    { [`live/${C}`]: '', [`runs/${C}/linked`]: `${B}\n` },
    `${C} has not ended and links to ${B}.`,
  ],
  [
    'is linked by its path',
    { [`live/${C}`]: '', [`runs/${C}/plan.1`]: `link_target path:~/s/runs/${B}/work\n` },
    `${C} has not ended and links to ${B}.`,
  ],
])('nothing goes if one of the runs %s', async ([, files, message]) => {
  const store = storeWithRuns({ [A]: {}, [B]: {}, [C]: {} });
  store.replay('squeue', squeue.jobs([7, `${store.path}/runs/${B}`]));
  store.write(files);
  const refusal = { code: 1, stderr: expect.stringContaining(`!conflict\t${message}`) };
  expect(await store.run(remove(A, B))).toMatchObject(refusal);
  expect([store.list('runs'), store.has(`runs/${A}/claim.2`)]).toEqual([[A, B, C], false]);
});

test('the claim of a retry that died long ago does not keep a run', async () => {
  const store = storeWithRuns({ [A]: { 'claim.2': 'token\n' } });
  await store.output(`touch -d '1 hour ago' runs/${A}/claim.2; ${remove(A)}`);
  expect(store.list('runs')).toEqual([]);
});

test('a run vanishes whole before its files are deleted', async () => {
  const store = storeWithRuns({ [A]: {}, [B]: {} });
  const reader = store.before('rm', '-rf *', 'ls runs');
  await store.output(remove(A));
  expect(reader()).toBe(B);
});

test('a run is deleted in place when the disk is too full to move it', async () => {
  const store = storeWithRuns({ [A]: {} });
  store.replay('mkdir', { code: 1, stderr: 'mkdir: cannot create directory: Disk quota exceeded\n' });
  await store.output(remove(A));
  expect(store.list('runs')).toEqual([]);
});

test('files that cannot be deleted are an error', async () => {
  const store = storeWithRuns({ [A]: {} });
  store.replay('rm', { code: 1, stderr: "rm: cannot remove 'work/x': Operation not permitted\n" });
  expect(await store.run(remove(A))).toMatchObject({ code: 1, stderr: expect.stringContaining('work/x') });
});

test('two processes may remove the same run at once', async () => {
  const store = storeWithRuns({ [A]: usesEnvironment });
  store.write(environment);
  const script = `(${remove(A)}); echo $?`;
  const rival = store.before('mv', `*runs/${A}`, script);
  expect([await store.output(script), rival()]).toEqual(['0', '0']);
  expect([store.list('runs'), store.list('envs'), store.list('staging')]).toEqual([[], [], []]);
});

test('a pack and an environment go with the last run that uses them', async () => {
  const store = storeWithRuns({ [A]: usesEnvironment, [B]: usesEnvironment, [C]: { uses: `${ENV}2\n` } });
  store.write({ ...environment, [`packs/${HASH}.tgz`]: 'code' });
  await store.output(`ln packs/* runs/${A}; ln packs/* runs/${B}; ${remove(A)}`);
  expect([store.list('packs'), store.list('envs')]).toEqual([[`${HASH}.tgz`], [HASH]]);
  await store.output(remove(B));
  expect([store.list('packs'), store.list('envs')]).toEqual([[], []]);
});

test('an environment stays for a live run whose list a purge has taken', async () => {
  const store = storeWithRuns({ [A]: { 'plan.1': `setup_folder ${ENV}\n` } });
  store.write({ ...environment, [`live/${A}`]: '' });
  await store.output(collect);
  expect(store.list('envs')).toEqual([HASH]);
});

test('an upload or a submission that is under way stays, and one from two days ago goes', async () => {
  const store = newStore();
  for (const name of [HASH, OTHER_HASH]) store.write({ [`packs/${name}.x1`]: '', [`staging/${name}.1/a/plan.1`]: '' });
  await store.output(`touch -d "2 days ago" {packs,staging}/${OTHER_HASH}*; ${collect}`);
  expect([store.list('packs'), store.list('staging')]).toEqual([[`${HASH}.x1`], [`${HASH}.1`]]);
});

test('an image that is held for a run stays', async () => {
  const store = newStore();
  store.write({ [`images/${HASH}/ready`]: '1\n', [`images/${OTHER_HASH}/ready`]: '1\n' });
  await store.output(`store_hold_image lease ${HASH}; ${collect}`);
  expect(store.list('images')).toEqual([HASH]);
});

test('an environment stays ready if a run that uses it is submitted at the last moment', async () => {
  const store = newStore();
  store.write(environment);
  store.before('rm', '*/ready', `mkdir -p staging/rival/a; echo ${ENV} >staging/rival/a/uses`);
  await store.output(collect);
  expect(store.read(`${ENV}/ready`)).toBe('1\n');
  expect(store.has(`${ENV}/1/python`)).toBe(true);
});

test('an environment that is built anew while the old one is deleted stays', async () => {
  const store = newStore();
  store.write({ ...environment, [`${ENV}/1.build/beat`]: 'stopped\n' });
  const build = `fill() { mkdir "$1"; }; store_build_once built "$CTX_STORE/${ENV}" fill`;
  store.before('rm', '-rf *a/1', build);
  await store.output(collect);
  expect(store.list(ENV)).toEqual(['2', '2.build', 'ready']);
  expect(store.read(`${ENV}/ready`)).toBe('2\n');
});

test('a submitter learns that a pack was deleted just before it could link it', async () => {
  const store = newStore();
  store.write({ [`packs/${HASH}.tgz`]: 'code', 'staging/s/a/packs/.keep': '' });
  store.before('ln', '*a.tgz*', collect);
  expect(await store.output(`store_link_packs missing staging/s/a/packs ${HASH}; echo $missing`)).toBe(HASH);
  expect(store.has('staging/s/a/packs/program.sh')).toBe(true);
});

test('a run that is retried while its end is recorded stays live', async () => {
  const store = storeWithRuns({ a: { secrets: 'TOKEN=1' } });
  store.write({ 'live/a': '' });
  store.before('rm', '*live/a', 'cp runs/a/plan.{1,2}; store_activate_submission a 2 top');
  await store.output("commit_finalize a 1 top '' '' completed");
  expect(store.list('live')).toEqual(['a']);
});

test('a run that was removed is not put back on the live list', async () => {
  const store = storeWithRuns({ a: {} });
  await store.output('commit_reopen a removed');
  expect(store.list('live')).toEqual(['a']);
});

test('a retry that is taken back leaves the run as it was', async () => {
  const first = { 'queued.1.0': '7 0 None ;\n', 'round.1': '' };
  const store = storeWithRuns({ a: first });
  const before = store.list('runs/a');
  store.addRun('a', undefined, { 'plan.2': '', 'round.2': '', 'job.2.json': '', 'queued.2.0': '', secrets: '' });
  await store.output('store_withdraw_submission staging/s a 2');
  expect(store.list('runs/a')).toEqual(before);
});
