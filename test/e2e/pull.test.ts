import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Run } from '../../src/api/types.js';
import { sharedCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { ODD_NAMES, treeOf } from '../support/trees.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const user = await newUser(lab);
const cluster = await user.connect();
const submit = (job) => cluster.submit({ memory: '50M', ...job }, { cwd: user.project });
const paths = (files) => files.map(({ path }) => path);
const read = (...path) => readFileSync(join(...path), 'utf8');
const outside = (name) => join(user.home, name);
user.write({ 'same.txt': 'same', 'edited.txt': 'a', [`${user.root}/dataset/x`]: 'x', [`${user.root}/there/old`]: '' });

describe('a run that has ended', () => {
  let run: Run;
  let directory: string;
  beforeAll(async () => {
    run = await submit({
      links: { data: `${user.root}/dataset` },
      setup: 'mkdir build; echo tool >build/tool',
      run: `echo b >>edited.txt; mkdir -p out/__pycache__ odd; touch out/__pycache__/a.pyc; echo 1 >out/loss
        head -c 30000000 /dev/urandom >out/big; ln -s out/big latest; ln -s /etc away; ln -s latest/../../.. up; mkfifo pipe`,
    });
    ({ directory } = await run.wait());
  });
  const results = ['edited.txt', 'latest', 'out/big', 'out/loss'];

  test('has as results only what it made or changed', async () => {
    const listed = await user.json(['pull', run.id, '--list']);
    expect(paths(listed)).toEqual(results);
    expect(listed[2].size).toBe(30_000_000);
    expect(paths(await run.files({ paths: ['./out/'] }))).toEqual(['out/big', 'out/loss']);
    const named = await run.files({ paths: ['build', 'out/__pycache__', '*/l?ss'] });
    expect(paths(named)).toEqual(['build/tool', 'out/__pycache__/a.pyc', 'out/loss']);
    await expect(run.files({ paths: ['data/x'] })).rejects.toThrow('never follows');
    await expect(run.files({ paths: ['../run.json'] })).rejects.toMatchObject({ code: 'not_found' });
  });

  test('is pulled into a folder that git and the next upload ignore', async () => {
    const { stderr } = await user.sortie(['pull', run.id]);
    expect(stderr).toMatch(/Left out links .* away, up\./);
    expect(treeOf(join(user.project, run.id))['out/big']).toBe(treeOf(`${directory}/out`).big);
    expect(await user.json(['pull', run.id])).toMatchObject({ files: [], unchanged: 4 });
    const shipped = async () => JSON.stringify(await cluster.plan({ run: 'true' }, { cwd: user.project }));
    expect(await shipped()).toContain('same.txt');
    expect(await shipped()).not.toContain('out/loss');
    const git = await runProcess('sh', ['-c', 'git init -q && git status --porcelain'], { cwd: user.project });
    expect(git.stdout).toBe('?? edited.txt\n?? same.txt\n');
  });

  test('updates what was pulled before, and keeps local edits unless forced', async () => {
    const to = outside('edits');
    await run.pull({ to, paths: ['edited.txt', 'out/loss'] });
    user.write({ [`${directory}/out/loss`]: '2\n', [`${to}/edited.txt`]: 'my\n' });
    const refused = await user.sortie(['pull', run.id, '--to', to]);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/edited\.txt.*--force/s) });
    expect([read(to, 'edited.txt'), read(to, 'out/loss')]).toEqual(['my\n', '2\n']);
    rmSync(join(user.env.XDG_CACHE_HOME, 'sortie', 'pulled'), { recursive: true });
    expect(paths((await run.pull({ to, force: true })).files)).toEqual(['edited.txt']);
    expect(read(to, 'edited.txt')).toBe('ab\n');
  });

  test('is never written through a local link', async () => {
    const [to, victim] = [outside('linked'), outside('victim')];
    user.write({ [`${victim}/file`]: 'safe' });
    mkdirSync(to);
    symlinkSync(victim, `${to}/out`);
    symlinkSync(`${victim}/file`, `${to}/edited.txt`);
    await expect(run.pull({ to, force: true })).rejects.toThrow('in the way: out');
    expect([readdirSync(victim), read(victim, 'file'), read(to, 'edited.txt')]).toEqual([['file'], 'safe', 'ab\n']);
    expect(existsSync(`${to}/.gitignore`)).toBe(false);
  });

  test('arrives whole when a file is rewritten under a pull whose link is cut', async () => {
    const to = outside('rewritten');
    let isDone = false;
    const onProgress = ({ bytes }) => {
      if (isDone || bytes === 0) return;
      isDone = true;
      writeFileSync(`${directory}/out/big`, Buffer.alloc(30_000_000, 7));
      lab.link.cut();
    };
    await run.pull({ to, paths: ['out/big'], onProgress });
    expect(treeOf(`${to}/out`)).toEqual({ big: treeOf(`${directory}/out`).big });
  });

  test('keeps any name', async () => {
    user.write(Object.fromEntries(ODD_NAMES.map((name) => [`${directory}/odd/${name}/${name}`, name])));
    writeFileSync(Buffer.from(`${directory}/odd/\xff`, 'latin1'), 'not UTF-8');
    const to = outside('odd');
    await run.pull({ to, paths: ['odd'] });
    expect(treeOf(`${to}/odd`)).toEqual(treeOf(`${directory}/odd`));
    rmSync(join(user.env.XDG_CACHE_HOME, 'sortie', 'pulled'), { recursive: true });
    expect(await run.pull({ to, paths: ['odd'] })).toMatchObject({ files: [], unchanged: ODD_NAMES.length + 1 });
  });
});

