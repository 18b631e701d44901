import { beforeAll, describe, expect, test, vi } from 'vitest';
import { type Lab, startCluster, until } from '../support/cluster.js';
import { openDoor } from './door.js';

vi.setConfig({ maxConcurrency: 8, testTimeout: 240_000 });

let lab: Lab;
beforeAll(async () => {
  lab = await startCluster();
});

const sessions = (door) => door.logged(/Starting session/);

describe.concurrent('load on the cluster', () => {
  test('50 followers in one process share one session, and all clients one squeue every 10 s', async () => {
    const door = await openDoor(lab);
    const client = await door.connect();
    const job = { run: `echo up; ${door.until('end')}; echo down`, workdir: false };
    const runs = await Promise.all([1, 2, 3, 4, 5].map(() => client.submit(job)));
    const logs = Array.from({ length: 50 }, () => '');
    const following = logs.map(async (_, at) => {
      for await (const chunk of runs[at % 5].logs({ follow: true })) logs[at] += chunk;
    });
    await until(() => logs.every(Boolean));
    expect(sessions(door)).toBe(1);

    const elsewhere = await door.laptop();
    const waiters = [door, door, elsewhere].map((user) => user.start(['wait', runs[0].id]));
    await until(async () => (await client.list()) && door.calls('squeue').length >= 4);
    const times = door.calls('squeue').map((call) => Number.parseInt(call, 10));
    // Seven calls, each 10 s or more after the last, do not fit in a minute.
    for (const [at, time] of times.slice(1).entries()) expect(time - times[at]).toBeGreaterThanOrEqual(10);
    expect(sessions(door)).toBe(4);

    door.link.cut();
    door.open('end');
    await Promise.all([...following, ...waiters.map(({ ended }) => ended)]);
    expect(new Set(logs)).toEqual(new Set(['up\ndown\n']));
    expect(sessions(door)).toBe(8);
  });

  test('Slurm is not asked about a run whose end is known', async () => {
    const door = await openDoor(lab);
    const { id } = await door.json(['run', '--', 'false']);
    await door.sortie(['ls']);
    const asked = () => ['squeue', 'scontrol'].map(door.calls);
    const before = asked();
    for (const command of ['status', 'logs', 'wait']) await door.sortie([command, id]);
    expect([asked(), door.calls('sacct')]).toEqual([before, []]);
  });

  test('only the first command on a connection runs the profile', async () => {
    const door = await openDoor(lab, {
      home: { '.profile': 'sleep 2; echo >>~/../profiled.$HOSTNAME .; PATH=@BIN@:/usr/bin\n' },
    });
    for (const args of [['ls'], ['run', '-d', '--', 'true'], ['ls']]) expect((await door.sortie(args)).code).toBe(0);
    expect(door.lines('profiled.login')).toHaveLength(1);
  });

  test.for(['is killed', 'falls silent'])('nothing stays on the login node when a client %s', async (fault) => {
    const door = await openDoor(lab);
    const run = door.start(['run', '--', 'bash', '-c', `echo up; ${door.until('flood')}; seq 3000000; sleep 200`]);
    await until(() => run.stdout);
    expect(door.processes().length).toBeGreaterThan(0);
    // The session is then stuck in the middle of a frame.
    door.link.setRtt(1000);
    door.open('flood');
    await until(() => door.processes().some(({ command }) => command.startsWith('dd ')));
    if (fault === 'falls silent') door.link.freeze();
    run.kill('SIGKILL');
    await until(() => door.processes().length === 0, 'the login node to be clean', 45_000);
    await door.inside(`find /tmp/sortie-* -mindepth 1 -type d >${door.folder}/left`);
    expect(door.lines('left')).toEqual([]);
  });
});
