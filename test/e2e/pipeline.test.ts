import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster, startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const states = ({ jobs }) => Object.fromEntries(Object.entries(jobs).map(([name, { state }]) => [name, state]));

async function userWith(job) {
  const user = await newUser(lab);
  user.write({ 'sortie.yaml': JSON.stringify({ name: 'flow', ...job }) });
  return user;
}

describe.concurrent('a pipeline', () => {
  test('follows each condition, names what cancelled a job, and a retry brings back the later steps', async () => {
    const user = await userWith({
      jobs: {
        prepare: { run: 'echo data > out' },
        train: {
          after: 'prepare',
          links: { in: { run: 'prepare', path: 'out' } },
          run: 'cat in; [ $SORTIE_ATTEMPT = 2 ]',
        },
        evaluate: { after: 'train', run: 'echo evaluated' },
        alarm: { after: { ref: 'train', on: 'failure' }, run: 'echo alarm' },
        tidy: { after: { ref: 'train', on: 'end' }, run: 'true' },
      },
    });
    const run = await user.json(['run']);
    expect(run).toMatchObject({ kind: 'pipeline', state: 'failed', exitCode: 1 });
    expect(states(run)).toEqual({
      prepare: 'completed',
      train: 'failed',
      evaluate: 'cancelled',
      alarm: 'completed',
      tidy: 'completed',
    });
    expect(run.jobs.evaluate.reason).toBe('Cancelled: it needed `train` to succeed, and `train` failed.');
    expect((await user.sortie(['logs', 'flow'])).stdout).toBe('[train] data\n[alarm] alarm\n');

    expect((await user.sortie(['retry', 'train'])).code).toBe(0);
    const [again] = await user.json(['wait', 'flow']);
    expect(again).toMatchObject({
      id: run.id,
      state: 'completed',
      jobs: { prepare: { attempt: 1 }, train: { attempt: 2 } },
    });
    expect((await user.sortie(['logs', 'evaluate'])).stdout).toBe('evaluated\n');
    expect((await user.json(['ls'])).filter(({ kind }) => kind !== 'foreign').map(({ id }) => id)).toEqual([run.id]);
    await user.sortie(['rm', 'flow']);
    expect(readdirSync(join(user.root, 'lab/runs'))).toEqual([]);
  });

  test('pairs the tasks of two sweeps', async () => {
    const user = await userWith({
      sweep: { n: [5, 6, 7] },
      jobs: {
        make: { run: 'echo $n > out; [ $n != 6 ]' },
        use: { after: { ref: 'make', on: 'each' }, links: { in: { run: 'make', path: 'out' } }, run: 'cat in' },
      },
    });
    await user.sortie(['run']);
    const [use] = await user.json(['status', 'use']);
    expect(use.tasks.map(({ state }) => state)).toEqual(['completed', 'cancelled', 'completed']);
    expect((await user.sortie(['logs', 'use'])).stdout).toBe('[task 0] 5\n[task 2] 7\n');
    expect((await user.json(['ls'])).find(({ kind }) => kind === 'pipeline')).toMatchObject({
      state: 'failed',
      done: true,
    });
  });

  test.for([{ time: '9d' }, { sbatch: { reservation: 'nope' } }])(
    'is submitted whole or not at all: %j',
    async (bad) => {
      const user = await userWith({
        jobs: { first: { run: 'touch $MARK' }, last: { after: 'first', run: 'true', ...bad } },
      });
      expect(await user.json(['run', '-e', `MARK=${user.project}/ran`])).toMatchObject({ error: { code: 'refused' } });
      expect((await user.json(['ls'])).filter(({ kind }) => kind !== 'foreign')).toEqual([]);
      expect((await lab.sh('squeue -h -t pending,running -o %Z')).stdout).not.toContain(user.root);
      expect(readdirSync(user.project)).toEqual(['sortie.yaml']);
    },
  );

  test('runs nothing that follows a job whose own need was already lost', async () => {
    const user = await newUser(lab);
    const { id } = await user.json(['run', '--', 'false']);
    user.write({
      'flow.yaml': JSON.stringify({
        jobs: { first: { after: id, run: 'true' }, last: { after: 'first', run: 'touch $MARK' } },
      }),
    });
    const run = await user.json(['run', 'flow.yaml', '-e', `MARK=${user.project}/ran`]);
    expect(states(run)).toEqual({ first: 'cancelled', last: 'cancelled' });
    await until(async () => !(await lab.sh('squeue -h -o %Z')).stdout.includes(user.root), 'Slurm to drop the jobs');
    expect(readdirSync(user.project)).toEqual(['flow.yaml']);
  });

  test('is cancelled as a whole', async () => {
    const user = await userWith({
      jobs: { first: { run: 'sleep 100' }, alarm: { after: { ref: 'first', on: 'end' }, run: 'true' } },
    });
    await user.sortie(['run', '-d']);
    await user.sortie(['cancel', 'flow']);
    const [run] = await user.json(['wait', 'flow']);
    expect([run.state, run.exitCode, states(run)]).toEqual([
      'cancelled',
      130,
      { first: 'cancelled', alarm: 'cancelled' },
    ]);
  });
});

describe.concurrent('keys and experiments', () => {
  test('ten racing clients get one run, and a repeat says what differs', async () => {
    const user = await userWith({ key: 'v1', experiment: 'e', run: 'echo ran >> $LEDGER; exit 4' });
    const run = (...flags) => user.sortie(['run', '-d', '-e', `LEDGER=${user.home}/ledger`, ...flags]);
    const racers = await Promise.all(Array.from({ length: 10 }, () => run()));
    expect(racers.filter(({ code }) => code !== 0)).toEqual([]);
    const ids = new Set(racers.map(({ stdout }) => stdout));
    expect(ids.size).toBe(1);
    expect((await user.sortie(['wait', '--experiment', 'e'])).code).toBe(4);
    expect((await lab.sh(`cat ${user.home}/ledger`)).stdout).toBe('ran\n');
    expect((await run()).stderr).toMatch(/^[^\n]*nothing new was submitted\. That run failed/m);
    user.write({ 'new.py': '' });
    expect((await run('-t', '5')).stderr).toContain('description and code differ');
    expect(ids).not.toContain((await run('--experiment', 'other')).stdout);
    expect((await user.json(['ls', '--experiment', 'e'])).map(({ id }) => `${id}\n`)).toEqual([...ids]);
  });
});

test('calls that the library gets together become one call of Slurm', async () => {
  const own = await startCluster();
  const user = await newUser(own);
  const cluster = await user.connect();
  const job = { run: 'true', workdir: false, experiment: 'many', sbatch: { hold: true } };
  const runs = await Promise.all(Array.from({ length: 20 }, () => cluster.submit(job, { cwd: user.project })));
  own.wrap('scancel', `echo $# >> ${user.home}/calls; exec "$REAL" "$@"`);
  const waits = Promise.all(runs.map((run) => run.wait()));
  expect(new Set((await Promise.all(runs.map((run) => run.status()))).map(({ id }) => id)).size).toBe(20);
  await Promise.all(runs.map((run) => run.cancel()));
  expect((await waits).map(({ state }) => state)).toEqual(runs.map(() => 'cancelled'));
  expect(readFileSync(join(user.home, 'calls'), 'utf8')).toBe('20\n');
});