test.concurrent('a live run gives its growing files as far as they are written', async () => {
  const run = await submit({
    run: 'seq 1000000 >long; echo still >still; for ((n = 1; ; n++)); do echo $n >>short; echo $n >>long; sleep 0.01; done',
  });
  await until(async () => paths(await run.files()).includes('short'));
  const to = outside('live');
  expect(paths((await run.pull({ to })).files)).toEqual(['long', 'short', 'still']);
  const hasGrown = (name) => read(run.snapshot.directory, name).length > read(to, name).length;
  await until(() => ['long', 'short'].every(hasGrown), 'the job to write more');
  expect(paths((await run.pull({ to })).files)).toEqual(['long', 'short']);
  const { directory } = await run.cancel();
  for (const name of ['long', 'short']) expect(read(directory, name).startsWith(read(to, name))).toBe(true);
  expect(read(to, 'long')).toContain('1000000\n1\n');
});

test.concurrent('a pipeline is sorted by job and a sweep by task', async () => {
  const sweep = { sweep: { n: [5, 6] }, setup: 'touch product', run: 'echo $n >n.txt' };
  const run = await submit({ jobs: { one: { run: 'touch made' }, many: sweep } });
  await run.wait();
  const { files } = await run.pull({ to: outside('parts') });
  expect(paths(files)).toEqual(['one/made', 'many/task-0/n.txt', 'many/task-1/n.txt']);
  expect(read(outside('parts'), 'many/task-1/n.txt')).toBe('6\n');
  expect(paths(await run.files({ paths: ['n.txt'] }))).toEqual(['many/task-0/n.txt', 'many/task-1/n.txt']);
  expect(paths(await run.files({ paths: ['task-1'] }))).toEqual(['many/task-1/n.txt']);
});

test.concurrent('a remote workdir gives what was written since the run was submitted, and outlives rm', async () => {
  const run = await submit({
    workdir: { remote: `${user.root}/there` },
    run: 'test -e old; test ! -e same.txt; touch new',
  });
  expect(await run.wait()).toMatchObject({ state: 'completed', directory: `${user.root}/there` });
  expect(paths((await run.pull({ to: outside('remote') })).files)).toEqual(['new']);
  await cluster.remove([run.id]);
  expect(readdirSync(`${user.root}/there`)).toEqual(['new', 'old']);
});

test.concurrent('an allocation gives what its commands made, and not the edits that were synced', async () => {
  const cwd = outside('session');
  user.write({ [`${cwd}/code`]: 'one' });
  const dev = await cluster.up({ name: 'dev', memory: '100M' }, { cwd });
  user.write({ [`${cwd}/code`]: 'edited', [`${cwd}/more`]: '' });
  await dev.exec(['cp', 'code', 'made'], { cwd });
  expect(await dev.files()).toEqual([{ path: 'made', size: 6 }]);
  await dev.down();
});
