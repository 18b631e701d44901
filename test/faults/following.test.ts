import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';
import { startLoginNode } from './login-node.js';

vi.setConfig({ maxConcurrency: 12, testTimeout: 240_000 });

let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster({ packages: ['bindfs'] });
});

const CACHING = `mkdir /tmp/real; mount --bind "$ROOT" /tmp/real
  bindfs --no-allow-other -o attr_timeout=600,entry_timeout=600,negative_timeout=600 /tmp/real "$ROOT"`;
const numbers = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, at) => `${from + at}\n`).join('');
const submit = (login, script: string, ...flags: string[]) =>
  login.json(['run', '-d', ...flags, '--', 'bash', '-c', script]);

describe.concurrent('following', () => {
  test.for(['cut', 'freeze'])('run, logs -f and wait resume at the same byte after a %s', async (fault) => {
    const login = await startLoginNode(lab);
    const script = `seq 1000; ${login.until('more')}; seq 1001 300000; ${login.until('end')}; printf last; exit 4`;
    const run = login.start(['run', '--', 'bash', '-c', script]);
    await until(() => run.stdout.endsWith('1000\n'));
    const [logs, wait] = [login.start(['logs', '-f']), login.start(['wait', 'bash'])];
    await until(() => logs.stdout.endsWith('1000\n') && login.logged(/Starting session/) >= 3);
    login.link.setRtt(60);
    if (fault === 'freeze') login.link.freeze();
    login.open('more');
    if (fault === 'freeze') await until(() => run.stderr.includes('reconnecting'));
    login.link.thaw();
    await until(() => run.stdout.length > 4000);
    // The folder goes in one step, since the clients may be making sockets in it.
    renameSync(join(login.env.XDG_RUNTIME_DIR, 'sortie'), join(login.env.XDG_RUNTIME_DIR, 'gone'));
    login.link.cut();
    login.open('end');
    for (const { stdout, stderr } of await Promise.all([run.ended, logs.ended]))
      expect(stdout === `${numbers(1, 300_000)}last`, stderr).toBe(true);
    expect([(await run.ended).code, (await logs.ended).code, (await wait.ended).code]).toEqual([4, 0, 4]);
  });

  test('a long log comes whole across a cut, and a reader may wait, use the session or walk away', async () => {
    const login = await startLoginNode(lab);
    const { id, directory } = await login.json(['run', '--', 'bash', '-c', 'head -c 60M /dev/urandom >bytes']);
    const [bytes, log] = [readFileSync(join(directory, 'bytes')), join(directory, '../attempt.1/log')];
    writeFileSync(log, bytes);
    const client = await login.connect();
    const run = await client.get(id);
    const chunks = [];
    for await (const chunk of run.logs()) {
      if (chunks.push(chunk) > 1) continue;
      expect(await client.list()).toContainEqual(expect.objectContaining({ id }));
      login.link.cut();
    }
    expect(Buffer.concat(chunks).equals(bytes)).toBe(true);
    expect(login.logged(/Starting session/)).toBe(3);

    const program = `const run = await (await (await import(process.argv[1])).connect()).get(process.argv[2]);
      console.log((await run.logs()[Symbol.asyncIterator]().next()).done);`;
    const args = ['--input-type=module', '-e', program, join(repository, 'dist/index.js'), id];
    expect(await runProcess(process.execPath, args, { env: login.env })).toMatchObject({ code: 0, stdout: 'false\n' });
  });

  test.for([
    ['fails', "echo 'slurm_load_jobs error: Socket timed out on send/recv operation' >&2; exit 1"],
    ['hangs', 'while [ ! -e "$FIXTURE/repaired" ]; do sleep 0.5; done'],
    ['prints nothing', 'exit 0'],
  ])('states are stale and nothing ends while squeue %s', async ([, fault]) => {
    const login = await startLoginNode(lab);
    const running = await submit(login, `echo up; ${login.until('end')}`);
    const held = await submit(login, 'true', '--sbatch', 'hold');
    const client = await login.connect();
    const states = async () => {
      const runs = await client.list();
      return [running, held].map(({ id }) => runs.find((run) => run.id === id));
    };
    const wait = login.start(['wait', running.id]);
    await until(async () => (await states())[0].state === 'running');
    login.wrap('squeue', fault);
    const stale = await until(async () => {
      const both = await states();
      expect(both).toMatchObject([
        { state: 'running', done: false },
        { state: 'pending', done: false },
      ]);
      return both.every((run) => run.stale) && both;
    });
    expect(await login.json(['status', running.id])).toMatchObject([
      { id: stale[0].id, state: 'running', stale: true },
    ]);
    login.wrap('squeue');
    login.open('repaired');
    await until(async () => (await states()).every((run) => !run.stale));
    expect([login.calls('scancel'), wait.child.exitCode]).toEqual([[], null]);
    login.open('end');
    expect((await wait.ended).code).toBe(0);
  });

  test('a restart of the controller makes states stale for a while, and a job may end meanwhile', async () => {
    const own = await startCluster({ slurmConf: ['MessageTimeout=3'] });
    const login = await startLoginNode(own);
    const early = await submit(login, `echo up; ${login.until('early')}; exit 5`);
    const late = login.start([
      'run',
      '--name',
      'late',
      '--',
      'bash',
      '-c',
      `echo up; ${login.until('late')}; echo down`,
    ]);
    await until(() => late.stdout === 'up\n');
    const run = await (await login.connect()).get('late');
    await own.stopController();
    expect(await until(async () => [await run.status()].find(({ stale }) => stale))).toMatchObject({
      state: 'running',
      done: false,
    });
    login.open('early');
    expect((await login.sortie(['wait', early.id])).code).toBe(5);
    await own.startController();
    expect(await until(async () => [await run.status()].find(({ stale }) => !stale))).toMatchObject({
      state: 'running',
    });
    login.open('late');
    expect(await late.ended).toMatchObject({ code: 0, stdout: 'up\ndown\n' });
    expect(login.calls('scancel')).toEqual([]);
  });

  test.for([
    ['exits', 'exit 7', 7],
    ['fails with 1', 'exit 1', 1],
    ['is cancelled from outside', 'scancel "$SLURM_JOB_ID"; sleep 60', 130],
  ])('the log is whole through a caching mount when the job %s', async ([, end, code]) => {
    const login = await startLoginNode(lab, { mounts: CACHING });
    // The mount does hide what another host writes.
    writeFileSync(join(login.root, 'probe'), 'a');
    await login.inside('stat "$ROOT/probe"');
    writeFileSync(join(login.root, 'probe'), 'abc');
    await login.inside(`stat -c %s "$ROOT/probe" >${login.folder}/seen`);
    expect(login.lines('seen')).toEqual(['1']);

    const run = login.start(['run', '--', 'bash', '-c', `seq 10; ${login.until('more')}; seq 11 50000; ${end}`]);
    await until(() => run.stdout === numbers(1, 10));
    expect(await login.json(['status'])).toMatchObject([{ state: 'running', done: false }]);
    login.open('more');
    const ended = await run.ended;
    expect([ended.code, ended.stdout.startsWith(numbers(1, 50_000))], ended.stderr).toEqual([code, true]);
    expect((await login.sortie(['logs'])).stdout).toBe(ended.stdout);
  });

  test('a caching mount does not hide the end of a job that Slurm has forgotten', async () => {
    const own = await startCluster({ packages: ['bindfs'], slurmConf: ['MinJobAge=2'] });
    const login = await startLoginNode(own, { mounts: CACHING });
    const { id, slurmIds } = await submit(login, `echo up; ${login.until('end')}; echo down; exit 6`);
    // The mount keeps what it sees first, so the test looks behind it until there is something to see.
    const log = join(login.store, 'runs', id, 'attempt.1/log');
    await until(() => existsSync(log) && readFileSync(log, 'utf8') === 'up\n');
    expect((await login.sortie(['logs', id])).stdout).toBe('up\n');
    login.open('end');
    await until(async () => (await own.sh(`scontrol show job ${slurmIds[0]}`)).code !== 0, 'Slurm to forget', 200_000);
    const ended = await until(async () => (await login.json(['status', id])).find(({ done }) => done));
    expect(ended).toMatchObject({ state: 'failed', exitCode: 6 });
    expect((await login.sortie(['logs', id])).stdout).toBe('up\ndown\n');
  });

  test('a follower outlives a login node that kills its watch and cleans /tmp', async () => {
    const login = await startLoginNode(lab);
    const script = `echo 1; ${login.until('killed')}; echo 2; ${login.until('cleaned')}; echo 3`;
    const run = login.start(['run', '--', 'bash', '-c', script]);
    await until(() => run.stdout);
    const [pids, listings] = [login.processes().map(({ pid }) => pid), login.calls('squeue').length];
    // The watch is to be killed between two frames, so the listing that it would send next is held back.
    login.wrap('squeue', `first ${listings + 1} || ${login.until('killed')}`);
    await until(() => login.calls('squeue').length > listings + 1);
    // Of the processes that last, the watch began last.
    const [watch] = login
      .processes()
      .filter(({ pid }) => pids.includes(pid))
      .sort((a, b) => b.began - a.began);
    process.kill(watch.pid, 'SIGKILL');
    login.open('killed');
    await until(() => run.stdout === '1\n2\n' || run.child.exitCode !== null);
    expect(run.stderr).not.toContain('reconnecting');
    await login.inside('rm -rf /tmp/sortie-*');
    login.open('cleaned');
    expect(await run.ended).toMatchObject({ code: 0, stdout: '1\n2\n3\n' });
  });

  test('a full disk is named, and earlier runs stay whole', async () => {
    const login = await startLoginNode(lab);
    login.write({ code: 'small\n' });
    const earlier = await login.json(['run', '--', 'cat', 'code']);
    await until(() => !existsSync(join(login.store, 'live', earlier.id)));
    await login.inside('cp -a "$ROOT" /tmp/copy; mount -t tmpfs -o size=1m tmpfs "$ROOT"; cp -a /tmp/copy/. "$ROOT"');
    const isFull = { error: { code: 'disk_full', message: expect.stringContaining('full') } };
    const hold = ['run', '-d', '--sbatch', 'hold', '--', 'true'];

    login.write({ big: Buffer.from(Array.from({ length: 100_000 }, () => crypto.randomUUID()).join('')) });
    expect(await login.json(hold)).toMatchObject(isFull);
    login.write({ big: '' });
    const fitted = await login.json(hold);
    expect(fitted).toMatchObject({ state: 'pending' });

    await login.inside('cat /dev/zero >"$ROOT/filler"');
    expect(await login.json(hold)).toMatchObject(isFull);
    expect((await login.sortie(['logs', earlier.id])).stdout).toBe('small\n');
    const runs = (await login.json(['ls', '--all'])).filter(({ kind }) => kind === 'job');
    expect(runs.map(({ id, state }) => [id, state]).sort()).toEqual(
      [
        [earlier.id, 'completed'],
        [fitted.id, 'pending'],
      ].sort(),
    );
    expect((await login.sortie(['cancel', fitted.id])).code).toBe(0);
    expect((await login.sortie(['rm', earlier.id, '--yes'])).code).toBe(0);
    expect(login.calls('sbatch').filter((call) => !call.includes('--test-only'))).toHaveLength(2);
  });

  test('a full /tmp on the login node is passed by', async () => {
    const login = await startLoginNode(lab, {
      mounts:
        'mount -t tmpfs -o size=4k tmpfs /tmp; mount -t tmpfs tmpfs /dev/shm; head -c 4096 /dev/zero >/tmp/filler',
    });
    expect(await login.sortie(['run', '--', 'echo', 'hello'])).toMatchObject({ code: 0, stdout: 'hello\n' });
  });

  test('a run folder of a newer format asks for an upgrade and is left untouched', async () => {
    const login = await startLoginNode(lab);
    const { id } = await login.json(['run', '--', 'true']);
    await until(() => !existsSync(join(login.store, 'live', id)));
    const header = join(login.store, 'runs', id, 'run.json');
    writeFileSync(header, JSON.stringify({ ...JSON.parse(readFileSync(header, 'utf8')), format: 99 }));
    const listing = async () => (await lab.sh(`find ${login.store}/runs -type f -printf '%p %s %T@\\n' | sort`)).stdout;
    const before = await listing();
    const commands = [['status'], ['logs'], ['wait'], ['cancel'], ['retry'], ['rm', '--yes']];
    for (const { code, stderr } of await Promise.all(commands.map((words) => login.sortie([...words, id]))))
      expect([code, stderr]).toEqual([125, expect.stringContaining('Upgrade sortie')]);
    await login.sortie(['rm', '--older-than', '1s', '--yes']);
    expect(await login.json(['ls', '--all'])).toContainEqual(expect.objectContaining({ id, state: 'unknown' }));
    expect(await listing()).toBe(before);
  });
});
