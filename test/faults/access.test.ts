import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { type Lab, startCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { onTerminal } from '../support/terminal.js';
import { openDoor, PASSWORD } from './door.js';

vi.setConfig({ maxConcurrency: 8, testTimeout: 240_000 });

let lab: Lab;
beforeAll(async () => {
  lab = await startCluster({ packages: ['tcsh', 'fish', 'zsh'] });
});

/** Enough to pass sshd's ten sessions. Fifty Node processes would starve the other tests on a small machine. */
const FOLLOWERS = Number(process.env.SORTIE_TEST_FOLLOWERS ?? 13);
const AWKWARD = `it's "a!b" \\\\ $HOME \`id\` é\n*`;
const PLAIN_PATH =
  'mkdir /tmp/plain; ln -s /usr/bin/* /tmp/plain; rm /tmp/plain/s{acct,batch,cancel,control,info,queue,run}';
const echo = ['run', '--', 'printf', '%s', AWKWARD];
const works = { code: 0, stdout: AWKWARD };
const connections = (door) => door.logged(/^Connection from/);

async function typePassword(door, args: string[]) {
  const terminal = await onTerminal(door, args);
  await until(() => terminal.stdout.includes('password:'));
  terminal.stdin.write(`${PASSWORD}\n`);
  return terminal.ended;
}

describe.concurrent('sites', () => {
  const noise = "echo '#queue 1 2 3'; echo 'module: Permission denied' >&2; printf 'no newline'\n";
  test.for([
    ['bash', { '.bashrc': noise, '.profile': `${noise}PATH=@BIN@:/usr/bin; export SQUEUE_STATES=PD SBATCH_WAIT=1\n` }],
    ['tcsh', { '.tcshrc': 'echo noise; printf more\n', '.login': 'echo welcome\nsetenv PATH @BIN@:/usr/bin\n' }],
    ['zsh', { '.zshenv': noise, '.zprofile': `${noise}PATH=@BIN@:/usr/bin\n` }],
    ['fish', { '.config/fish/config.fish': `${noise}if status is-login; set -x PATH @BIN@ /usr/bin; end\n` }],
  ])('a noisy %s that has Slurm only in a login shell, behind a talkative sbatch', async ([shell, home]) => {
    const door = await openDoor(lab, {
      shell,
      home: { ...home, banner: 'Authorised users only.\n' },
      sshd: ['Banner @HOME@/banner'],
      path: '/tmp/plain',
      mounts: PLAIN_PATH,
    });
    door.wrap(
      'sbatch',
      `echo 'Your allocation has'; echo 4711; "$REAL" "$@"; echo 'Hours left: 12'; echo 12 >&2; echo 99; exit`,
    );
    const ended = await door.sortie(echo);
    expect(ended, ended.stderr).toMatchObject(works);
    expect(await door.json(['status'])).toMatchObject([{ state: 'completed', stale: false }]);
  });

  test('Slurm only in an interactive shell', async () => {
    const home = { '.profile': '. ~/.bashrc\n', '.bashrc': '[[ $- == *i* ]] || return\nPATH=@BIN@:/usr/bin\n' };
    const mounts = `${PLAIN_PATH}; echo PATH=/tmp/plain >/tmp/profile; mount --bind /tmp/profile /etc/profile`;
    const door = await openDoor(lab, { home, mounts, path: '/tmp/plain' });
    expect(await door.sortie(echo)).toMatchObject(works);
  });

  test('a root folder with spaces and accents, in a UTF-8 locale', async () => {
    const door = await openDoor(lab, { home: { '.bashrc': 'export LC_ALL=C.UTF-8\n' } });
    const user = await door.laptop({ root: join(door.root, 'mes données') });
    expect(await user.sortie(echo)).toMatchObject(works);
  });
});

describe.concurrent('passwords', () => {
  test('are asked for once, and not at all without a terminal', async () => {
    const door = await openDoor(lab, { password: true });
    const connected = async () => (await door.json(['cluster', 'ls'])).find(({ name }) => name === 'lab').connected;
    expect(await door.json(echo)).toMatchObject({
      error: { code: 'login_required', hint: expect.stringContaining('cluster login') },
    });
    expect([connections(door), await connected()]).toEqual([1, false]);

    expect((await typePassword(door, ['cluster', 'login'])).code).toBe(0);
    expect(await door.sortie(echo)).toMatchObject(works);
    expect([connections(door), await connected()]).toEqual([2, true]);

    await door.sortie(['cluster', 'logout']);
    expect(await connected()).toBe(false);
    const { code, stdout } = await typePassword(door, ['run', '--', 'echo', 'h-e-l-l-o']);
    expect([code, stdout.match(/password:/g).length, stdout]).toEqual([0, 1, expect.stringContaining('h-e-l-l-o')]);
  });

  test('a wrong one is not tried again', async () => {
    const door = await openDoor(lab, { password: true, ssh: ['NumberOfPasswordPrompts 1'] });
    const terminal = await onTerminal(door, ['ls']);
    await until(() => terminal.stdout.includes('password:'));
    terminal.stdin.write('wrong\n');
    expect((await terminal.ended).code).toBe(125);
    expect(door.logged(/Failed password/)).toBe(1);
  });

  test('a follower that loses its connection stops at the first refusal', async () => {
    const door = await openDoor(lab, { password: true });
    await typePassword(door, ['cluster', 'login']);
    const run = door.start(['run', '--', 'bash', '-c', 'echo up; sleep 200']);
    await until(() => run.stdout);
    door.link.cut();
    expect(await run.ended).toMatchObject({ code: 125, stderr: expect.stringContaining('cluster login') });
    expect(connections(door)).toBe(2);
  });

  test('the user’s own shared connection is used, and outlives logout', async () => {
    const door = await openDoor(lab, {
      password: true,
      ssh: ['ControlPath @DOOR@/own', 'ControlMaster auto', 'ControlPersist 300'],
    });
    const askpass = join(door.folder, 'askpass');
    writeFileSync(askpass, `#!/bin/sh\necho ${PASSWORD}\n`, { mode: 0o755 });
    const env = { ...door.env, SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: 'force' };
    await runProcess('ssh', ['-F', door.sshConfigFile, 'lab', 'true'], { env });
    expect(await door.sortie(echo)).toMatchObject(works);
    expect(await door.json(['cluster', 'logout'])).toMatchObject({ connected: true });
    expect(connections(door)).toBe(1);
  });
});

describe.concurrent('routes and host keys', () => {
  const hostKey = () => readFileSync(join(lab.directory, 'host_key.pub'), 'utf8').trim();
  const otherKey = () => readFileSync(join(lab.directory, 'id.pub'), 'utf8').trim();
  const reaches = async (user) =>
    expect(await user.json(['partitions'])).toContainEqual(expect.objectContaining({ name: 'main' }));

  test('a port, a jump host and a proxy command', async () => {
    const door = await openDoor(lab);
    const direct = {
      user: lab.userName,
      identityFile: join(lab.directory, 'id'),
      hostKey: hostKey(),
      configFile: door.sshConfigFile,
    };
    const behind = { ...direct, host: 'login', port: door.port };
    await reaches(await door.laptop({ ssh: { ...direct, host: '127.0.0.1', port: door.link.port } }));
    await reaches(await door.laptop({ ssh: { ...behind, proxyJump: 'lab' } }));
    await reaches(await door.laptop({ ssh: { ...behind, proxyCommand: `ssh -F ${door.sshConfigFile} -W %h:%p lab` } }));
    expect(connections(door)).toBe(5);
  });

  test('an unknown key is refused without a terminal, and asked about on one', async () => {
    const door = await openDoor(lab, { ssh: ['UserKnownHostsFile @DOOR@/known'] });
    const { code, stderr } = await door.sortie(['ls']);
    expect([code, stderr, door.lines('known')]).toEqual([
      125,
      expect.stringContaining('Host key verification failed'),
      [],
    ]);
    const terminal = await onTerminal(door, ['ls']);
    await until(() => terminal.stdout.includes('continue connecting'));
    terminal.stdin.write('yes\n');
    expect([(await terminal.ended).code, door.lines('known').length]).toEqual([0, 1]);
  });

  test('a changed key, or one that is not the pinned one, lets nothing through', async () => {
    const door = await openDoor(lab, { ssh: ['UserKnownHostsFile @DOOR@/known'] });
    const known = (key: string) => writeFileSync(join(door.folder, 'known'), `[127.0.0.1]:${door.link.port} ${key}\n`);
    const changed = { code: 125, stderr: expect.stringContaining('IDENTIFICATION HAS CHANGED') };
    known(otherKey());
    expect(await door.sortie(['ls'])).toMatchObject(changed);
    known(hostKey());
    const pinned = await door.laptop({ ssh: { ...door.config.ssh, hostKey: otherKey() } });
    expect(await pinned.sortie(['ls'])).toMatchObject(changed);
    expect([connections(door), door.logged(/Accepted/)]).toEqual([2, 0]);
  });

  test('a closed port gets ssh’s own message', async () => {
    const door = await openDoor(lab);
    await door.link.close();
    expect(await door.json(['ls'])).toMatchObject({
      error: { code: 'connection_failed', message: expect.stringContaining('Connection refused') },
    });
  });
});

describe.concurrent('more followers than sshd has sessions', () => {
  test.for([
    ['a key', false],
    ['a password', true],
  ])('in processes of their own, with %s', async ([, password]) => {
    const door = await openDoor(lab, { password });
    if (password) await typePassword(door, ['cluster', 'login']);
    const { id } = await door.json(['run', '-d', '--', 'bash', '-c', `echo up; ${door.until('end')}; echo down`]);
    const followers = Array.from({ length: FOLLOWERS }, () => door.start(['logs', '-f', id]));
    await until(
      () => followers.every(({ stdout, child }) => stdout || child.exitCode !== null),
      'all to follow',
      200_000,
    );
    expect(await door.json(['status', id])).toMatchObject([{ state: 'running' }]);
    door.open('end');
    for (const { ended } of followers)
      expect(await ended, (await ended).stderr).toMatchObject({ code: 0, stdout: 'up\ndown\n' });
    if (password) expect(door.logged(/Accepted/)).toBe(1);
  });
});
