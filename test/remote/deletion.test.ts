// What `rm` deletes, and what it spares while other processes go on.
import { expect, test } from 'vitest';
import { newStore } from './store.js';

const environment = { 'envs/e/ready': '1\n', 'envs/e/1/python': '', 'envs/e/1.build/beat': 'done\n' };

function storeWithRuns(filesByRun) {
  const store = newStore();
  for (const [run, files] of Object.entries(filesByRun)) store.addRun(run, undefined, files);
  return store;
}

test('only the named runs go, and nothing that they link to', async () => {
  const store = storeWithRuns({ a: {}, 'a-2': {}, b: { 'work/out/file': '' } });
  store.write({ '../data/file': 'kept' });
  await store.output('ln -s "$ROOT/data" runs/a/data; chmod 500 runs/b/work/out; commit_remove delete a b');
  expect(store.list('runs')).toEqual(['a-2']);
  expect(store.list('staging')).toEqual([]);
  expect(store.read('../data/file')).toBe('kept');
});

test('a check deletes nothing', async () => {
  const store = storeWithRuns({ a: {} });
  expect(await store.run('commit_remove check a')).toMatchObject({ code: 0 });
  expect(store.list('runs')).toEqual(['a']);
});

test.for([
  ['is live', { 'live/b': '' }, 'b has not ended.'],
  ['is linked from a live run', { 'live/c': '', 'runs/c/linked': 'b\n' }, 'c has not ended and links to b.'],
])('nothing goes if one of the runs %s', async ([, files, message]) => {
  const store = storeWithRuns({ a: {}, b: {}, c: {} });
  store.write(files);
  const refusal = { code: 1, stderr: expect.stringContaining(`!conflict\t${message}`) };
  expect(await store.run('commit_remove delete a b')).toMatchObject(refusal);
  expect(store.list('runs')).toEqual(['a', 'b', 'c']);
});

test('a run vanishes whole before its files are deleted', async () => {
  const store = storeWithRuns({ a: {}, b: {} });
  const reader = store.before('rm', '-rf *', 'ls runs');
  await store.output('commit_remove delete a');
  expect(reader()).toBe('b');
});

test('a run is deleted in place when the disk is too full to move it', async () => {
  const store = storeWithRuns({ a: {} });
  store.replay('mkdir', { code: 1, stderr: 'mkdir: cannot create directory: Disk quota exceeded\n' });
  await store.output('commit_remove delete a');
  expect(store.list('runs')).toEqual([]);
});

test('two processes may remove the same run at once', async () => {
  const store = storeWithRuns({ a: { uses: 'envs/e\n' } });
  store.write(environment);
  const remove = '(commit_remove delete a); echo $?';
  const rival = store.before('mv', '*runs/a', remove);
  expect([await store.output(remove), rival()]).toEqual(['0', '0']);
  expect([store.list('runs'), store.list('envs'), store.list('staging')]).toEqual([[], [], []]);
});

test('a pack and an environment go with the last run that uses them', async () => {
  const store = storeWithRuns({ a: { uses: 'envs/e\n' }, b: { uses: 'envs/e\n' }, c: { uses: 'envs/e2\n' } });
  store.write({ ...environment, 'packs/p.tgz': 'code' });
  await store.output('ln packs/p.tgz runs/a; ln packs/p.tgz runs/b; commit_remove delete a');
  expect([store.list('packs'), store.list('envs')]).toEqual([['p.tgz'], ['e']]);
  await store.output('commit_remove delete b');
  expect([store.list('packs'), store.list('envs')]).toEqual([[], []]);
});

test('an upload or a submission that is under way stays, and one from two days ago goes', async () => {
  const store = newStore();
  store.write({ 'packs/new.x1': '', 'packs/old.x1': '', 'staging/new/a/plan.1': '', 'staging/old/a/plan.1': '' });
  await store.output('touch -d "2 days ago" packs/old.x1 staging/old; store_collect_garbage');
  expect([store.list('packs'), store.list('staging')]).toEqual([['new.x1'], ['new']]);
});

test('an image that is held for a run stays', async () => {
  const store = newStore();
  store.write({ 'images/held/ready': '1\n', 'images/unused/ready': '1\n' });
  await store.output('store_hold_image lease held; store_collect_garbage');
  expect(store.list('images')).toEqual(['held']);
});

test('an environment stays ready if a run that uses it is submitted at the last moment', async () => {
  const store = newStore();
  store.write(environment);
  store.before('rm', '*e/ready', 'mkdir -p staging/rival/a; echo envs/e >staging/rival/a/uses');
  await store.output('store_collect_garbage');
  expect(store.read('envs/e/ready')).toBe('1\n');
  expect(store.has('envs/e/1/python')).toBe(true);
});

test('an environment that is built anew while the old one is deleted stays', async () => {
  const store = newStore();
  store.write({ ...environment, 'envs/e/1.build/beat': 'stopped\n' });
  const build = 'fill() { mkdir "$1"; }; store_build_once built "$CTX_STORE/envs/e" fill';
  store.before('rm', '-rf *e/1', build);
  await store.output('store_collect_garbage');
  expect(store.list('envs/e')).toEqual(['2', '2.build', 'ready']);
  expect(store.read('envs/e/ready')).toBe('2\n');
});

test('a submitter learns that a pack was deleted just before it could link it', async () => {
  const store = newStore();
  store.write({ 'packs/p.tgz': 'code', 'staging/s/a/packs/.keep': '' });
  store.before('ln', '*p.tgz*', 'store_collect_garbage');
  expect(await store.output('store_link_packs missing staging/s/a/packs p; echo "${missing[*]}"')).toBe('p');
  expect(store.has('staging/s/a/packs/program.sh')).toBe(true);
});

test('a run that is retried while its end is recorded stays live', async () => {
  const store = storeWithRuns({ a: { secrets: 'TOKEN=1' } });
  store.write({ 'live/a': '' });
  store.before('rm', '*live/a', 'cp runs/a/plan.{1,2}; store_activate_submission a 2 top');
  await store.output("commit_finalize a 1 top '' ''");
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
