import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { type Lab, startCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';
import { openDoor } from './door.js';

vi.setConfig({ maxConcurrency: 12, testTimeout: 240_000 });

let lab: Lab;
beforeAll(async () => {
  lab = await startCluster({ packages: ['bindfs'] });
});

const CACHING = `mkdir /tmp/real; mount --bind "$ROOT" /tmp/real
  bindfs --no-allow-other -o attr_timeout=600,entry_timeout=600,negative_timeout=600 /tmp/real "$ROOT"`;
const numbers = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, at) => `${from + at}\n`).join('');
const submit = (door, script: string, ...flags: string[]) =>
  door.json(['run', '-d', ...flags, '--', 'bash', '-c', script]);

describe.concurrent('following', () => {
  test.for(['cut', 'freeze'])('run, logs -f and wait resume at the same byte after a %s', async (fault) => {
    const door = await openDoor(lab);
    const script = `seq 1000; ${door.until('more')}; seq 1001 300000; ${door.until('end')}; printf last; exit 4`;
    const run = door.start(['run', '--', 'bash', '-c', script]);
    await until(() => run.stdout.endsWith('1000\n'));
    const [logs, wait] = [door.start(['logs', '-f']), door.start(['wait', 'bash'])];
    await until(() => logs.stdout.endsWith('1000\n') && door.logged(/Starting session/) >= 3);
    door.link.setRtt(60);
    if (fault === 'freeze') door.link.freeze();
    door.open('more');
    if (fault === 'freeze') await until(() => run.stderr.includes('reconnecting'));
    door.link.thaw();
    await until(() => run.stdout.length > 4000);
    rmSync(join(door.env.XDG_RUNTIME_DIR, 'sortie'), { recursive: true });
    door.link.cut();
    door.open('end');
    for (const { stdout, stderr } of await Promise.all([run.ended, logs.ended]))
      expect(stdout === `${numbers(1, 300_000)}last`, stderr).toBe(true);
    expect([(await run.ended).code, (await logs.ended).code, (await wait.ended).code]).toEqual([4, 0, 4]);
  });

  test('a long log comes whole across a cut, and a reader may wait, use the session or walk away', async () => {
    const door = await openDoor(lab);
    const { id, directory } = await door.json(['run', '--', 'bash', '-c', 'head -c 60M /dev/urandom >bytes']);
    const [bytes, log] = [readFileSync(join(directory, 'bytes')), join(directory, '../attempt.1/log')];
    writeFileSync(log, bytes);
    const client = await door.connect();
    const run = await client.get(id);
    const chunks = [];
    for await (const chunk of run.logs()) {
      if (chunks.push(chunk) > 1) continue;
      expect(await client.list()).toContainEqual(expect.objectContaining({ id }));
      door.link.cut();
    }
    expect(Buffer.concat(chunks).equals(bytes)).toBe(true);
    expect(door.logged(/Starting session/)).toBe(3);

    const program = `const run = await (await (await import(process.argv[1])).connect()).get(process.argv[2]);
      console.log((await run.logs()[Symbol.asyncIterator]().next()).done);`;
    const args = ['--input-type=module', '-e', program, join(repository, 'dist/index.js'), id];
    expect(await runProcess(process.execPath, args, { env: door.env })).toMatchObject({ code: 0, stdout: 'false\n' });
  });

  test.for([
    ['fails', "echo 'slurm_load_jobs error: Socket timed out on send/recv operation' >&2; exit 1"],
    ['hangs', 'while [ ! -e "$DOOR/mended" ]; do sleep 0.5; done'],
    ['prints nothing', 'exit 0'],
  ])('states are stale and nothing ends while squeue %s', async ([, fault]) => {
    const door = await openDoor(lab);
    const running = await submit(door, `echo up; ${door.until('end')}`);
    const held = await submit(door, 'true', '--sbatch', 'hold');
    const client = await door.connect();
    const states = async () => {
      const runs = await client.list();
      return [running, held].map(({ id }) => runs.find((run) => run.id === id));
    };
    const wait = door.start(['wait', running.id]);
    await until(async () => (await states())[0].state === 'running');
    door.wrap('squeue', fault);
    const stale = await until(async () => {
      const both = await states();
      expect(both).toMatchObject([
        { state: 'running', done: false },
        { state: 'pending', done: false },
      ]);
      return both.every((run) => run.stale) && both;
    });
    expect(await door.json(['status', running.id])).toMatchObject([{ id: stale[0].id, state: 'running', stale: true }]);
    door.wrap('squeue');
    door.open('mended');
    await until(async () => (await states()).every((run) => !run.stale));
    expect([door.calls('scancel'), wait.child.exitCode]).toEqual([[], null]);
    door.open('end');
    expect((await wait.ended).code).toBe(0);
  });

  test('a restart of the controller makes states stale for a while, and a job may end meanwhile', async () => {
    const own = await startCluster({ slurmConf: ['MessageTimeout=3'] });
    const door = await openDoor(own);
    const early = await submit(door, `echo up; ${door.until('early')}; exit 5`);
    const late = door.start(['run', '--name', 'late', '--', 'bash', '-c', `echo up; ${door.until('late')}; echo down`]);
    await until(() => late.stdout === 'up\n');
    const run = await (await door.connect()).get('late');
    await own.stopController();
    expect(await until(async () => [await run.status()].find(({ stale }) => stale))).toMatchObject({
      state: 'running',
      done: false,
    });
    door.open('early');
    expect((await door.sortie(['wait', early.id])).code).toBe(5);
    await own.startController();
    expect(await until(async () => [await run.status()].find(({ stale }) => !stale))).toMatchObject({
      state: 'running',
    });
    door.open('late');
    expect(await late.ended).toMatchObject({ code: 0, stdout: 'up\ndown\n' });
    expect(door.calls('scancel')).toEqual([]);
  });

  test.for([
    ['exits', 'exit 7', 7],
    ['fails with 1', 'exit 1', 1],
    ['is cancelled from outside', 'scancel "$SLURM_JOB_ID"; sleep 60', 130],
  ])('the log is whole through a caching mount when the job %s', async ([, end, code]) => {
    const door = await openDoor(lab, { mounts: CACHING });
    // The mount does hide what another host writes.
    writeFileSync(join(door.root, 'probe'), 'a');
    await door.inside('stat "$ROOT/probe"');
    writeFileSync(join(door.root, 'probe'), 'abc');
    await door.inside(`stat -c %s "$ROOT/probe" >${door.folder}/seen`);
    expect(door.lines('seen')).toEqual(['1']);

    const run = door.start(['run', '--', 'bash', '-c', `seq 10; ${door.until('more')}; seq 11 50000; ${end}`]);
    await until(() => run.stdout === numbers(1, 10));
    expect(await door.json(['status'])).toMatchObject([{ state: 'running', done: false }]);
    door.open('more');
    const ended = await run.ended;
    expect([ended.code, ended.stdout.startsWith(numbers(1, 50_000))], ended.stderr).toEqual([code, true]);
    expect((await door.sortie(['logs'])).stdout).toBe(ended.stdout);
  });

  test('a caching mount does not hide the end of a job that Slurm has forgotten', async () => {
    const own = await startCluster({ packages: ['bindfs'], slurmConf: ['MinJobAge=2'] });
    const door = await openDoor(own, { mounts: CACHING });
    const { id, slurmIds } = await submit(door, `echo up; ${door.until('end')}; echo down; exit 6`);
    await until(async () => (await door.sortie(['logs', id])).stdout === 'up\n');
    door.open('end');
    await until(async () => (await own.sh(`scontrol show job ${slurmIds[0]}`)).code !== 0, 'Slurm to forget', 200_000);
    const ended = await until(async () => (await door.json(['status', id])).find(({ done }) => done));
    expect(ended).toMatchObject({ state: 'failed', exitCode: 6 });
    expect((await door.sortie(['logs', id])).stdout).toBe('up\ndown\n');
  });

  test('a follower outlives a login node that kills its watch and cleans /tmp', async () => {
    const door = await openDoor(lab);
    const script = `echo 1; ${door.until('killed')}; echo 2; ${door.until('cleaned')}; echo 3`;
    const run = door.start(['run', '--', 'bash', '-c', script]);
    await until(() => run.stdout);
    const [pids, listings] = [door.processes().map(({ pid }) => pid), door.calls('squeue').length];
    await until(() => door.calls('squeue').length > listings + 1);
    // Of the processes that last, the watch began last.
    const [watch] = door
      .processes()
      .filter(({ pid }) => pids.includes(pid))
      .sort((a, b) => b.began - a.began);
    process.kill(watch.pid, 'SIGKILL');
    door.open('killed');
    await until(() => run.stdout === '1\n2\n' || run.child.exitCode !== null);
    expect(run.stderr).not.toContain('reconnecting');
    await door.inside('rm -rf /tmp/sortie-*');
    door.open('cleaned');
    expect(await run.ended).toMatchObject({ code: 0, stdout: '1\n2\n3\n' });
  });

  test('a full disk is named, and earlier runs stay whole', async () => {
    const door = await openDoor(lab);
    door.write({ code: 'small\n' });
    const earlier = await door.json(['run', '--', 'cat', 'code']);
    await until(() => !existsSync(join(door.store, 'live', earlier.id)));
    await door.inside('cp -a "$ROOT" /tmp/copy; mount -t tmpfs -o size=1m tmpfs "$ROOT"; cp -a /tmp/copy/. "$ROOT"');
    const isFull = { error: { code: 'disk_full', message: expect.stringContaining('full') } };
    const hold = ['run', '-d', '--sbatch', 'hold', '--', 'true'];

    door.write({ big: Buffer.from(Array.from({ length: 100_000 }, () => crypto.randomUUID()).join('')) });
    expect(await door.json(hold)).toMatchObject(isFull);
    door.write({ big: '' });
    const fitted = await door.json(hold);
    expect(fitted).toMatchObject({ state: 'pending' });

    await door.inside('cat /dev/zero >"$ROOT/filler"');
    expect(await door.json(hold)).toMatchObject(isFull);
    expect((await door.sortie(['logs', earlier.id])).stdout).toBe('small\n');
    const runs = (await door.json(['ls', '--all'])).filter(({ kind }) => kind === 'job');
    expect(runs.map(({ id, state }) => [id, state]).sort()).toEqual(
      [
        [earlier.id, 'completed'],
        [fitted.id, 'pending'],
      ].sort(),
    );
    expect((await door.sortie(['cancel', fitted.id])).code).toBe(0);
    expect((await door.sortie(['rm', earlier.id, '--yes'])).code).toBe(0);
    expect(door.calls('sbatch').filter((call) => !call.includes('--test-only'))).toHaveLength(2);
  });

  test('a full /tmp on the login node is passed by', async () => {
    const door = await openDoor(lab, {
      mounts:
        'mount -t tmpfs -o size=4k tmpfs /tmp; mount -t tmpfs tmpfs /dev/shm; head -c 4096 /dev/zero >/tmp/filler',
    });
    expect(await door.sortie(['run', '--', 'echo', 'hello'])).toMatchObject({ code: 0, stdout: 'hello\n' });
  });

  test('a run folder of a newer format asks for an upgrade and is left untouched', async () => {
    const door = await openDoor(lab);
    const { id } = await door.json(['run', '--', 'true']);
    await until(() => !existsSync(join(door.store, 'live', id)));
    const header = join(door.store, 'runs', id, 'run.json');
    writeFileSync(header, JSON.stringify({ ...JSON.parse(readFileSync(header, 'utf8')), format: 99 }));
    const listing = async () => (await lab.sh(`find ${door.store}/runs -type f -printf '%p %s %T@\\n' | sort`)).stdout;
    const before = await listing();
    const commands = [['status'], ['logs'], ['wait'], ['cancel'], ['retry'], ['rm', '--yes']];
    for (const { code, stderr } of await Promise.all(commands.map((words) => door.sortie([...words, id]))))
      expect([code, stderr]).toEqual([125, expect.stringContaining('Upgrade sortie')]);
    await door.sortie(['rm', '--older-than', '1s', '--yes']);
    expect(await door.json(['ls', '--all'])).toContainEqual(expect.objectContaining({ id, state: 'unknown' }));
    expect(await listing()).toBe(before);
  });
});
