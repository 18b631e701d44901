import { rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { until } from '../support/until.js';
import { newStore } from './store.js';

type Store = ReturnType<typeof newStore>;

/** Prints the try that it gets and who made it, or its exit status. */
const build = (name: string, ending = 'true') => `
  fill() { echo ${name} >>"$CTX_STORE/builds"; mkdir "$1" && echo ${name} >"$1/by" && ${ending}; }
  store_build_once built "$CTX_STORE/envs/e" fill && echo "\${built##*/} $(<"$built/by")" || echo "status $?"`;
const rebuild = (id: string) => `store_request_rebuild "$CTX_STORE/envs/e" ${id}`;
const asTask = (submission: number, restarts = 0) =>
  `CTX_TASK=1 CTX_SUBMISSION=${submission} SLURM_RESTART_COUNT=${restarts}; CTX_PLAN[id]=sweep`;

const GATE = 'until [[ -e $CTX_STORE/go ]]; do sleep 0.05; done';
const lastLine = async (store: Store, ...scripts: string[]) =>
  (await store.run(scripts.join('\n'))).stdout.trimEnd().split('\n').at(-1);
const purge = (store: Store, ...names: string[]) => {
  for (const name of names) rmSync(join(store.path, 'envs/e', name), { recursive: true });
};

/** Starts a builder that ends in this way once the waiters wait. */
async function withWaiters(ending: string, count: number) {
  const store = newStore();
  const builder = store.run(`set -m; (set +m; ${build('first', `${GATE} && ${ending}`)}) & wait`);
  await until(() => store.has('envs/e/1/by'));
  const names = Array.from({ length: count }, (_, at) => `waiter${at}`);
  const waiters = names.map((name) => store.run(`BUILDER_SILENCE_SECONDS=600; { ${build(name)}; } >${name}`));
  await until(() =>
    names.every((name) => store.has(name) && store.read(name).includes('waiting for the shared build')),
  );
  store.write({ go: '' });
  await Promise.all([builder, ...waiters]);
  return { builds: store.read('builds'), endings: names.map((name) => store.read(name).trimEnd().split('\n').at(-1)) };
}

describe('waiters', () => {
  test.concurrent.each([
    ['(exit 137)', 137],
    ['(exit 255)', 255],
    [`bash -c 'kill -KILL $$'`, 137],
    [`bash -c 'kill -TERM $$'`, 143],
  ])('share the failure of %s', async (ending, code) => {
    expect(await withWaiters(ending, 3)).toEqual({ builds: 'first\n', endings: Array(3).fill(`status ${code}`) });
  });

  test.concurrent.each([
    ['at once', 'kill -TERM 0'],
    ['after the build has died of it', `{ (sleep 0.3; kill -TERM 0) & (exit 143); }`],
  ])('take over from a builder that gets TERM %s', async (_, ending) => {
    expect(await withWaiters(ending, 1)).toEqual({ builds: 'first\nwaiter0\n', endings: ['2 waiter0'] });
  });

  test('in a job say whom they wait for, once the wait is long', async () => {
    const store = newStore();
    store.write({ 'envs/e/1.build/beat': '7\n', 'envs/e/1.build/builder': 'train-abc on n1\n' });
    const output = await store.output(`CTX_SLURM_ID=5 QUIET_WAIT_SECONDS=1 BUILDER_SILENCE_SECONDS=3; ${build('me')}`);
    expect(output).toMatch(/^sortie: waiting for .* train-abc on n1 .*envs\/e\/1.build\/log\n2 me$/);
  });
});

test('later tasks of a submission share its failure; a requeue, a retry and another run try again', async () => {
  const store = newStore();
  const fail = (name: string) => build(name, '{ echo no such package; false; }');
  await store.output(`${asTask(1)}; ${fail('first')}`);
  await store.output(fail('other'));
  expect(await store.output(`${asTask(1)}; ${fail('later')}`)).toMatch(/no such package\nstatus 1$/);
  await store.output(`${asTask(1, 1)}; ${fail('requeued')}`);
  expect(await lastLine(store, asTask(2), build('retried'))).toBe('4 retried');
  expect(await lastLine(store, asTask(1), build('last'))).toBe('4 retried');
  expect(store.read('builds')).toBe('first\nother\nrequeued\nretried\n');
});

describe('a rebuild', () => {
  test('is made once for each request, beside the old build', async () => {
    const store = newStore();
    await store.output(build('old'));
    const tasks = ['a', 'a', 'a'].map((name) => lastLine(store, rebuild('x'), build(name)));
    expect(await Promise.all(tasks)).toEqual(['2 a', '2 a', '2 a']);
    expect(await lastLine(store, build('plain'))).toBe('2 a');
    expect(await lastLine(store, rebuild('y'), build('b'))).toBe('3 b');
    expect(await lastLine(store, rebuild('x'), build('requeued'))).toBe('3 b');
    expect(store.read('envs/e/1/by')).toBe('old\n');
  });

  test('that fails leaves the old build to the other runs', async () => {
    const store = newStore();
    await store.output(build('old'));
    expect(await lastLine(store, rebuild('x'), build('new', 'false'))).toBe('status 1');
    expect(await lastLine(store, build('plain'))).toBe('1 old');
  });
});

describe('after a purge', () => {
  test.each([
    [['ready']],
    [['ready', '2.build']],
    [['ready', '1', '1.build']],
    [['ready', '2.build/beat']],
    [['1', '1.build', '2', '2.build']],
  ])('of %j, the next build has a folder of its own', async (names) => {
    const store = newStore();
    await store.output(`${build('one')}; ${rebuild('x')}; ${build('two')}`);
    purge(store, ...names);
    expect(await lastLine(store, 'BUILDER_SILENCE_SECONDS=0', build('three'))).toBe('3 three');
    expect(store.read('envs/e/ready')).toBe('3\n');
  });

  test.each([{ ready: '' }, { ready: '..\n' }, { 'ready/x': '' }])('%j names no build', async (files) => {
    const store = newStore();
    for (const [name, text] of Object.entries(files)) store.write({ [`envs/e/${name}`]: text });
    expect([await lastLine(store, build('new')), await lastLine(store, build('next'))]).toEqual(['1 new', '1 new']);
  });

  test('a finished image stays for the runs that use it, and an unfinished one goes', async () => {
    const store = newStore();
    store.write({ 'images/i/1/image': 'x', 'images/i/2/image': 'x', 'images/i/2.build/beat': 'done\n' });
    store.write({ 'images/i/3/image': 'half', 'images/i/3.build/beat': '12\n' });
    await store.output('store_delete_unfinished_tries "$CTX_STORE/images/i"');
    expect(store.list('images/i')).toEqual(['1', '2', '2.build', '3.build']);
  });

  test('an image that lacks a file beside it is not offered', async () => {
    const store = newStore();
    await store.output(
      'fill() { mkdir "$1"; echo x | tee "$1"/{image,env} >/dev/null; }; store_build_once _ "$CTX_STORE/images/i" fill',
    );
    const isWhole = async () => (await store.run('is_whole_image images/i/1')).code === 0;
    expect(await isWhole()).toBe(true);
    rmSync(join(store.path, 'images/i/1/env'));
    expect(await isWhole()).toBe(false);
  });
});

describe('damage', () => {
  const damageOf = (store: Store) => store.output('store_find_damage text "$CTX_STORE/envs/e/1" && echo "$text"');
  const FILES =
    'mkdir -p "$1/__pycache__" "$1.build/work" && touch "$1"/{"a b",__pycache__/c.pyc} "$1.build"/{work/w,editable}';

  test.each([
    [[], /^$/],
    [['1/__pycache__'], /^$/],
    [['1/a b'], /envs\/e\/1\/a b is missing$/],
    [['1.build/editable', '1.build/work/w'], /^2 files are missing, such as .*editable$/],
    [['1.build/contents'], /list of files/],
    [['1'], /its folder/],
  ])('after the loss of %j is %s', async (names, expected) => {
    const store = newStore();
    await store.output(build('one', FILES));
    store.write({ 'envs/e/1/added by a job': '' });
    purge(store, ...names);
    expect(await damageOf(store)).toMatch(expected);
  });

  test('to a build of an older sortie is found from its first use on', async () => {
    const store = newStore();
    store.write({ 'envs/e/1/tool': '', 'envs/e/1.build/beat': 'done\n', 'envs/e/ready': '1\n', 'envs/e/1/temp': '' });
    utimesSync(join(store.path, 'envs/e/1/temp'), 0, Date.now() / 1000 + 60);
    expect(await damageOf(store)).toBe('');
    await store.output('store_keep_contents "$CTX_STORE/envs/e/1"');
    purge(store, '1/tool', '1/temp');
    expect(await damageOf(store)).toMatch(/1\/tool is missing$/);
  });
});
