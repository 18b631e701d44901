import { beforeAll, describe, expect, test, vi } from 'vitest';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { startLoginNode } from './login-node.js';

vi.setConfig({ maxConcurrency: 8, testTimeout: 240_000 });

let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster();
});

const sessions = (login) => login.logged(/Starting session/);

describe.concurrent('load on the cluster', () => {
  test('50 followers in one process share one session, and all clients one squeue every 10 s', async () => {
    const login = await startLoginNode(lab);
    const client = await login.connect();
    const job = { run: `echo up; ${login.until('end')}; echo down`, workdir: false };
    const runs = await Promise.all([1, 2, 3, 4, 5].map(() => client.submit(job)));
    const logs = Array.from({ length: 50 }, () => '');
    const following = logs.map(async (_, at) => {
      for await (const chunk of runs[at % 5].logs({ follow: true })) logs[at] += chunk;
    });
    await until(() => logs.every(Boolean));
    expect(sessions(login)).toBe(1);

    const elsewhere = await login.laptop();
    const waiters = [login, login, elsewhere].map((user) => user.start(['wait', runs[0].id]));
    await until(async () => (await client.list()) && login.calls('squeue').length >= 4);
    const times = login.calls('squeue').map((call) => Number.parseInt(call, 10));
    // Seven calls, each 10 s or more after the last, do not fit in a minute.
    for (const [at, time] of times.slice(1).entries()) expect(time - times[at]).toBeGreaterThanOrEqual(10);
    expect(sessions(login)).toBe(4);

    login.link.cut();
    login.open('end');
    await Promise.all([...following, ...waiters.map(({ ended }) => ended)]);
    expect(new Set(logs)).toEqual(new Set(['up\ndown\n']));
    expect(sessions(login)).toBe(8);
  });

  test('Slurm is not asked about a run whose end is known', async () => {
    const login = await startLoginNode(lab);
    const { id } = await login.json(['run', '--', 'false']);
    await login.sortie(['ls']);
    const asked = () => ['squeue', 'scontrol'].map(login.calls);
    const before = asked();
    for (const command of ['status', 'logs', 'wait']) await login.sortie([command, id]);
    expect([asked(), login.calls('sacct')]).toEqual([before, []]);
  });

  test('only the first command on a connection runs the profile', async () => {
    const login = await startLoginNode(lab, {
      home: { '.profile': 'sleep 2; echo >>~/../profiled.$HOSTNAME .; PATH=@BIN@:/usr/bin\n' },
    });
    for (const args of [['ls'], ['run', '-d', '--', 'true'], ['ls']]) expect((await login.sortie(args)).code).toBe(0);
    expect(login.lines('profiled.login')).toHaveLength(1);
  });

  test.for(['is killed', 'falls silent'])('nothing stays on the login node when a client %s', async (fault) => {
    const login = await startLoginNode(lab);
    const run = login.start(['run', '--', 'bash', '-c', `echo up; ${login.until('flood')}; seq 3000000; sleep 200`]);
    await until(() => run.stdout);
    expect(login.processes().length).toBeGreaterThan(0);
    // The session is then stuck in the middle of a frame.
    login.link.setRtt(1000);
    login.open('flood');
    await until(() => login.processes().some(({ command }) => command.startsWith('dd ')));
    if (fault === 'falls silent') login.link.freeze();
    run.kill('SIGKILL');
    await until(() => login.processes().length === 0, 'the login node to be clean', 45_000);
    await login.inside(`find /tmp/sortie-* -mindepth 1 -type d >${login.folder}/left`);
    expect(login.lines('left')).toEqual([]);
  });
});
