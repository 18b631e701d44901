import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { AWAIT_SIGNAL } from '../support/signals.js';
import { newUser, until } from '../support/user.js';

// A cluster of its own: every job of the user's shows here, and the controller is to forget them soon.
const lab = await startCluster({ accounting: true, slurmConf: ['MinJobAge=15'] });
const user = await newUser(lab);
mkdirSync(user.root, { recursive: true });

async function sbatch(options: string, script: string) {
  const submitted = await lab.sh(`cd ${user.root} && sbatch --parsable --mem 50M ${options}`, {
    input: `#!/bin/bash\n${script}\n`,
  });
  expect(submitted.stderr).toBe('');
  return submitted.stdout.trim();
}
const logs = async (...args) => (await user.sortie(['logs', ...args])).stdout;
const listed = async (id, ...flags) => (await user.json(['ls', ...flags])).find((run) => run.id === id);
// The shared listing can be older than what a log or Slurm itself has shown.
const untilListed = (id, state) => until(async () => (await listed(id))?.state === state, `${id} to be ${state}`);

test.concurrent('a plain job is listed, followed, signalled and waited for, and accounting remembers it', async () => {
  const id = await sbatch(
    '-J mine -o %x-%j.txt -e errors.txt',
    `trap "echo heard; exit 3" USR1; echo oops >&2; echo ready; ${AWAIT_SIGNAL}`,
  );
  const follower = user.start(['logs', '-f', id]);
  await until(() => follower.stdout.includes('ready'));
  await untilListed(id, 'running');
  expect(await listed(id)).toMatchObject({ kind: 'foreign', name: 'mine', directory: user.root });
  expect((await user.sortie(['cancel', id, '--signal', 'USR1'])).code).toBe(0);
  expect((await user.sortie(['wait', id])).code).toBe(3);
  expect((await follower.ended).stdout.split('\n').sort()).toEqual(['', 'heard', 'oops', 'ready']);
  for (const command of ['pull', 'retry', 'rm'])
    expect((await user.sortie([command, id])).stderr).toContain('not submitted with sortie');
  for (const flags of [['--all'], ['--since', '30d']])
    await until(async () => (await listed(id, ...flags))?.exitCode === 3, `ls ${flags}`);
});

test.concurrent('an array has tasks, each with its own log and end', async () => {
  const id = await sbatch(
    '--array 1,3,5',
    'n=$SLURM_ARRAY_TASK_ID; echo task $n; ((n != 5)) || sleep 600; exit $((n - 1))',
  );
  await until(async () => (await logs(id)).split('\n').length === 4);
  expect(await logs(id)).toBe('[task 1] task 1\n[task 3] task 3\n[task 5] task 5\n');
  expect([await logs(`${id}_3`), await logs(id, '--task', '5')]).toEqual(['task 3\n', 'task 5\n']);
  expect((await user.sortie(['wait', `${id}_3`])).code).toBe(2);
  expect((await user.sortie(['logs', id, '--task', '2'])).code).toBe(2);
  // Only accounting then knows of the failure.
  await until(async () => !(await lab.sh(`squeue -h -t all -j ${id} -o %i`)).stdout.includes('_3'), 'the purge');
  expect((await user.sortie(['cancel', id, '--task', '5'])).code).toBe(0);
  await user.sortie(['wait', id]);
  const [{ tasks, state }] = await user.json(['status', id]);
  expect([state, ...tasks.map((task) => `${task.index} ${task.state}`)]).toEqual([
    'failed',
    '1 completed',
    '3 failed',
    '5 cancelled',
  ]);
});

test.concurrent('a heterogeneous job is one job', async () => {
  const id = await sbatch('-w cpu01 : --mem 50M -w cpu02', 'echo both; sleep 600');
  await until(async () => (await logs(id)) === 'both\n');
  await untilListed(id, 'running');
  expect((await listed(id)).nodes).toEqual(['cpu01', 'cpu02']);
  expect(await user.json(['status', `${id}+1`])).toMatchObject([{ state: 'running', nodes: ['cpu02'] }]);
  await user.sortie(['cancel', id]);
  expect((await user.sortie(['wait', id])).code).toBe(130);
});

test.concurrent('a held job says why it waits, and can be cancelled', async () => {
  const id = await sbatch('--hold', 'true');
  expect(await user.json(['status', id])).toMatchObject([
    { state: 'pending', reason: expect.stringMatching(/held|hold/i) },
  ]);
  await untilListed(id, 'pending');
  expect(await user.json(['cancel', id])).toMatchObject([{ state: 'cancelled' }]);
  expect(await user.sortie(['logs', id])).toMatchObject({ code: 0, stdout: '' });
});

test.concurrent('a job can be entered when it has started since the last listing', async () => {
  const id = await sbatch('--hold', 'touch started.$SLURM_JOB_ID; sleep 600');
  await untilListed(id, 'pending');
  await lab.sh(`scontrol release ${id}`);
  await until(() => existsSync(join(user.root, `started.${id}`)));
  const entered = await user.sortie(['exec', id, '--', 'printenv', 'SLURM_JOB_ID']);
  expect(entered).toMatchObject({ code: 0, stdout: `${id}\n`, stderr: '' });
  await lab.sh(`scancel ${id}`);
});

test.concurrent('a job that the controller has forgotten still has its end and its log', async () => {
  const id = await sbatch('', 'echo long ago; exit 4');
  await until(async () => (await lab.sh(`scontrol show job ${id}`)).code !== 0);
  expect(await user.json(['status', id])).toMatchObject([{ state: 'failed', exitCode: 4 }]);
  expect(await logs(id)).toBe('long ago\n');
});
