import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { onTerminal } from '../support/terminal.js';
import { PASSWORD, startLoginNode } from './login-node.js';

vi.setConfig({ maxConcurrency: 8, testTimeout: 240_000 });

let lab: TestCluster;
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
const connections = (login) => login.logged(/^Connection from/);

async function typePassword(login, args: string[]) {
  const terminal = await onTerminal(login, args);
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
    const login = await startLoginNode(lab, {
      shell,
      home: { ...home, banner: 'Authorised users only.\n' },
      sshd: ['Banner @HOME@/banner'],
      path: '/tmp/plain',
      mounts: PLAIN_PATH,
    });
    login.wrap(
      'sbatch',
      `echo 'Your allocation has'; echo 4711; "$REAL" "$@"; echo 'Hours left: 12'; echo 12 >&2; echo 99; exit`,
    );
    const ended = await login.sortie(echo);
    expect(ended, ended.stderr).toMatchObject(works);
    expect(await login.json(['status'])).toMatchObject([{ state: 'completed', stale: false }]);
  });

  test('Slurm only in an interactive shell', async () => {
    const home = { '.profile': '. ~/.bashrc\n', '.bashrc': '[[ $- == *i* ]] || return\nPATH=@BIN@:/usr/bin\n' };
    const mounts = `${PLAIN_PATH}; echo PATH=/tmp/plain >/tmp/profile; mount --bind /tmp/profile /etc/profile`;
    const login = await startLoginNode(lab, { home, mounts, path: '/tmp/plain' });
    expect(await login.sortie(echo)).toMatchObject(works);
  });

  test('a root folder with spaces and accents, in a UTF-8 locale', async () => {
    const login = await startLoginNode(lab, { home: { '.bashrc': 'export LC_ALL=C.UTF-8\n' } });
    const user = await login.laptop({ root: join(login.root, 'mes données') });
    expect(await user.sortie(echo)).toMatchObject(works);
  });
});

describe.concurrent('passwords', () => {
  test('are asked for once, and not at all without a terminal', async () => {
    const login = await startLoginNode(lab, { password: true });
    const connected = async () => (await login.json(['cluster', 'ls'])).find(({ name }) => name === 'lab').connected;
    expect(await login.json(echo)).toMatchObject({
      error: { code: 'login_required', hint: expect.stringContaining('cluster login') },
    });
    expect([connections(login), await connected()]).toEqual([1, false]);

    expect((await typePassword(login, ['cluster', 'login'])).code).toBe(0);
    expect(await login.sortie(echo)).toMatchObject(works);
    expect([connections(login), await connected()]).toEqual([2, true]);

    await login.sortie(['cluster', 'logout']);
    expect(await connected()).toBe(false);
    const { code, stdout } = await typePassword(login, ['run', '--', 'echo', 'h-e-l-l-o']);
    expect([code, stdout.match(/password:/g).length, stdout]).toEqual([0, 1, expect.stringContaining('h-e-l-l-o')]);
  });

  test('a wrong one is not tried again', async () => {
    const login = await startLoginNode(lab, { password: true, ssh: ['NumberOfPasswordPrompts 1'] });
    const terminal = await onTerminal(login, ['ls']);
    await until(() => terminal.stdout.includes('password:'));
    terminal.stdin.write('wrong\n');
    expect((await terminal.ended).code).toBe(125);
    expect(login.logged(/Failed password/)).toBe(1);
  });

  test('a follower that loses its connection stops at the first refusal', async () => {
    const login = await startLoginNode(lab, { password: true });
    await typePassword(login, ['cluster', 'login']);
    const run = login.start(['run', '--', 'bash', '-c', 'echo up; sleep 200']);
    await until(() => run.stdout);
    login.link.cut();
    expect(await run.ended).toMatchObject({ code: 125, stderr: expect.stringContaining('cluster login') });
    expect(connections(login)).toBe(2);
  });

  test('the user’s own shared connection is used, and outlives logout', async () => {
    const login = await startLoginNode(lab, {
      password: true,
      ssh: ['ControlPath @FIXTURE@/own', 'ControlMaster auto', 'ControlPersist 300'],
    });
    const askpass = join(login.folder, 'askpass');
    writeFileSync(askpass, `#!/bin/sh\necho ${PASSWORD}\n`, { mode: 0o755 });
    const env = { ...login.env, SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: 'force' };
    await runProcess('ssh', ['-F', login.sshConfigFile, 'lab', 'true'], { env });
    expect(await login.sortie(echo)).toMatchObject(works);
    expect(await login.json(['cluster', 'logout'])).toMatchObject({ connected: true });
    expect(connections(login)).toBe(1);
  });
});

