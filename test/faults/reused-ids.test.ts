// A Slurm id alone identifies nothing. Here the controller loses its state, so that other jobs get the same ids.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { loseControllerState, slurmStateOf, submitPlainJob, untilQueueIsEmpty } from './controller.js';
import { type LoginNode, startLoginNode } from './login-node.js';

const lab = await startCluster({ accounting: true });
beforeEach(async () => {
  await lab.sh('scancel --me');
  await untilQueueIsEmpty(lab);
  await loseControllerState(lab);
});

/** Which of these it is depends on whether accounting had heard of the job. */
const LOST = /Slurm no longer knows the job|has lost its state/;

const submitHeld = (login: LoginNode, ...flags: string[]) =>
  login.json(['run', '-d', '--sbatch', 'hold', ...flags, '--', 'true']);
/** So that the next command lists the queue anew, and need not wait until the shared listing is old. */
const dropListing = (login: LoginNode) => lab.sh(`sed -i -E '1s/^([0-9]+) [0-9]+/\\1 1/' ${login.store}/queue`);

/** Slurm aborts a job that it has lost. Until the second after that, the node would refuse another job with its id. */
async function untilIdIsFree(node: string, slurmId: string) {
  const hasProcesses = async () => /^\d/m.test((await lab.sh(`scontrol listpids ${slurmId}`, { node })).stdout);
  await until(async () => !(await hasProcesses()), 'the lost job to be aborted');
  const nextSecond = Math.floor(Date.now() / 1000) + 1;
  await until(() => Date.now() / 1000 > nextSecond);
}

test('a retry spares the job that has the old id of a cancelled job of the pipeline', async () => {
  const login = await startLoginNode(lab);
  const jobs = { a: { run: `test -e ${login.folder}/fixed` }, b: { run: 'true', after: 'a' } };
  login.write({ 'sortie.yaml': JSON.stringify({ name: 'two', jobs }) });
  const failed = await login.json(['run']);
  expect(failed).toMatchObject({ state: 'failed', slurmIds: ['1', '2'] });
  await untilQueueIsEmpty(lab);
  await loseControllerState(lab);
  expect([await submitPlainJob(lab), await submitPlainJob(lab)]).toEqual(['1', '2']);

  login.open('fixed');
  expect((await login.sortie(['retry', failed.id])).code).toBe(0);
  expect([await slurmStateOf(lab, '1'), await slurmStateOf(lab, '2')]).toEqual(['PENDING', 'PENDING']);
});

test('a lost run has ended, and nothing that is done to it reaches the job that has its id', async () => {
  const login = await startLoginNode(lab);
  const lost = await submitHeld(login);
  const allocation = await login.json(['up', 'box']);
  await login.json(['ls']);
  await loseControllerState(lab);
  expect([await submitPlainJob(lab), await submitPlainJob(lab)]).toEqual([...lost.slurmIds, ...allocation.slurmIds]);
  await untilIdIsFree(allocation.nodes[0], '2');
  await lab.sh('scontrol release 2');
  await until(async () => (await slurmStateOf(lab, '2')) === 'RUNNING');

  // The shared listing may still show both runs as live here.
  const dependent = await login.json(['run', '-d', '--after', `${lost.id}:end`, '--', 'true']);
  expect(login.calls('sbatch').join()).not.toContain('--dependency');
  expect((await login.sortie(['wait', dependent.id])).code).toBe(0);
  expect(await login.sortie(['exec', 'box', '--', 'touch', `${login.folder}/entered`])).toMatchObject({ code: 125 });
  await login.sortie(['cancel', allocation.id, '--signal', 'KILL']);
  await login.sortie(['down', 'box']);

  await dropListing(login);
  const [status] = await login.json(['status', lost.id]);
  expect(status).toMatchObject({ done: true, reason: expect.stringMatching(LOST) });
  expect((await login.sortie(['cancel', lost.id])).code).toBe(0);
  expect([await slurmStateOf(lab, '1'), await slurmStateOf(lab, '2')]).toEqual(['PENDING', 'RUNNING']);
  expect([login.calls('scancel'), existsSync(join(login.folder, 'entered'))]).toEqual([[], false]);

  // The bare id means the job that has it now.
  expect(await login.json(['status', '1'])).toMatchObject([{ kind: 'foreign', name: 'plain' }]);
  // And that job's end, in the controller or in accounting, says nothing of the run.
  await login.json(['cancel', '1']);
  expect(await login.json(['status', lost.id])).toEqual([status]);
});

test("accounting's row for another job with the id is no evidence", async () => {
  const login = await startLoginNode(lab);
  const lost = await submitHeld(login);
  await loseControllerState(lab);
  await lab.sh('sbatch -o /dev/null -J other --wrap true');
  await until(async () => (await lab.sh('sacct -nX -j 1 -o jobname,state')).stdout.match(/other +COMPLETED/));
  await loseControllerState(lab);
  expect(await login.json(['wait', lost.id])).toMatchObject([{ reason: expect.stringMatching(LOST) }]);
});

test('a retry that gets the id of the first submission is not taken for that one', async () => {
  const login = await startLoginNode(lab);
  const cluster = await login.connect();
  const run = await cluster.submit({ run: 'true', sbatch: { hold: true } }, { cwd: login.project });
  await lab.sh('scancel 1');
  expect(await run.wait()).toMatchObject({ state: 'cancelled', slurmIds: ['1'] });
  await loseControllerState(lab);

  await run.retry({ cwd: login.project });
  expect(await run.status()).toMatchObject({ state: 'pending', done: false, slurmIds: ['1'] });
  expect(await login.json(['status', run.id])).toMatchObject([{ state: 'pending' }]);
  await lab.sh('scontrol release 1');
  expect(await run.wait()).toMatchObject({ state: 'completed' });
});
