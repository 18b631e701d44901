import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser, type User, until } from '../support/user.js';

const lab = await sharedCluster();
const field = (items, name: string) => items.map((item) => item[name]);
const status = async (user: User, ref: string) => (await user.json(['status', ref]))[0];
const logOf = async (user: User, ...args: string[]) => (await user.sortie(['logs', ...args])).stdout;

/** `wait` is bash that returns once the test has called `open`. */
function gateOf(user: User) {
  const path = `${user.root}.open`;
  return { wait: `until [ -e ${path} ]; do sleep 0.2; done`, open: () => writeFileSync(path, '') };
}

const PACKED = { workers: 1, slots: 2, cpus: 2 };

/** Each sample is aligned and called, and one job gathers them. */
const cohort = (keys: object, align = 'true') =>
  JSON.stringify({
    name: 'flow',
    taskId: 'sample',
    memory: '50M',
    jobs: {
      align: { ...keys, sweep: 'a.csv', run: `echo started; ${align}; echo $reads >> out` },
      call: {
        ...keys,
        sweep: 'b.csv',
        after: { ref: 'align', on: 'each' },
        links: { in: { run: 'align' } },
        run: 'cp in/out .',
      },
      merge: {
        after: 'call',
        links: { all: { run: 'call' } },
        run: 'mkdir made && test -e a.csv && cd all && grep . */out',
      },
    },
  });

