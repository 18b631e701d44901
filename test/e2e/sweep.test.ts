import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster, startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const numbers = (count) => Array.from({ length: count }, (_, at) => at);

describe.concurrent('a sweep', () => {
  test('gives each task its values as typed and its own folder, runs setup once, and tabulates results', async () => {
    const user = await newUser(lab);
    user.write({
      'outputs/keep': 'shipped',
      'task.sh':
        'echo "$1 $flag $(cat made)"; echo $SORTIE_TASK > outputs/keep; echo "{\\"loss\\": $((9 - SORTIE_TASK)), \\"x\\": NaN}" > $SORTIE_RESULT',
      'sortie.yaml':
        "name: grid\nsweep: {lr: [1e-3, 007], flag: [no, '{lr}']}\nsetup: echo once >> $SORTIE_RUN_FOLDER/setups; echo made > made\nrun: [bash, task.sh, 'lr={lr}/{flag}']",
    });
    const { code, stdout } = await user.sortie(['run']);
    expect(code).toBe(0);
    expect(stdout.split('\n').sort()).toEqual([
      '',
      '[task 0] lr=1e-3/no no made',
      '[task 1] lr=1e-3/{lr} {lr} made',
      '[task 2] lr=007/no no made',
      '[task 3] lr=007/{lr} {lr} made',
    ]);
    const [run] = await user.json(['status']);
    expect(run).toMatchObject({
      kind: 'sweep',
      state: 'completed',
      counts: { completed: 4 },
      slurmIds: [expect.any(String)],
    });
    expect(run.tasks[2]).toMatchObject({ index: 2, params: { lr: '007', flag: 'no' }, exitCode: 0, attempt: 1 });
    expect(readdirSync(run.tasks[2].directory, { recursive: true })).toEqual(['outputs', 'outputs/keep']);
    expect(run.tasks.map(({ directory }) => readFileSync(join(directory, 'outputs/keep'), 'utf8'))).toEqual([
      '0\n',
      '1\n',
      '2\n',
      '3\n',
    ]);
    expect(readFileSync(join(run.directory, '../setups'), 'utf8')).toBe('once\n');
    expect((await user.sortie(['logs', `${run.slurmIds[0]}_2`])).stdout).toBe('lr=007/no no made\n');
    expect(await user.json(['pull', '--list', `${run.slurmIds[0]}_2`])).toMatchObject([
      { path: 'task-2/outputs/keep' },
    ]);
    const rows = await user.json(['results', 'grid', '--sort', 'loss']);
    expect(rows[0]).toMatchObject({
      index: 3,
      params: { lr: '007' },
      state: 'completed',
      result: { loss: 6, x: 'NaN' },
    });
    expect((await user.json(['ls'])).find(({ id }) => id === run.id)).toMatchObject({
      state: 'completed',
      counts: { completed: 4 },
    });
  });

  test('cancels one task, and a retry reruns only what did not complete', async () => {
    const user = await newUser(lab);
    user.write({
      'task.sh':
        'echo $SORTIE_ATTEMPT >> tries; [ $SORTIE_ATTEMPT = 2 ] || case $n in 1) exit 3;; 2) echo waiting; sleep 100;; esac',
    });
    const { id, slurmIds } = await user.json(['run', '-d', '--sweep', 'n=0,1,2', '--', 'bash', 'task.sh']);
    await until(async () => (await user.sortie(['logs', id, '--task', '2'])).stdout, 'task 2');
    expect((await user.sortie(['wait', `${slurmIds[0]}_0`])).code).toBe(0);
    expect(await user.json(['rm', `${slurmIds[0]}_0`])).toMatchObject({ error: { code: 'usage' } });
    await user.sortie(['cancel', id, '--task', '2']);
    expect((await user.json(['wait', id]))[0]).toMatchObject({
      state: 'failed',
      exitCode: 3,
      counts: { completed: 1, failed: 1, cancelled: 1 },
    });
    expect(await user.json(['retry', id])).toMatchObject({ id, state: 'completed', attempt: 2 });
    expect((await user.json(['status', `${slurmIds[0]}_1`]))[0].tasks).toMatchObject([{ index: 1 }]);
    const [{ tasks }] = await user.json(['status', id]);
    expect(tasks.map(({ directory, attempt }) => [attempt, readFileSync(join(directory, 'tries'), 'utf8')])).toEqual([
      [1, '1\n'],
      [2, '1\n2\n'],
      [2, '1\n2\n'],
    ]);
  });
});

