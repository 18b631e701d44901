// A command line that has been run before starts ssh at once, with its first requests in the command.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { onTerminal } from '../support/terminal.js';
import { PASSWORD, startLoginNode } from './login-node.js';

vi.setConfig({ maxConcurrency: 3, testTimeout: 240_000 });

let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster({ packages: ['tcsh', 'fish', 'zsh'] });
});

const sessions = (login) => login.logged(/Starting session/);
const commandLines = (login) =>
  login
    .processes()
    .map(({ command }) => command)
    .join('\n');
const steps = async (job: string) => (await lab.sh(`squeue -hs -j ${job} -o %j`)).stdout;
const listed = async (user) => (await user.json(['ls'])).filter(({ kind }) => kind !== 'foreign').map(({ id }) => id);
const whichRun = ['exec', 'dev', '--', 'printenv', 'SORTIE_RUN_ID'];

describe.concurrent('a repeated command line', () => {
  test.for(['bash', 'tcsh', 'fish', 'zsh'])('takes one session under %s, and shows nothing private', async (shell) => {
    const login = await startLoginNode(lab, { shell });
    const user = await login.laptop({ root: join(login.root, `in ${shell} it's é, 100% "a!b"`) });
    user.write({ 'private-name': 'one' });
    const { id } = await user.json(['up', 'dev']);
    const words = ['exec', 'dev', '--', 'bash', '-c', 'cat private-name; cat # private-word'];
    expect(await user.sortie(words)).toMatchObject({ code: 0, stdout: 'one', stderr: '' });

    user.write({ 'private-name': 'two' });
    const before = sessions(login);
    const again = user.start(words);
    await until(() => again.stdout || again.stderr);
    expect(again.stderr).toBe('');
    expect(commandLines(login)).toContain(`stream_exec,${id},`);
    expect(commandLines(login)).not.toMatch(/private-/);
    again.stdin.end(' and input');
    expect(await again.ended).toMatchObject({ code: 0, stdout: 'two and input', stderr: '' });
    expect(sessions(login)).toBe(before + 1);

    const typed = await onTerminal(user, ['exec', 'dev', '--', 'cat', 'private-name']);
    expect(await typed.ended).toMatchObject({ code: 0, stdout: 'two' });
    expect([await listed(user), await listed(user)]).toEqual([[id], [id]]);
  });

  test('runs once, in the allocation that has the name now', async () => {
    const login = await startLoginNode(lab);
    const first = await login.json(['up', 'dev']);
    expect((await login.sortie(whichRun)).stdout).toBe(`${first.id}\n`);
    const elsewhere = await login.laptop();
    await elsewhere.sortie(['down', 'dev']);
    const second = await elsewhere.json(['up', 'dev'], { cwd: login.project });
    const recording = ['exec', 'dev', '--', ...login.recordingJob('ran')];
    for (let count = 0; count < 2; count++)
      expect(await login.sortie(recording)).toMatchObject({ code: 0, stderr: '' });
    expect(login.lines('ran')).toEqual([second.id, second.id]);
  });

  test('leaves no step or exec request behind when it is killed before its command is sent', async () => {
    const login = await startLoginNode(lab);
    const { slurmIds, directory } = await login.json(['up', 'dev']);
    await login.sortie(whichRun);
    // The step starts before anything that would make this folder again.
    rmSync(join(login.store, 'packs'), { recursive: true });
    login.write({ '../slow/git': `#!/bin/bash\n${login.until('git')}; exit 1\n`, '.git/HEAD': '' });
    await lab.sh(`chmod +x ${login.project}/../slow/git`);
    const waiting = login.start(whichRun, { env: { PATH: `${login.project}/../slow:${login.env.PATH}` } });
    await until(async () => (await steps(slurmIds[0])).includes('sortie-exec'), 'the step to wait for its request');
    waiting.kill('SIGKILL');
    login.open('git');
    expect((await waiting.ended).stdout).toBe('');
    await until(async () => !(await steps(slurmIds[0])).includes('sortie-exec'), 'the step to end');
    await until(() => login.processes().length === 0, 'the login node to be clean');
    expect(readdirSync(dirname(directory)).filter((name) => name.startsWith('order.'))).toEqual([]);
  });

  test('follows a changed config, and a login node that has lost the program', async () => {
    const login = await startLoginNode(lab);
    const { id } = await login.json(['run', '--', 'true']);
    expect([await listed(login), await listed(login)]).toEqual([[id], [id]]);
    await until(() => login.processes().length === 0);
    await login.inside('rm -rf /tmp/sortie-*');
    expect(await listed(login)).toEqual([id]);
    const config = login.env.SORTIE_CONFIG;
    writeFileSync(config, readFileSync(config, 'utf8').replace(login.root, `${login.root}/other`));
    expect(await listed(login)).toEqual([]);
  });

  test('does not try to log in twice when the shared connection has gone', async () => {
    const login = await startLoginNode(lab, { password: true });
    const terminal = await onTerminal(login, ['cluster', 'login']);
    await terminal.shows('password:');
    terminal.stdin.write(`${PASSWORD}\n`);
    await terminal.ended;
    for (let count = 0; count < 2; count++) expect((await login.sortie(['ls'])).code).toBe(0);
    // Killed outright, it leaves its socket behind.
    const folder = join(login.env.XDG_RUNTIME_DIR, 'sortie');
    const socket = readdirSync(folder, { withFileTypes: true }).find((entry) => entry.isSocket());
    const { stderr } = await runProcess('ssh', [
      '-F',
      'none',
      '-S',
      join(folder, socket.name),
      '-O',
      'check',
      'master',
    ]);
    process.kill(Number(/pid=(\d+)/.exec(stderr)[1]), 'SIGKILL');
    expect(await login.sortie(['ls'])).toMatchObject({ code: 125, stderr: expect.stringContaining('cluster login') });
    expect(login.logged(/^Connection from/)).toBe(2);
  });
});

test('Ctrl-C on a terminal runs nothing, even when srun misses it while starting', async () => {
  const login = await startLoginNode(lab);
  await login.json(['up', 'dev']);
  login.wrap('srun', `trap '' INT HUP; echo starting; ${login.until('go')}; "$REAL" "$@"; echo >$FIXTURE/over; exit`);
  const terminal = await onTerminal(login, ['exec', 'dev', '--', ...login.recordingJob('ran')]);
  await terminal.shows('starting');
  terminal.stdin.write('\x03');
  expect((await terminal.ended).code).toBe(130);
  login.open('go');
  await until(() => existsSync(join(login.folder, 'over')));
  expect(login.lines('ran')).toEqual([]);
});
