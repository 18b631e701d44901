// Flags that select several things: --task, --state, --name and --experiment.
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();

async function sweep(tasks: number, script: string, ...flags: string[]) {
  const user = await newUser(lab);
  const axis = `n=${Array.from({ length: tasks }, (_, at) => at)}`;
  const args = ['run', '-d', '--memory', '50M', '--sweep', axis, ...flags, '--', 'bash', '-c', script];
  const { id } = await user.json(args);
  const states = async () => (await user.json(['status', id]))[0].tasks.map(({ state }) => state);
  return { ...user, id, states };
}

test.concurrent('cancel takes every task that is named, or none if one does not exist', async () => {
  const { sortie, json, id, states } = await sweep(7, 'true', '--sbatch', 'hold');
  expect(await sortie(['cancel', id, '--task', '0', '--task', '6-7'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has no task 7'),
  });
  expect(await sortie(['cancel', id, '--task', '1', '--task', '2'])).toMatchObject({
    code: 0,
    stderr: `Cancelled tasks 1-2 of ${id}.\n`,
  });
  expect((await sortie(['cancel', id, '--task', '2,4-5'])).stderr).toBe(
    `Cancelled tasks 4-5 of ${id}.\nEnded already: task 2 of ${id}.\n`,
  );
  expect(await states()).toEqual(['pending', 'cancelled', 'cancelled', 'pending', 'cancelled', 'cancelled', 'pending']);
  expect(await json(['cancel', id, '--task', '0,3'])).toMatchObject([{ id, counts: { cancelled: 6, pending: 1 } }]);
});

test.concurrent('a signal, wait, status and logs cover just the tasks that are named', async () => {
  const script = `trap 'echo "got $n"; exit $n' USR1; echo "ready $n"; while :; do sleep 0.2; done`;
  const { sortie, start, json, id, states } = await sweep(4, script);
  await until(async () => (await sortie(['logs', id])).stdout.match(/ready/g)?.length === 4);
  const follower = start(['logs', '-f', id, '--task', '0', '--task', '3']);

  expect((await sortie(['cancel', id, '-s', 'USR1', '--task', '0', '--task', '2-3'])).code).toBe(0);
  expect(await sortie(['wait', id, '--task', '0,2-3'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`${id} task 3 failed`),
  });
  expect(await states()).toEqual(['completed', 'running', 'failed', 'failed']);
  expect(await json(['status', id, '--task', '2-3'])).toMatchObject([
    { exitCode: 2, lastLines: expect.arrayContaining(['got 2']) },
    { exitCode: 3, lastLines: expect.arrayContaining(['got 3']) },
  ]);
  const lines = (await follower.ended).stdout.trimEnd().split('\n');
  expect(lines.filter((line) => /got|ready/.test(line)).sort()).toEqual([
    '[task 0] got 0',
    '[task 0] ready 0',
    '[task 3] got 3',
    '[task 3] ready 3',
  ]);
  expect((await sortie(['logs', id, '--task', '0-1', '-n', '1'])).stdout).toBe('[task 0] got 0\n[task 1] ready 1\n');
  expect((await json(['cancel', id, '-s', 'USR1', '--task', '0,2'])).error.code).toBe('conflict');
});

test.concurrent('cancel takes tasks of an array that sortie did not submit', async () => {
  const user = await newUser(lab);
  const { stdout } = await lab.sh(`sbatch --parsable --hold --array=0-3 -o ${user.root}.out --wrap true`);
  const job = stdout.trim();
  expect((await user.sortie(['cancel', job, '--task', '1', '--task', '2'])).code).toBe(0);
  expect((await lab.sh(`squeue -hr -t pending -j ${job} -o %K | sort`)).stdout).toBe('0\n3\n');
});

test.concurrent('states, names and experiments add up', async () => {
  const user = await newUser(lab);
  for (const name of ['a', 'b', 'c']) {
    await user.json(['run', '-d', '-J', name, '--experiment', name, '--sbatch', 'hold', '--', 'true']);
  }
  const names = async (...args: string[]) => (await user.json(args)).map(({ name }) => name).sort();
  expect(await names('cancel', '--experiment', 'a', '--experiment', 'b')).toEqual(['a', 'b']);
  expect(await names('ls', '--name', 'a', '--name', 'c', '--state', 'pending', '--state', 'cancelled')).toEqual([
    'a',
    'c',
  ]);
  expect(await names('ls', '--experiment', 'b', '--experiment', 'c')).toEqual(['b', 'c']);
});