describe.concurrent('past the limits of the site', () => {
  const work =
    'mkdir $LEDGER/running.$n; ls $LEDGER | grep -c running >> $LEDGER/widths; echo $n >> $LEDGER/ran; sleep 0.2; rmdir $LEDGER/running.$n';
  const lines = (user, name) => readFileSync(join(user.project, name), 'utf8').trim().split('\n').map(Number);
  const submit = (user, count, more = {}) => {
    user.write({
      'sortie.yaml': JSON.stringify({
        name: 'big',
        workdir: false,
        env: { LEDGER: user.project },
        sweep: { n: numbers(count) },
        run: work,
        ...more,
      }),
    });
    return user.json(['run', '-d']);
  };

  test('more tasks than MaxArraySize are one run, with parallel honoured across arrays', async () => {
    const user = await newUser(await startCluster({ slurmConf: ['MaxArraySize=4'] }));
    const run = await submit(user, 10, { parallel: 2 });
    expect(run.slurmIds).toHaveLength(3);
    expect((await user.json(['wait', run.id]))[0].counts).toEqual({ completed: 10 });
    expect(lines(user, 'ran').sort((a, b) => a - b)).toEqual(numbers(10));
    expect(Math.max(...lines(user, 'widths'))).toBeLessThanOrEqual(2);
  });

  test('more than MaxSubmitJobs are fed from the nodes, a dependent waits for all, and a broken chain is repaired', async () => {
    const limited = await startCluster({ accounting: true });
    await limited.sh('sacctmgr -i modify user $USER set MaxSubmitJobs=8');
    await until(
      async () => (await limited.sh('scontrol show assoc_mgr flags=assoc')).stdout.includes('MaxSubmitJobs=8'),
      'the limit',
    );
    const user = await newUser(limited);
    user.write({
      'after.yaml': JSON.stringify({ name: 'after', after: 'big', run: 'wc -l < $LEDGER/ran > $LEDGER/counted' }),
    });
    // The tasks wait, so that the dependent is submitted while most of the sweep is not queued.
    await submit(user, 20, { run: `until [ -e $LEDGER/go ]; do sleep 0.2; done; ${work}` });
    expect(await user.json(['run', '-d', 'after.yaml'])).toMatchObject({ state: 'pending', slurmIds: [] });
    user.write({ go: '' });
    // No sortie command runs meanwhile.
    await until(() => readdirSync(user.project).includes('counted') && lines(user, 'counted')[0] > 0, 'the dependent');
    expect(lines(user, 'counted')).toEqual([20]);
    expect(lines(user, 'ran').sort((a, b) => a - b)).toEqual(numbers(20));

    limited.wrap(
      'sbatch',
      '[[ $HOSTNAME == login ]] || { echo "sbatch: error: Access/permission denied" >&2; exit 1; }; exec "$REAL" "$@"',
    );
    const second = await newUser(limited);
    await until(async () => (await limited.sh('squeue -h')).stdout === '', 'an empty queue');
    const { id } = await submit(second, 12);
    const [run] = await second.json(['wait', id]);
    expect(run).toMatchObject({ counts: { completed: 12 }, reason: expect.stringContaining('sortie queued tasks') });
    expect(lines(second, 'ran')).toHaveLength(12);
  });
});