describe.concurrent('routes and host keys', () => {
  const hostKey = () => readFileSync(join(lab.directory, 'host_key.pub'), 'utf8').trim();
  const otherKey = () => readFileSync(join(lab.directory, 'id.pub'), 'utf8').trim();
  const reaches = async (user) =>
    expect(await user.json(['partitions'])).toContainEqual(expect.objectContaining({ name: 'main' }));

  test('a port, a jump host and a proxy command', async () => {
    const login = await startLoginNode(lab);
    const direct = {
      user: lab.userName,
      identityFile: join(lab.directory, 'id'),
      hostKey: hostKey(),
      configFile: login.sshConfigFile,
    };
    const behind = { ...direct, host: 'login', port: login.port };
    await reaches(await login.laptop({ ssh: { ...direct, host: '127.0.0.1', port: login.link.port } }));
    await reaches(await login.laptop({ ssh: { ...behind, proxyJump: 'lab' } }));
    await reaches(
      await login.laptop({ ssh: { ...behind, proxyCommand: `ssh -F ${login.sshConfigFile} -W %h:%p lab` } }),
    );
    expect(connections(login)).toBe(5);
  });

  test('an unknown key is refused without a terminal, and asked about on one', async () => {
    const login = await startLoginNode(lab, { ssh: ['UserKnownHostsFile @FIXTURE@/known'] });
    const { code, stderr } = await login.sortie(['ls']);
    expect([code, stderr, login.lines('known')]).toEqual([
      125,
      expect.stringContaining('Host key verification failed'),
      [],
    ]);
    const terminal = await onTerminal(login, ['ls']);
    await until(() => terminal.stdout.includes('continue connecting'));
    terminal.stdin.write('yes\n');
    expect([(await terminal.ended).code, login.lines('known').length]).toEqual([0, 1]);
  });

  test('a changed key, or one that is not the pinned one, lets nothing through', async () => {
    const login = await startLoginNode(lab, { ssh: ['UserKnownHostsFile @FIXTURE@/known'] });
    const known = (key: string) =>
      writeFileSync(join(login.folder, 'known'), `[127.0.0.1]:${login.link.port} ${key}\n`);
    const changed = { code: 125, stderr: expect.stringContaining('IDENTIFICATION HAS CHANGED') };
    known(otherKey());
    expect(await login.sortie(['ls'])).toMatchObject(changed);
    known(hostKey());
    const pinned = await login.laptop({ ssh: { ...login.config.ssh, hostKey: otherKey() } });
    expect(await pinned.sortie(['ls'])).toMatchObject(changed);
    expect([connections(login), login.logged(/Accepted/)]).toEqual([2, 0]);
  });

  test('a closed port gets ssh’s own message', async () => {
    const login = await startLoginNode(lab);
    await login.link.close();
    expect(await login.json(['ls'])).toMatchObject({
      error: { code: 'connection_failed', message: expect.stringContaining('Connection refused') },
    });
  });
});

describe.concurrent('more followers than sshd has sessions', () => {
  test.for([
    ['a key', false],
    ['a password', true],
  ])('in processes of their own, with %s', async ([, password]) => {
    const login = await startLoginNode(lab, { password });
    if (password) await typePassword(login, ['cluster', 'login']);
    const { id } = await login.json(['run', '-d', '--', 'bash', '-c', `echo up; ${login.until('end')}; echo down`]);
    const followers = Array.from({ length: FOLLOWERS }, () => login.start(['logs', '-f', id]));
    await until(
      () => followers.every(({ stdout, child }) => stdout || child.exitCode !== null),
      'all to follow',
      200_000,
    );
    expect(await login.json(['status', id])).toMatchObject([{ state: 'running' }]);
    login.open('end');
    for (const { ended } of followers)
      expect(await ended, (await ended).stderr).toMatchObject({ code: 0, stdout: 'up\ndown\n' });
    if (password) expect(login.logged(/Accepted/)).toBe(1);
  });
});
