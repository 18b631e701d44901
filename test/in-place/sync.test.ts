import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { contentsOf } from '../snapshot/project.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const SMALL = ['--memory', '50M'];

/** A user, and a folder of theirs on the cluster, which does not exist yet. */
async function userWithFolder() {
  const user = await newUser(lab);
  const folder = `${user.root}.mine/my project`;
  const writeThere = (files: Record<string, string>) => {
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
      fs.writeFileSync(join(folder, path), content);
    }
  };
  /** Gives the notes. The job is held, since only the sync matters. */
  const sync = async (...flags: string[]) => {
    const held = ['-d', '--sbatch', 'hold', '--workdir', `remote:${folder}`, '--sync', ...flags];
    const { code, stderr } = await user.sortie(['run', ...held, '--', 'true']);
    expect(code, stderr).toBe(0);
    return stderr;
  };
  return { user, folder, writeThere, sync };
}

describe.concurrent('--sync', () => {
  test('runs in the folder, brings edits to a retry, and leaves the folder to its owner', async () => {
    const { user, folder } = await userWithFolder();
    user.write({
      'sortie.yaml': JSON.stringify({ workdir: { remote: folder, sync: true }, memory: '50M' }),
      'sub/task.sh': 'echo old >results/$n; exit $n',
    });
    fs.mkdirSync(join(user.project, 'sub/results'));
    const cluster = await user.connect();
    const run = await cluster.submit({ run: 'bash task.sh', sweep: { n: [0, 1] } }, { cwd: join(user.project, 'sub') });
    await run.wait();
    expect((await run.files()).map(({ path }) => path)).toEqual(['sub/results/0', 'sub/results/1']);

    user.write({ 'sub/task.sh': 'echo new >results/$n' });
    expect(await (await run.retry({ sync: true, cwd: user.project })).wait()).toMatchObject({ state: 'completed' });
    expect(await user.sortie(['rm', '--yes', run.id])).toMatchObject({ code: 0 });
    expect(contentsOf(join(folder, 'sub'))).toEqual({
      'task.sh': 'echo new >results/$n',
      'results/0': 'old\n',
      'results/1': 'new\n',
    });
  });

  test('never replaces or deletes what was made or changed there', async () => {
    const { user, folder, writeThere, sync } = await userWithFolder();
    const odd = '-odd\\ $(name)\n*é';
    const same = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, 'one']));
    user.write(same('edited', 'both', 'gone/deep', 'gone-changed', 'lost', 'touched', 'found', 'found-gone', odd));
    user.write(same('differs', 'linked/file', 'to-folder', 'to-file/file', 'tool'));
    fs.symlinkSync('edited', join(user.project, 'link'));
    writeThere({ ...same('found', 'found-gone'), differs: 'theirs', '../elsewhere/file': 'theirs' });
    fs.symlinkSync('../elsewhere', join(folder, 'linked'));
    expect(await sync()).toMatch(/^Not synced, .*: differs, linked\/file\. /m);
    expect(contentsOf(folder)).toMatchObject({ edited: 'one', [odd]: 'one', link: '-> edited' });

    // The same size and time must not hide an edit.
    const { atime, mtime } = fs.statSync(join(folder, 'both'));
    writeThere({ both: 'ONE', 'gone-changed': 'theirs', made: 'theirs', touched: 'one' });
    fs.utimesSync(join(folder, 'both'), atime, mtime);
    fs.rmSync(join(folder, 'lost'));
    for (const path of ['gone', 'gone-changed', 'found-gone', 'to-folder', 'to-file', 'link']) {
      fs.rmSync(join(user.project, path), { recursive: true });
    }
    for (const path of ['edited', 'both', 'made', 'touched', 'found', odd, 'to-folder/file', 'to-file']) {
      user.write({ [path]: 'two' });
    }
    fs.symlinkSync('made', join(user.project, 'link'));
    fs.chmodSync(join(user.project, 'tool'), 0o755);
    const notes = await sync();
    expect(notes).toMatch(/^Deleted from .*: gone\/deep, to-file\/file, to-folder\.$/m);
    expect(notes).toMatch(/^Not synced, .*: both, differs, linked\/file, made\. /m);
    const expected = {
      ...{ edited: 'two', touched: 'two', found: 'two', [odd]: 'two', 'to-folder/file': 'two', 'to-file': 'two' },
      ...{ both: 'ONE', 'gone-changed': 'theirs', made: 'theirs', differs: 'theirs', linked: '-> ../elsewhere' },
      ...{ lost: 'one', 'found-gone': 'one', link: '-> made', tool: '*one' },
    };
    expect(contentsOf(folder)).toEqual(expected);
    expect(contentsOf(join(folder, '../elsewhere'))).toEqual({ file: 'theirs' });

    fs.rmSync(join(folder, 'both'));
    await sync('--key', 'once');
    user.write({ edited: 'three' });
    expect(await sync('--key', 'once')).toContain('nothing new was submitted');
    const other = join(user.home, 'other');
    user.write({ [join(other, 'other')]: 'other' });
    await user.sortie(['run', '-d', '--workdir', `remote:${folder}`, '--sync', '--', 'true'], { cwd: other });
    expect(contentsOf(folder)).toEqual({ ...expected, both: 'two', other: 'other' });
  });

  test('a few edits take the quick way, which is as careful', async () => {
    const { user, folder, writeThere, sync } = await userWithFolder();
    user.write({ a: 'one', 'sub/b': 'one', c: 'one' });
    await sync();
    const indexes = () =>
      fs.readdirSync(user.root, { recursive: true }).filter((path) => /index\.\w+$/.test(`${path}`));
    user.write({ a: 'two', 'sub/b': 'two' });
    await sync();
    user.write({ a: 'three' });
    await sync();
    expect(contentsOf(folder)).toEqual({ a: 'three', 'sub/b': 'two', c: 'one' });
    // Only the other way makes an index of each new pack.
    expect(indexes()).toHaveLength(1);

    await lab.sh(`read -r f; cd "$f"; cp -p c ../time; printf ONE >c; touch -r ../time c`, { input: `${folder}\n` });
    user.write({ c: 'two' });
    expect(await sync()).toMatch(/^Not synced, .*: c\. /m);
    writeThere({ c: 'two' });
    await sync();
    fs.rmSync(join(folder, 'sub/b'));
    await sync();
    expect(contentsOf(folder)).toEqual({ a: 'three', 'sub/b': 'two', c: 'two' });
  });

  test('submits nothing if the folder cannot be written, or is not named', async () => {
    const { user, folder, writeThere, sync } = await userWithFolder();
    user.write({ file: 'one' });
    writeThere({ theirs: '' });
    fs.chmodSync(folder, 0o555);
    const [closed, unnamed] = await Promise.all([
      user.sortie(['run', '--workdir', `remote:${folder}`, '--sync', '--', 'true']),
      user.sortie(['run', '--sync', '--', 'true']),
    ]);
    fs.chmodSync(folder, 0o755);
    expect(closed.stderr).toMatch(/Nothing was submitted.*Permission denied/);
    expect(unnamed.stderr).toContain('--workdir remote:PATH');
    expect(await user.json(['ls', '--name', 'true'])).toEqual([]);
    await sync();
    expect(contentsOf(folder)).toEqual({ file: 'one', theirs: '' });
  });
});

