// A cancel that crosses the job's start or a requeue.
import { chmodSync, existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { type LoginNode, startLoginNode } from './login-node.js';

// Cancels a job that left its id beside its scratch folder, while that folder is being made.
const mkdir = `if [[ $1 == -m && -e $3.job ]]; then
  trap 'heard=1' TERM; scancel "$(<"$3.job")"; until [[ $heard ]]; do sleep 0.05; done; rm "$3.job"
fi`;
// After Slurm's TERM, a job needs the time to record its end, also on a loaded machine.
const lab = await startCluster({ slurmConf: ['JobRequeue=1', 'KillWait=30'], systemWrappers: { mkdir } });

const submit = (login: LoginNode, ...flags: string[]) =>
  login.json(['run', '-d', ...flags, '--', ...login.recordingJob('started', 'sleep 600')]);
const untilStarted = (login: LoginNode) => until(() => login.lines('started').length > 0, 'the job to start');

async function killUnrecorded(login: LoginNode, id: string, job: string) {
  const events = join(login.store, 'runs', id, 'events');
  chmodSync(events, 0o400);
  await lab.sh(`scancel ${job}`);
  await until(async () => (await lab.sh(`squeue -ht all -j ${job} -o %T`)).stdout === 'CANCELLED\n', 'the job to die');
  expect(readFileSync(events, 'utf8')).not.toMatch(/^exit/m);
}

/** The cancel finds no start record, and the job writes one before the run leaves the live list at `finalize()`. */
async function cancelAtStart(login: LoginNode) {
  login.wrap('scancel', 'exit 0');
  login.wrap(
    'rm',
    `[[ $* != *live/* ]] || { ${login.until('finalize')}; "$REAL" "$@"; echo yes >>"$FIXTURE/finalized"; exit; }`,
  );
  const { id, slurmIds } = await submit(login, '--sbatch', 'hold');
  expect(await login.json(['cancel', id])).toMatchObject([{ state: 'cancelled', done: true }]);
  await until(() => login.calls('rm').some((call) => call.includes('live/')));
  // A job that sees the cancel runs nothing. A caching mount can hide it from the node.
  const journal = join(login.store, 'runs', id, 'journal');
  renameSync(journal, `${journal}.hidden`);
  await lab.sh(`scontrol release ${slurmIds[0]}`);
  await untilStarted(login);
  renameSync(`${journal}.hidden`, journal);
  const finalize = async () => {
    login.open('finalize');
    await until(() => login.lines('finalized').length > 0);
  };
  return { id, job: slurmIds[0], finalize };
}

test.concurrent('a job that starts after its cancel runs nothing', async () => {
  const login = await startLoginNode(lab);
  login.wrap('scancel', 'exit 0');
  const { id, slurmIds } = await submit(login, '--sbatch', 'hold');
  await login.json(['cancel', id]);
  await lab.sh(`scontrol release ${slurmIds[0]}`);
  await until(async () => (await lab.sh(`squeue -h -j ${slurmIds[0]}`)).stdout === '', 'the job to end');
  expect(await login.json(['status', id])).toMatchObject([{ state: 'cancelled', done: true }]);
  expect(login.lines('started')).toEqual([]);
});

describe.concurrent('a cancelled run that leaves no exit record comes to its end', () => {
  test('when the job started just as it was cancelled', async () => {
    const login = await startLoginNode(lab);
    const { id, job, finalize } = await cancelAtStart(login);
    await finalize();
    await killUnrecorded(login, id, job);
    expect((await login.sortie(['wait', id])).code).toBe(130);
    expect(await login.json(['status', id])).toMatchObject([{ state: 'cancelled', done: true }]);
    expect((await login.sortie(['rm', id])).code).toBe(0);
  });

  test('also for a follower that had already seen the start', async () => {
    const login = await startLoginNode(lab);
    const { id, job, finalize } = await cancelAtStart(login);
    const asked = login.calls('scontrol').length;
    const wait = login.start(['wait', id]);
    await until(() => login.calls('scontrol').length >= asked + 7, 'the follower to fall back on the listings');
    await finalize();
    await until(() => existsSync(join(login.store, 'live', id)), 'the run to be live again');
    await killUnrecorded(login, id, job);
    expect((await wait.ended).code).toBe(130);
  });

  test('when Slurm had requeued the job', async () => {
    const login = await startLoginNode(lab);
    const { id, slurmIds } = await submit(login);
    await untilStarted(login);
    await killUnrecorded(login, id, slurmIds[0]);
    await lab.sh(`scontrol requeuehold ${slurmIds[0]}`);
    await until(async () => (await login.json(['status', id]))[0].state === 'pending', 'the requeue to show');
    await login.sortie(['cancel', id]);
    expect((await login.sortie(['wait', id])).code).toBe(130);
    expect(await login.json(['status', id])).toMatchObject([{ state: 'cancelled', done: true, attempt: 2 }]);
  });
});

test.concurrent("a program that starts just after Slurm's TERM is stopped, and not left for its KILL", async () => {
  const login = await startLoginNode(lab);
  // With its scratch folder gone, the rank's last command before it starts the program is mkdir.
  const setup = 'rm -r "$SORTIE_SCRATCH"; echo "$SLURM_JOB_ID" >"$SORTIE_SCRATCH.job"';
  const { id } = await submit(login, '--setup', setup);
  expect((await login.sortie(['wait', id])).code).toBe(130);
  expect(readFileSync(join(login.store, 'runs', id, 'events'), 'utf8')).toMatch(/^exit 1 \d+ 143 interrupted /m);
});
