// A command line that has been run before starts ssh at once, with its first requests in the command.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { type Lab, startCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { onTerminal } from '../support/terminal.js';
import { openDoor, PASSWORD } from './door.js';

vi.setConfig({ maxConcurrency: 3, testTimeout: 240_000 });

let lab: Lab;
beforeAll(async () => {
  lab = await startCluster({ packages: ['tcsh', 'fish', 'zsh'] });
});

const sessions = (door) => door.logged(/Starting session/);
const commandLines = (door) =>
  door
    .processes()
    .map(({ command }) => command)
    .join('\n');
const steps = async (job: string) => (await lab.sh(`squeue -hs -j ${job} -o %j`)).stdout;
const listed = async (user) => (await user.json(['ls'])).filter(({ kind }) => kind !== 'foreign').map(({ id }) => id);
const whichRun = ['exec', 'dev', '--', 'printenv', 'SORTIE_RUN_ID'];

describe.concurrent('a repeated command line', () => {
  test.for(['bash', 'tcsh', 'fish', 'zsh'])('takes one session under %s, and shows nothing private', async (shell) => {
    const door = await openDoor(lab, { shell });
    const user = await door.laptop({ root: join(door.root, `in ${shell} it's é, 100% "a!b"`) });
    user.write({ 'private-name': 'one' });
    const { id } = await user.json(['up', 'dev']);
    const words = ['exec', 'dev', '--', 'bash', '-c', 'cat private-name; cat # private-word'];
    expect(await user.sortie(words)).toMatchObject({ code: 0, stdout: 'one', stderr: '' });

    user.write({ 'private-name': 'two' });
    const before = sessions(door);
    const again = user.start(words);
    await until(() => again.stdout || again.stderr);
    expect(again.stderr).toBe('');
    expect(commandLines(door)).toContain(`stream_exec,${id},`);
    expect(commandLines(door)).not.toMatch(/private-/);
    again.stdin.end(' and input');
    expect(await again.ended).toMatchObject({ code: 0, stdout: 'two and input', stderr: '' });
    expect(sessions(door)).toBe(before + 1);

    const typed = await onTerminal(user, ['exec', 'dev', '--', 'cat', 'private-name']);
    expect(await typed.ended).toMatchObject({ code: 0, stdout: 'two' });
    expect([await listed(user), await listed(user)]).toEqual([[id], [id]]);
  });

  test('runs once, in the allocation that has the name now', async () => {
    const door = await openDoor(lab);
    const first = await door.json(['up', 'dev']);
    expect((await door.sortie(whichRun)).stdout).toBe(`${first.id}\n`);
    const elsewhere = await door.laptop();
    await elsewhere.sortie(['down', 'dev']);
    const second = await elsewhere.json(['up', 'dev'], { cwd: door.project });
    const noting = ['exec', 'dev', '--', ...door.noting('ran')];
    for (let count = 0; count < 2; count++) expect(await door.sortie(noting)).toMatchObject({ code: 0, stderr: '' });
    expect(door.lines('ran')).toEqual([second.id, second.id]);
  });

  test('leaves no step or order behind when it is killed before its command is sent', async () => {
    const door = await openDoor(lab);
    const { slurmIds, directory } = await door.json(['up', 'dev']);
    await door.sortie(whichRun);
    // The step starts before anything that would make this folder again.
    rmSync(join(door.store, 'packs'), { recursive: true });
    door.write({ '../slow/git': `#!/bin/bash\n${door.until('git')}; exit 1\n`, '.git/HEAD': '' });
    await lab.sh(`chmod +x ${door.project}/../slow/git`);
    const waiting = door.start(whichRun, { env: { PATH: `${door.project}/../slow:${door.env.PATH}` } });
    await until(async () => (await steps(slurmIds[0])).includes('sortie-exec'), 'the step to wait for its order');
    waiting.kill('SIGKILL');
    door.open('git');
    expect((await waiting.ended).stdout).toBe('');
    await until(async () => !(await steps(slurmIds[0])).includes('sortie-exec'), 'the step to end');
    await until(() => door.processes().length === 0, 'the login node to be clean');
    expect(readdirSync(dirname(directory)).filter((name) => name.startsWith('order.'))).toEqual([]);
  });

  test('follows a changed config, and a login node that has lost the program', async () => {
    const door = await openDoor(lab);
    const { id } = await door.json(['run', '--', 'true']);
    expect([await listed(door), await listed(door)]).toEqual([[id], [id]]);
    await until(() => door.processes().length === 0);
    await door.inside('rm -rf /tmp/sortie-*');
    expect(await listed(door)).toEqual([id]);
    const config = door.env.SORTIE_CONFIG;
    writeFileSync(config, readFileSync(config, 'utf8').replace(door.root, `${door.root}/other`));
    expect(await listed(door)).toEqual([]);
  });

  test('does not try to log in twice when the shared connection has gone', async () => {
    const door = await openDoor(lab, { password: true });
    const login = await onTerminal(door, ['cluster', 'login']);
    await login.shows('password:');
    login.stdin.write(`${PASSWORD}\n`);
    await login.ended;
    for (let count = 0; count < 2; count++) expect((await door.sortie(['ls'])).code).toBe(0);
    // Killed outright, it leaves its socket behind.
    const folder = join(door.env.XDG_RUNTIME_DIR, 'sortie');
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
    expect(await door.sortie(['ls'])).toMatchObject({ code: 125, stderr: expect.stringContaining('cluster login') });
    expect(door.logged(/^Connection from/)).toBe(2);
  });
});

test('Ctrl-C on a terminal runs nothing, even when srun misses it while starting', async () => {
  const door = await openDoor(lab);
  await door.json(['up', 'dev']);
  door.wrap('srun', `trap '' INT HUP; echo starting; ${door.until('go')}; "$REAL" "$@"; echo >$DOOR/over; exit`);
  const terminal = await onTerminal(door, ['exec', 'dev', '--', ...door.noting('ran')]);
  await terminal.shows('starting');
  terminal.stdin.write('\x03');
  expect((await terminal.ended).code).toBe(130);
  door.open('go');
  await until(() => existsSync(join(door.folder, 'over')));
  expect(door.lines('ran')).toEqual([]);
});
