// `run --from`, `pull --code` and `export`.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Job, Run } from '../../src/index.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser, type User } from '../support/user.js';
import { commitAll, git, outputOf, treeOf } from './provenance-support.js';

const lab = await sharedCluster();

/** Unpacks an archive in the user's home, and gives its one folder. */
function unpack(user: User, archive: string): string {
  const folder = join(user.home, `unpacked-${randomBytes(4).toString('hex')}`);
  mkdirSync(folder);
  execFileSync('tar', ['-xzf', archive, '-C', folder]);
  const [top, ...others] = readdirSync(folder);
  expect(others).toEqual([]);
  return join(folder, top);
}

async function resultsOf(run: Run) {
  await run.wait();
  return (await run.results()).map(({ result }) => result);
}

const storeOf = (user: User) => join(user.root, 'lab');

test.concurrent('a job is pulled and repeated without its project', async () => {
  const user = await newUser(lab);
  const cwd = join(user.project, 'sub');
  user.write({ 'sub/go.sh': 'echo old\n', 'conf.txt': 'first', 'dead.txt': '', 'large.bin': randomBytes(100_000) });
  user.write({ [`${'long/'.repeat(30)}é \n\\.txt`]: 'odd' });
  symlinkSync('/etc/hostname', join(user.project, 'outward'));
  mkdirSync(join(user.project, 'empty'));
  const commit = commitAll(user.project);
  const cluster = await user.connect();
  // The second run's code is then in two packs, of which the first has a file too many.
  await (await cluster.submit({ run: 'true' }, { cwd })).wait();
  rmSync(join(user.project, 'dead.txt'));
  user.write({
    'sub/go.sh': 'echo "$(cat ../conf.txt) $A $B $SORTIE_GIT_COMMIT $(cat "$SORTIE_RUN_FOLDER/attached/x")"\n',
  });
  chmodSync(join(cwd, 'go.sh'), 0o755);
  writeFileSync(join(user.home, 'x'), 'attached');
  const options = { cwd, attach: { x: join(user.home, 'x') } };
  const first = await cluster.submit({ name: 'first', key: 'k', run: 'sh go.sh', env: { A: 1, B: 2 } }, options);
  const code = treeOf(user.project);
  expect(await outputOf(first)).toBe(`first 1 2 ${commit} attached\n`);
  rmSync(user.project, { recursive: true });
  user.write({ 'sortie.yaml': 'env: {A: wrong}\n', 'other.txt': 'other' });

  const to = join(user.home, 'code');
  expect(await user.json(['pull', 'first', '--code', '--to', to])).toMatchObject({ directory: to, unchanged: 0 });
  expect(treeOf(to)).toEqual(code);
  expect(readdirSync(join(to, 'empty'))).toEqual([]);
  writeFileSync(join(to, 'conf.txt'), 'mine');
  await expect(first.pull({ code: true, to })).rejects.toMatchObject({ code: 'conflict' });
  expect((await first.pull({ code: true, to, force: true })).files).toEqual([{ path: 'conf.txt', size: 5 }]);
  expect(await first.files({ code: true, paths: ['*.txt'] })).toEqual([{ path: 'conf.txt', size: 5 }]);

  const again = await user.json(['run', '--from', 'first', '-d', '-J', 'again', '-e', 'B=3']);
  expect(again).toMatchObject({ from: first.id, git: { commit, dirty: true } });
  expect(await outputOf(await cluster.get(again.id))).toBe(`first 1 3 ${commit} attached\n`);
  expect(await first.diff(await cluster.get(again.id))).toMatchObject({ files: [], settings: ['env'] });

  // As where the store has no hard links, and `rm` has freed its own copies.
  const packs = join(storeOf(user), 'packs');
  for (const name of readdirSync(packs)) if (name.endsWith('.tgz')) rmSync(join(packs, name));
  const from = { from: first.id, cwd: user.project };
  const resent = await cluster.submit({}, { ...from, args: ['sh', '-c', 'ls ..; ./go.sh'] });
  const edited = await cluster.submit({ files: { 'conf.txt': 'other.txt' } }, from);
  expect(await outputOf(resent)).toBe(`conf.txt\nempty\nlarge.bin\nlong\noutward\nsub\nfirst 1 2 ${commit} attached\n`);
  expect(await outputOf(edited)).toBe(`other 1 2 ${commit} attached\n`);
  expect((await cluster.plan({}, from)).files.map(({ path }) => path)).toEqual(Object.keys(code).sort());

  await expect(cluster.submit({}, { ...from, file: 'sortie.yaml' })).rejects.toThrow('does not go with a file');
  await expect(cluster.submit({}, { ...from, args: ['--lr'] })).rejects.toThrow('replace the whole command');
  for (const folder of [packs, join(storeOf(user), 'runs', first.id, 'packs')]) rmSync(folder, { recursive: true });
  await expect(cluster.submit({}, from)).rejects.toThrow(`The frozen code of ${first.id} is gone`);
});