test.concurrent('CLUSTER:PATH runs a script of the cluster in its folder', async () => {
  const { user, folder, writeThere } = await userWithFolder();
  user.write({ 'sortie.yaml': 'setup: exit 1\n' });
  writeThere({
    'far.sh': '#!/bin/bash\n#SBATCH --mem=50M\n#SBATCH --chdir=sub\necho "$PWD $1"\n',
    'sub/job.yaml': 'run: pwd\n',
    'bad.sh': '#!/bin/bash\n#SBATCH --time=soon\n',
  });
  const run = (path: string, ...more: string[]) => user.sortie(['run', `lab:${folder}/${path}`, ...more]);
  const [ran, ...refused] = await Promise.all([
    run('far.sh', '--', 'word'),
    run('none.sh'),
    run('sub'),
    run('sub/job.yaml'),
    run('bad.sh'),
    run('far.sh', '--sync'),
  ]);
  expect(ran, ran.stderr).toMatchObject({ code: 0, stdout: `${folder}/sub word\n` });
  expect(refused.map(({ stderr }) => stderr)).toEqual([
    expect.stringContaining('does not exist on the cluster'),
    expect.stringContaining('is not a file that you can read'),
    expect.stringContaining('Only a batch script'),
    expect.stringContaining(`lab:${folder}/bad.sh:2`),
    expect.stringContaining('no project to sync'),
  ]);

  writeThere({ 'far.sh': '#!/bin/bash\necho "edited $1"\n' });
  expect(await user.sortie(['retry', 'far', '--sync'])).toMatchObject({ code: 0, stdout: 'edited word\n' });
});

test.concurrent('empty folders reach tasks with a shared setup, and an allocation', async () => {
  const user = await newUser(lab);
  fs.mkdirSync(join(user.project, 'results/deep'), { recursive: true });
  const cluster = await user.connect();
  const job = { setup: 'test -d results/deep', run: 'ls results', sweep: { n: [0] }, memory: '50M' };
  const [run] = await Promise.all([cluster.submit(job, { cwd: user.project }), user.sortie(['up', 'dev', ...SMALL])]);
  await run.wait();
  expect(await text(run.logs({ task: 0 }))).toBe('deep\n');
  fs.mkdirSync(join(user.project, 'results/later'));
  expect((await user.sortie(['exec', 'dev', '--', 'ls', 'results'])).stdout).toBe('deep\nlater\n');
});