describe.concurrent('extend', () => {
  test('adds only the new points to a finished grid, with the frozen code unless it syncs', async () => {
    const user = await newUser(lab);
    user.write({ 'task.sh': 'echo old $lr $seed; [ $lr$seed != b0 ] || [ $SORTIE_ATTEMPT = 2 ]' });
    await user.sortie(['run', '-J', 'scan', '--sweep', 'lr=a,b', '--sweep', 'seed=0', '--', 'bash', 'task.sh']);
    user.write({ 'task.sh': 'echo new $lr $seed' });
    const grown = await user.sortie(['extend', 'scan', '--sweep', 'seed=0,1']);
    expect(grown.stdout.split('\n').sort()).toEqual(['', '[task 2] old a 1', '[task 3] old b 1']);
    expect(grown).toMatchObject({ code: 1, stderr: expect.stringContaining('1 earlier task') });
    expect(await user.sortie(['retry', 'scan'])).toMatchObject({ code: 0 });

    const same = await user.sortie(['extend', 'scan', '--sweep', 'seed=1']);
    expect(same).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('nothing was submitted') });
    const synced = await user.sortie(['extend', 'scan', '--sweep', 'seed=1', '--sweep', 'lr=c', '--sync']);
    expect(synced).toMatchObject({ code: 0, stdout: '[task 4] new c 1\n' });
    const { tasks } = await status(user, 'scan');
    expect(tasks.map(({ params, attempt }) => `${params.lr}${params.seed} ${attempt}`)).toEqual([
      'a0 1',
      'b0 2',
      'a1 1',
      'b1 1',
      'c1 1',
    ]);
    for (const bad of [[], ['--sweep', 'sed=2'], ['--sweep-file', 'none.csv']]) {
      expect(await user.sortie(['extend', 'scan', ...bad])).toMatchObject({ code: 2, stdout: '' });
    }
  });

  test.for([{}, PACKED])(
    'runs what new and changed rows need through a finished pipeline, in new folders: %j',
    async (keys) => {
      const user = await newUser(lab);
      user.write({ 'sortie.yaml': cohort(keys), 'a.csv': 'sample,reads\ns1,1\ns2,2\n', 'b.csv': 'sample\ns1\ns2\n' });
      expect(await user.sortie(['run'])).toMatchObject({ code: 0 });
      user.write({ 'a.csv': 'sample,reads\ns0,0\ns2,22\ns1,1\ns3,3\n', 'b.csv': 'sample\ns3\ns2\ns1\ns0\n' });
      const oldTable = expect.stringContaining('merge reads a.csv');
      expect(await user.sortie(['extend', 'flow'])).toMatchObject({ code: 0, stderr: oldTable });
      expect(await logOf(user, 'merge')).toBe('task-s0/out:0\ntask-s1/out:1\ntask-s2/out:22\ntask-s3/out:3\n');
      const { align, call, merge } = (await status(user, 'flow')).jobs;
      expect([align, call].map(({ tasks }) => tasks.map(({ id, attempt }) => `${id} ${attempt}`))).toEqual([
        ['s1 1', 's2 2', 's0 1', 's3 1'],
        ['s1 1', 's2 2', 's3 1', 's0 1'],
      ]);
      expect(merge.attempt).toBe(2);
      expect(readFileSync(join(align.tasks[1].directory, '../attempt.1/work/out'), 'utf8')).toBe('2\n');

      user.write({ 'b.csv': 'sample\ns9\n' });
      expect((await user.json(['extend', 'flow'])).error.message).toContain('lacks: s9');
      expect((await status(user, 'flow')).attempt).toBe(2);
    },
  );

  test('a live pipeline keeps its other tasks, replaces a changed one, and gathers once at the end', async () => {
    const user = await newUser(lab);
    const gate = gateOf(user);
    const sortieYaml = cohort({}, `[ $reads != 2 ] || sleep 600; [ $reads != 1 ] || ${gate.wait}`);
    user.write({ 'sortie.yaml': sortieYaml, 'a.csv': 'sample,reads\ns1,1\ns2,2\n', 'b.csv': 'sample\ns1\ns2\n' });
    await user.sortie(['run', '-d']);
    await user.sortie(['run', '-d', '-J', 'later', '--after', 'align', '--link', 'all=run:align', '--', 'ls', 'all/']);
    await until(() => logOf(user, 'align', '--task', 's2'), 'the task that will change');
    user.write({ 'a.csv': 'sample,reads\ns1,1\ns2,22\ns3,3\n', 'b.csv': 'sample\ns1\ns2\ns3\n' });
    expect(await user.sortie(['extend', 'flow', '-d'])).toMatchObject({ code: 0 });
    expect(await user.sortie(['wait', 'call', '--task', 's2,s3'])).toMatchObject({ code: 0 });
    expect(field(await user.json(['status', 'merge', 'later']), 'state')).toEqual(['pending', 'pending']);
    gate.open();
    expect(await user.sortie(['wait', 'flow', 'later'])).toMatchObject({ code: 0 });
    expect(await logOf(user, 'merge')).toBe('task-s1/out:1\ntask-s2/out:22\ntask-s3/out:3\n');
    expect(await logOf(user, 'later')).toBe('task-s1\ntask-s2\ntask-s3\n');
    const { align, merge } = (await status(user, 'flow')).jobs;
    expect([field(align.tasks, 'attempt'), merge.attempt]).toEqual([[1, 2, 1], 1]);
  });

  test('a packed task that changes while it runs is replaced', async () => {
    const user = await newUser(lab);
    const sortieYaml = cohort(PACKED, '[ $reads != 2 ] || sleep 600');
    user.write({ 'sortie.yaml': sortieYaml, 'a.csv': 'sample,reads\ns1,1\ns2,2\n', 'b.csv': 'sample\ns1\ns2\n' });
    await user.sortie(['run', '-d']);
    await until(() => logOf(user, 'align', '--task', 's2'), 'the task that will change');
    user.write({ 'a.csv': 'sample,reads\ns1,1\ns2,22\ns3,3\n', 'b.csv': 'sample\ns3\ns2\ns1\n' });
    expect(await user.sortie(['extend', 'flow'])).toMatchObject({ code: 0 });
    expect(await logOf(user, 'merge')).toBe('task-s1/out:1\ntask-s2/out:22\ntask-s3/out:3\n');
  });

  test('a changed task that has not started shows no result, and its retry still starts in a new folder', async () => {
    const user = await newUser(lab);
    const gate = gateOf(user);
    const run = `[ $n != 9 ] || ${gate.wait}; [ ! -e out ] && echo "{\\"got\\": $n}" | tee out > $SORTIE_RESULT`;
    const job = { taskId: 's', parallel: 2, sweep: 's.csv', run };
    user.write({ 'job.yaml': JSON.stringify(job), 's.csv': 's,n\na,1\nb,9\n' });
    await user.sortie(['run', 'job.yaml', '-d']);
    await user.sortie(['wait', 'job', '--task', 'a']);
    await user.sortie(['extend', 'job', '--sweep', 's=a', '--sweep', 'n=2', '-d']);
    await user.sortie(['cancel', 'job', '--task', 'a']);
    expect((await user.json(['results', 'job']))[0]).toMatchObject({ params: { n: '2' }, result: null });
    gate.open();
    expect(await user.sortie(['retry', 'job', '--task', 'a'])).toMatchObject({ code: 0 });
    expect(field(await user.json(['results', 'job']), 'result')).toEqual([{ got: 2 }, { got: 9 }]);
  });

  test('signals, exec and cancel reach the tasks of every live submission', async () => {
    const user = await newUser(lab);
    const run = await (await user.connect()).submit(
      {
        name: 'many',
        memory: '50M',
        sweep: { n: [0] },
        run: 'trap "echo got" USR1; echo ready; while :; do sleep 0.2 || true; done',
      },
      { cwd: user.project },
    );
    const other = await (await user.connect()).get(run.id);
    await Promise.all([run.extend({ sweep: { n: [1] } }), other.extend({ sweep: [{ n: 1 }] })]);
    await until(async () => (await logOf(user, 'many')).match(/ready/g)?.length === 2, 'both tasks');
    const { slurmIds, tasks } = await run.status();
    expect([slurmIds.length, field(tasks, 'params')]).toEqual([2, [{ n: '0' }, { n: '1' }]]);
    await run.kill('USR1');
    await until(async () => (await logOf(user, 'many')).match(/got/g)?.length === 2, 'both signals');
    expect(await user.sortie(['exec', `${slurmIds[0]}_0`, '--', 'printenv', 'n'])).toMatchObject({ stdout: '0\n' });
    await run.cancel();
    expect(await run.wait()).toMatchObject({ state: 'cancelled', counts: { cancelled: 2 } });
  });

  test('continues a random draw, and gives each new row the memory of its column', async () => {
    const user = await newUser(lab);
    const draw = ['--sweep', 'lr=uniform(0,1)', '--sweep', 'mem=60M,70M', '--memory', '{mem}'];
    await user.sortie([
      'run',
      '-J',
      'draw',
      ...draw,
      '--samples',
      '2',
      '--',
      'bash',
      '-c',
      'test $mem = ${SLURM_MEM_PER_NODE}M',
    ]);
    expect(await user.sortie(['extend', 'draw', '--samples', '3'])).toMatchObject({ code: 0 });
    expect(await user.sortie(['extend', 'draw', '--sweep', 'mem=80M', '--sweep', 'lr=2'])).toMatchObject({ code: 0 });
    expect(field((await status(user, 'draw')).tasks, 'attempt')).toEqual([1, 1, 1, 1]);
  });

  test('a follower sees the new tasks, and lost values stop an extension or a retry', async () => {
    const user = await newUser(lab);
    const gate = gateOf(user);
    const follower = user.start(['run', '-J', 'scan', '--sweep', 'n=0', '--', 'bash', '-c', `echo n$n; ${gate.wait}`]);
    await until(() => follower.stdout.includes('n0'), 'the first task');
    const { directory } = await user.json(['extend', 'scan', '--sweep', 'n=1', '-d']);
    gate.open();
    expect(await follower.ended).toMatchObject({ code: 0, stdout: '[task 0] n0\n[task 1] n1\n' });

    rmSync(join(directory, '../params.2'));
    for (const command of [
      ['extend', 'scan', '--sweep', 'n=2'],
      ['retry', 'scan', '--task', '1'],
    ]) {
      expect((await user.json(command)).error.message).toContain('damaged');
    }
  });

  test('keeps the secrets until the tasks of the earlier submission have ended too', async () => {
    const user = await newUser(lab);
    const gate = gateOf(user);
    const env = { TOKEN: 'hush' };
    user.write({
      'job.yaml': JSON.stringify({ sweep: { n: [0] }, secrets: ['TOKEN'], run: `[ $n = 1 ] || ${gate.wait}` }),
    });
    const { directory } = await user.json(['run', 'job.yaml', '-d'], { env });
    await user.sortie(['extend', 'job', '--sweep', 'n=1', '-d'], { env });
    expect(await user.sortie(['wait', 'job', '--task', '1'])).toMatchObject({ code: 0 });
    const secrets = join(directory, '../secrets');
    expect(existsSync(secrets)).toBe(true);
    gate.open();
    await until(() => !existsSync(secrets), 'the last task to delete the secrets');
  });

  test('new tasks wait for what the sweep still waits for, and for its turn under parallel', async () => {
    const user = await newUser(lab);
    const gate = gateOf(user);
    await user.sortie(['run', '-d', '-J', 'first', '--', 'bash', '-c', gate.wait]);
    await user.sortie([
      'run',
      '-d',
      '-J',
      'scan',
      '--after',
      'first',
      '--sweep',
      'n=0',
      '--parallel',
      '1',
      '--',
      'true',
    ]);
    const { slurmIds } = await user.json(['extend', 'scan', '--sweep', 'n=1', '-d']);
    const { stdout } = await lab.sh(`squeue -h -j ${slurmIds[1]} -o %E`);
    expect(stdout).toContain(`afterok:${(await status(user, 'first')).slurmIds[0]}`);
    expect(stdout).toContain(`afterany:${slurmIds[0]}`);
    gate.open();
    expect(await user.sortie(['wait', 'scan'])).toMatchObject({ code: 0 });
  });
});