test.concurrent('a sweep with two versions of its code gives both', async () => {
  const user = await newUser(lab);
  const { project: cwd } = user;
  const script = (version: string) => `echo "{\\"${version}\\": \\"$1\\"}" > "$SORTIE_RESULT"\n`;
  user.write({ 'go.sh': script('old'), '../table.csv': 'x\n007\nb c\n' });
  const cluster = await user.connect();
  const sweep = await cluster.submit({ run: ['sh', 'go.sh', '{x}'], sweep: '../table.csv', workers: 1 }, { cwd });
  await sweep.wait();
  user.write({ 'go.sh': script('new') });
  await sweep.retry({ task: 1, sync: true, cwd });
  expect(await resultsOf(sweep)).toEqual([{ old: '007' }, { new: 'b c' }]);
  rmSync(join(cwd, '../table.csv'));

  const { text } = await sweep.diff(undefined, { cwd });
  expect(text).toMatch(/^# task 0 of .*\ndiff --git a\/go.sh.*\n# task 1 of .*: the same code\n$/s);
  expect((await sweep.diff(undefined, { cwd, task: 1 })).text).toBe('');
  const to = join(user.home, 'code');
  await sweep.pull({ code: true, to });
  expect(treeOf(to)).toEqual({ 'tasks-0/go.sh': script('old'), 'tasks-1/go.sh': script('new') });

  const { stdout, stderr } = await user.sortie(['run', '--from', sweep.id, '-d']);
  expect(stderr).toContain(
    `takes the newest, those of task 1 of ${sweep.id}. For the others: --from ${sweep.id} --task 0`,
  );
  const folder = unpack(user, (await sweep.export({ to: join(user.home, 'sweep.tgz') })).file);
  const repeats = await Promise.all([
    cluster.get(stdout.trim()),
    cluster.submit({}, { from: sweep.id, task: 0 }),
    cluster.submit({}, { cwd: join(folder, 'earlier/tasks-0') }),
  ]);
  expect(await Promise.all(repeats.map(resultsOf))).toEqual([
    [{ new: '007' }, { new: 'b c' }],
    [{ old: '007' }],
    [{ old: '007' }],
  ]);
  expect(await repeats[0].diff(sweep, { task: 1 })).toEqual({ text: '', files: [], settings: [] });
});

test.concurrent('a pipeline is repeated and exported with its order, its links and the code of each job', async () => {
  const user = await newUser(lab);
  const { project: cwd } = user;
  user.write({ 'make.sh': 'echo "made $V$1" > out\n', 'use.sh': 'cat input/out outside/out\n' });
  const cluster = await user.connect();
  const data = await cluster.submit({ name: 'data', run: 'echo data > out' }, { cwd });
  await data.wait();
  const jobs: Job['jobs'] = {
    make: { run: 'sh make.sh' },
    use: { run: 'sh use.sh', after: 'make', links: { input: { run: 'make' }, outside: { run: 'data' } } },
  };
  const pipeline = await cluster.submit({ name: 'flow', env: { V: 1 }, jobs }, { cwd });
  expect((await pipeline.wait()).command).toBe('make: sh make.sh\nuse: sh use.sh');
  user.write({ 'use.sh': 'echo fixed; cat input/out outside/out\n' });
  const use = await cluster.get(pipeline.snapshot.jobs.use.id);
  await (await use.retry({ sync: true, cwd })).wait();
  await cluster.submit({ name: 'data', run: 'echo newer > out' }, { cwd });

  const to = join(user.home, 'code');
  await pipeline.pull({ code: true, to, paths: ['use.sh'] });
  expect(Object.keys(treeOf(to))).toEqual(['make/use.sh', 'use/use.sh']);
  const { file, leftOut } = await pipeline.export({ to: join(user.home, 'flow.tar.gz') });
  expect(leftOut).toEqual([`The link outside, which leads to the files of the run ${data.id}.`]);
  const folder = unpack(user, file);
  expect(readFileSync(join(folder, 'results/make/out'), 'utf8')).toBe('made 1\n');
  const repeats = await Promise.all([
    cluster.submit({ env: { V: 2 } }, { from: pipeline.id }),
    cluster.submit({}, { cwd: folder }),
    cluster.submit({}, { from: use.id }),
  ]);
  const outputs = await Promise.all(repeats.map(async (run) => (await outputOf(run)).replaceAll('[use] ', '')));
  expect(outputs).toEqual(['fixed\nmade 2\ndata\n', 'fixed\nmade 1\ndata\n', 'fixed\nmade 1\ndata\n']);
  expect(await pipeline.diff(repeats[1])).toEqual({ text: '', files: [], settings: [] });
  await expect(cluster.submit({}, { from: pipeline.id, args: ['true'] })).rejects.toThrow('is a pipeline');
});

test.concurrent('an export repeats a batch script, and holds no secret', async () => {
  const user = await newUser(lab);
  const { project: cwd } = user;
  const [declared, undeclared, shipped] = ['declared', 'undeclared', 'shipped'].map((word) => `${word}-v4lue`);
  const lines = [
    'ls empty && cat forced.dat data/a.txt',
    'echo "$1 $PASS $HF_TOKEN"; cat .env || true',
    'echo $PASS > leak; echo 1 > kept',
  ];
  user.write({
    'job.sh': `#!/bin/bash\n#SBATCH --time=5\n${lines.join('\n')}\ntouch big.pt\n`,
    'sortie.yaml': 'cpus: 1\n',
  });
  user.write({ '.gitignore': '*.dat\ndata\n', 'forced.dat': 'forced\n', 'data/a.txt': 'extra\n' });
  user.write({ '.env': `DB_PASSWORD=${shipped}\n`, '../secrets.env': `PASS=${declared}\nHF_TOKEN=${undeclared}\n` });
  commitAll(cwd);
  git(cwd, 'add', '-f', 'forced.dat');
  mkdirSync(join(cwd, 'empty'));
  const cluster = await user.connect();
  const job = { secrets: ['PASS'], files: { data: 'data' }, links: { scratch: lab.home } };
  const run = await cluster.submit(job, { cwd, file: 'job.sh', args: ['a b'], dotenv: ['../secrets.env'] });
  expect(await outputOf(run)).toContain(declared);
  expect(run.snapshot.command).toBe(`set -- 'a b'\n${lines.join('\n')}\ntouch big.pt`);
  await expect(cluster.submit({}, { from: run.id })).rejects.toThrow('needs the secret PASS');

  const command = ['export', run.id, '--to', '../job.tar.gz', '--exclude', '*.pt'];
  const { stderr, code } = await user.sortie(command, { env: { PASS: declared } });
  expect(code, stderr).toBe(0);
  const folder = unpack(user, join(cwd, '../job.tar.gz'));
  const files = treeOf(folder);
  expect(JSON.stringify(files) + stderr).not.toContain('v4lue');
  expect(files['logs/output.log']).toBe('forced\nextra\na b REDACTED REDACTED\nDB_PASSWORD=REDACTED\n');
  expect(Object.keys(files).filter((path) => path.startsWith('results/'))).toEqual(['results/kept']);
  for (const named of ['link scratch', 'secret PASS', 'HF_TOKEN', 'code/.env', 'results/leak']) {
    expect(stderr).toContain(named);
    expect(files['README.md']).toContain(named);
  }
  await expect(run.export({ to: join(cwd, '../job.tar.gz') })).rejects.toMatchObject({ code: 'conflict' });

  const repeated = await user.sortie(['run'], { cwd: folder, env: { PASS: 'p', HF_TOKEN: 't' } });
  expect(repeated.stdout, repeated.stderr).toContain('forced\nextra\na b p t\n');
});

test.concurrent('a run without frozen code says so', async () => {
  const user = await newUser(lab);
  const cluster = await user.connect();
  const run = await cluster.submit({ run: 'true', workdir: { remote: lab.home } }, { cwd: user.project });
  const to = join(user.home, 'out.tar.gz');
  const calls = [run.diff(), run.pull({ code: true, to }), run.export({ to }), cluster.submit({}, { from: run.id })];
  await Promise.all(calls.map((call) => expect(call).rejects.toThrow('its code was not frozen')));
  expect(existsSync(to)).toBe(false);
});
