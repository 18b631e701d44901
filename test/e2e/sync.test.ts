// How exec brings an allocation's copy of the project up to date.
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await startCluster();
// Where a run's folder has the file `cut-at`, unpacking into its copy leaves half of the file named there, and hangs.
// One process deletes `cut-at` and hangs, since a Ctrl-C between two would be lost.
lab.wrap(
  'tar',
  `"$REAL" "$@" || exit; for word; do [[ $word != */work || ! -s $word/../cut-at ]] ||
    { truncate -s 1 "$word/$(<"$word/../cut-at")"; exec perl -e 'unlink shift; sleep 200' "$word/../cut-at"; }; done`,
);

async function holder(files) {
  const user = await newUser(lab);
  user.write(files);
  const { directory } = await user.json(['up', 'dev']);
  const exec = (script: string) => user.sortie(['exec', 'dev', '--', 'bash', '-c', script]);
  const remove = (path: string) => rmSync(join(user.project, path), { recursive: true });
  return { user, directory, exec, remove };
}

test.concurrent('edits alone replace their files, and nothing that was changed on the cluster', async () => {
  const user = await newUser(lab);
  const odd = ['-dash', 'star*', 'starry', 'é a/back\\n', 'line\nbreak'];
  const numbered = Array.from({ length: 13 }, (_, at) => `f${at}`);
  const all = (names, text) => Object.fromEntries(names.map((name) => [name, text]));
  user.write({ ...all([...odd, ...numbered, 'config'], 'first'), ballast: 'x'.repeat(100_000) });
  const { directory } = await user.json(['up', 'dev']);
  const exec = (...words) => user.sortie(['exec', 'dev', '--', ...words]);
  const there = (names) => names.map((name) => readFileSync(join(directory, name), 'utf8'));

  user.write(all(['config', ...odd.filter((name) => name !== 'starry')], 'second'));
  expect(await exec('bash', '-c', 'printf tuned >config')).toMatchObject({ code: 0, stderr: '' });
  expect(there(odd)).toEqual(['second', 'second', 'first', 'second', 'second']);
  // So many that the pack with `config` is folded into a later one.
  for (const name of numbered) {
    user.write({ [name]: 'x'.repeat(5000) });
    expect(await exec('wc', '-c', name)).toMatchObject({ stdout: `5000 ${name}\n`, stderr: '' });
  }
  expect(there(['config'])).toEqual(['tuned']);
  await user.sortie(['pull', 'dev', '--to', '../pulled']);
  expect(readdirSync(join(user.project, '../pulled'))).toEqual(['.gitignore', 'config']);

  await exec('bash', '-c', 'printf newer >checkpoint');
  for (const text of ['pulled', 'pulled again']) {
    user.write({ checkpoint: text });
    expect(await exec('cat', 'checkpoint')).toMatchObject({
      stdout: 'newer',
      stderr: expect.stringContaining('left out 1'),
    });
  }
});

test.concurrent.for([
  ['an edit is reverted', { a: 'two' }, { a: 'one' }, 'one'],
  ['an edit stays', { a: 'two' }, {}, 'two'],
  ['a new file stays', { a: 'two', z: 'new' }, {}, 'twonew'],
  ['a new file is edited', { z: 'new' }, { z: 'newer' }, 'onenewer'],
  ['a new file is deleted', { z: 'new' }, { z: null }, 'one'],
  ['a deletion is reverted', { a: null, z: 'new' }, { a: 'one', z: null }, 'one'],
])('after a sync was cut off in the middle of a file, %s', async ([, first, then, expected]) => {
  const { user, directory, exec, remove } = await holder({ a: 'one' });
  const change = (files) => {
    for (const [path, text] of Object.entries(files)) text ? user.write({ [path]: text }) : remove(path);
  };
  const cutAt = join(directory, '../cut-at');
  writeFileSync(cutAt, Object.keys(first).at(-1));
  change(first);
  const cut = user.start(['exec', 'dev', '--', 'true']);
  await until(() => !existsSync(cutAt));
  cut.kill('SIGINT');
  expect((await cut.ended).code).toBe(130);
  change(then);
  expect(await exec('cat ?')).toMatchObject({ code: 0, stdout: expected, stderr: '' });
});

test.concurrent('what a command made is kept where the project puts a file or a folder', async () => {
  const { user, exec, remove } = await holder({ 'was-folder/file': 'one', 'was-file': 'one' });
  await exec('echo >was-folder/made; printf made >own; rm was-file; mkdir was-file; echo >was-file/made');
  remove('was-folder');
  user.write({ 'was-folder': 'two', 'was-file': 'two', 'own/file': 'two', other: 'two' });
  expect(await exec('ls was-folder was-file; cat own other')).toMatchObject({
    stdout: 'was-file:\nmade\n\nwas-folder:\nmade\nmadetwo',
    stderr: expect.stringContaining('left out 3 file(s)'),
  });
  await exec('rm -r was-folder was-file own');
  expect(await exec('cat was-folder was-file own/file')).toMatchObject({ stdout: 'twotwotwo', stderr: '' });
});

test.concurrent('a folder takes the place of a link to one with the same names', async () => {
  const { user, exec, remove } = await holder({ 'sub/b': 'old' });
  symlinkSync('sub', join(user.project, 'k'));
  expect((await exec('cat k/b')).stdout).toBe('old');
  remove('k');
  user.write({ 'k/b': 'new' });
  expect(await exec('cat k/b sub/b')).toMatchObject({ stdout: 'newold', stderr: '' });
});

test.concurrent('a retry repairs a copy that was cut off while it was being filled', async () => {
  const user = await newUser(lab);
  user.write({ 'sortie.yaml': 'setup: {run: echo whole > product, on: login}\n', 'cut-once': '' });
  const unwrap = lab.wrap(
    'cp',
    '"$REAL" "$@" || exit; to=${*: -1}; [[ $1 != -an || ! -e $to/cut-once ]] || { : >"$to/product"; echo Killed >&2; exit 1; }',
  );
  const { id, state } = await user.json(['run', '--', 'cat', 'product']);
  unwrap();
  expect(state).toBe('failed');
  expect(await user.sortie(['retry', id])).toMatchObject({ code: 0, stdout: 'whole\n' });
});
