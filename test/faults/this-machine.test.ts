// Trouble on the user's own machine: damaged caches, a deleted folder, a closed pipe, and many calls at once.
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { cli } from '../support/repository.js';
import { newUser, type User } from '../support/user.js';

const lab = await sharedCluster();

const filesUnder = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));

const replaceWith = (make: (path: string) => void) => (path: string) => {
  rmSync(path);
  make(path);
};

const DAMAGES: Record<string, (path: string) => void> = {
  'cut short': (path) => writeFileSync(path, readFileSync(path).subarray(0, readFileSync(path).length / 2)),
  'overwritten in part': (path) => writeFileSync(path, readFileSync(path).fill(49, readFileSync(path).length >> 1)),
  'other JSON': (path) => writeFileSync(path, '{"target":1,"nodes":2}'),
  folders: replaceWith(mkdirSync),
  'links to themselves': replaceWith((path) => symlinkSync(path, path)),
};

test('damaged caches only cost time', { timeout: 400_000 }, async () => {
  const user = await newUser(lab);
  user.write({ 'data.txt': 'hello\n' });
  const cache = join(user.home, 'own-cache');
  // The CLI hides Node's warnings unless it is debugging.
  const useCaches = async (env = {}) => {
    const sortie = (...args: string[]) => user.sortie(args, { env: { XDG_CACHE_HOME: cache, ...env } });
    const ended = await Promise.all([
      sortie('exec', 'dev', '--', 'cat', 'data.txt'),
      sortie('run', '--dry-run', '--json', '--', 'true'),
      sortie('ls', '--name', 'dev'),
    ]);
    return ended.map(({ code, stderr }) => ({
      code,
      stderr: stderr.replace(/^Could not record what was uploaded.*\n/, ''),
    }));
  };
  const fine = Array(3).fill({ code: 0, stderr: '' });
  await user.sortie(['up', 'dev', '--memory', '50M'], { env: { XDG_CACHE_HOME: cache } });

  for (const [name, damage] of Object.entries(DAMAGES)) {
    expect(await useCaches()).toEqual(fine);
    const files = filesUnder(cache);
    expect(files.join()).toMatch(/compiled.*exec-targets/);
    files.forEach(damage);
    expect(await useCaches(), name).toEqual(fine);
    rmSync(cache, { recursive: true });
  }
  expect(await useCaches({ XDG_CACHE_HOME: join(user.project, 'data.txt') }), 'cannot be made').toEqual(fine);
});

const inShell = (user: User, script: string) =>
  runProcess('bash', ['-c', `sortie() { "$0" "$CLI" "$@"; }; ${script}`, process.execPath], {
    env: { ...user.env, CLI: cli },
    cwd: user.project,
  });

test('in a deleted folder, only the commands that need it fail, and say why', async () => {
  const user = await newUser(lab);
  const inDeleted = (command: string) => inShell(user, `mkdir gone; cd gone; rmdir ../gone; sortie ${command}`);
  expect(await inDeleted('ls --json --name none')).toMatchObject({ code: 0, stdout: '[]\n', stderr: '' });
  for (const command of ['run -- true', 'init']) {
    expect(await inDeleted(command)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^error: The current folder has been deleted.*\n.*\n$/),
    });
  }
});

test('output that cannot be written ends the command without a stack trace', async () => {
  const user = await newUser(lab);
  expect((await inShell(user, 'sortie exec --login -- yes | head -1')).stderr).toBe('');
  expect((await inShell(user, 'sortie --help >/dev/full')).stderr).toMatch(/^(error: Cannot write the output.*\n)?$/);
});

test('many calls that share a signal and a stream cause no warning', async ({ onTestFinished }) => {
  const warnings: Error[] = [];
  const collect = (warning: Error) => warnings.push(warning);
  process.on('warning', collect);
  onTestFinished(() => void process.off('warning', collect));

  const user = await newUser(lab);
  const cluster = await user.connect();
  const many = <T>(call: (signal: AbortSignal) => Promise<T>) => {
    const { signal } = new AbortController();
    return Promise.all(Array.from({ length: 12 }, () => call(signal)));
  };
  const job = { run: 'echo hi >out', memory: '50M' };
  const [run] = await many((signal) => cluster.submit(job, { cwd: user.project, signal }));
  await many((signal) => run.wait({ signal }));
  await many((signal) => text(run.logs({ follow: true, signal })));
  await many((signal) => run.status({ signal }));
  await many((signal) => run.files({ signal }));
  await many((signal) => cluster.list({ signal }));
  const stdout = new PassThrough({ highWaterMark: 1 });
  const commands = many((interrupt) => cluster.exec(['seq', '9'], { interrupt, stdout }));
  stdout.on('newListener', () => stdout.listenerCount('drain') >= 11 && setImmediate(() => stdout.resume()));
  await commands;
  expect(warnings).toEqual([]);
});
