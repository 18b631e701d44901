// Nothing waits for ever without saying why, and nothing restarts what was stopped.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { limitSubmittedJobs, slurmStateOf, submitPlainJob, untilQueueIsEmpty } from './controller.js';
import { type LoginNode, startLoginNode } from './login-node.js';

const lab = await startCluster({ accounting: true });
const containing = (words: string) => expect.stringContaining(words);

describe.concurrent('a pipeline whose first job Slurm does not release', () => {
  const RELEASE_FAILS = '[[ $1 != release || -e $FIXTURE/works ]] || { echo "Socket timed out" >&2; exit 1; }';
  const releases = (login: LoginNode) => login.calls('scontrol').filter((call) => call.includes(' release ')).length;

  async function submitPipeline() {
    const login = await startLoginNode(lab);
    login.write({
      'sortie.yaml': JSON.stringify({ name: 'two', jobs: { a: { run: 'true' }, b: { run: 'true', after: 'a' } } }),
    });
    login.wrap('scontrol', RELEASE_FAILS);
    const client = login.start(['run', '-d']);
    await until(() => releases(login) >= 2);
    return { login, client };
  }

  test('for a while is released by its submitter', async () => {
    const { login, client } = await submitPipeline();
    login.open('works');
    expect(await client.ended).toMatchObject({ code: 0, stderr: containing('Trying again') });
    expect(await login.json(['wait', 'two'])).toMatchObject([{ state: 'completed' }]);
  });

  test('until its submitter has gone says so, and is released by a later command', async () => {
    const { login, client } = await submitPipeline();
    client.kill('SIGKILL');
    await until(async () => (await login.json(['status', 'two']))[0].jobs.a.reason.includes('did not release'));
    login.open('works');
    expect(await login.json(['wait', 'two'])).toMatchObject([{ state: 'completed' }]);
  });
});

describe('under MaxSubmitJobs=7', () => {
  beforeEach(async () => {
    await lab.sh('scancel --me');
    await untilQueueIsEmpty(lab);
    await limitSubmittedJobs(lab, 7);
  });

  /** Each task notes its number, and then waits until the test opens the gate with the sweep's name. */
  function submitSweep(login: LoginNode, name: string, size: number, ...flags: string[]) {
    const axis = `n=${Array.from({ length: size }, (_, at) => at)}`;
    const script = `echo $n >>${login.folder}/${name}.ran; ${login.until(name)}`;
    return login.json(['run', '-d', '--name', name, '--sweep', axis, ...flags, '--', 'bash', '-c', script]);
  }
  const ran = (login: LoginNode, name: string) =>
    login
      .lines(`${name}.ran`)
      .map(Number)
      .sort((a, b) => a - b);
  const numbers = (count: number) => Array.from({ length: count }, (_, at) => at);
  const untilRan = (login: LoginNode, name: string, count: number) =>
    until(() => ran(login, name).length >= count, `${count} tasks of ${name}`, 200_000);

  test('two sweeps finish with no client', { timeout: 300_000 }, async () => {
    const login = await startLoginNode(lab);
    await submitSweep(login, 'a', 15);
    await submitSweep(login, 'b', 8);
    login.open('a');
    login.open('b');
    await Promise.all([untilRan(login, 'a', 15), untilRan(login, 'b', 8)]);
    expect([ran(login, 'a'), ran(login, 'b')]).toEqual([numbers(15), numbers(8)]);
    expect(await login.json(['wait', 'a', 'b'])).toMatchObject([{ state: 'completed' }, { state: 'completed' }]);
  });

  /** Three tasks are queued and end, and the user's other jobs then leave no room for the next three. */
  async function starveSweep(login: LoginNode) {
    const others = [];
    for (const _ of numbers(4)) others.push(await submitPlainJob(lab));
    const { id, slurmIds } = await submitSweep(login, 'a', 9, '--sbatch', 'no-requeue');
    await untilRan(login, 'a', 3);
    // With this, the feeder is too close to its time limit to wait.
    login.wrap(
      'scontrol',
      `if [[ $* == *show* && $HOSTNAME != login ]]; then "$REAL" "$@" | sed -E 's/StartTime=([0-9]+) EndTime=[0-9]+/StartTime=\\1 EndTime=\\1/'; exit; fi`,
    );
    login.open('a');
    const feeder = await until(async () =>
      (await lab.sh(`squeue -h -r -t PENDING -j ${slurmIds[0]} -o %i`)).stdout.trim(),
    );
    return { id, others, feeder };
  }

  test("a sweep goes on, with no client, once the user's other jobs have made room", async () => {
    const login = await startLoginNode(lab);
    const { id, others } = await starveSweep(login);
    await lab.sh(`scancel ${others.join(' ')}`);
    await untilRan(login, 'a', 9);
    expect(await login.json(['wait', id])).toMatchObject([{ state: 'completed', counts: { completed: 9 } }]);
    expect(ran(login, 'a')).toEqual(numbers(9));
  });

  test('a sweep that waits for room says so, and stops if its feeder is cancelled', async () => {
    const login = await startLoginNode(lab);
    const { id, feeder } = await starveSweep(login);
    await lab.sh(`scontrol hold ${feeder}`);
    const waiting = { counts: { completed: 3, pending: 6 }, reason: containing('Waiting for room') };
    expect(await login.json(['status', id])).toMatchObject([waiting]);
    await lab.sh(`scancel ${feeder}`);
    await until(async () => (await slurmStateOf(lab, feeder)) === 'CANCELLED');
    expect(await login.json(['wait', id])).toMatchObject([{ counts: { completed: 3, cancelled: 6 } }]);
  });

  test('a sweep stops when an administrator cancels all its jobs, and not for one task', async () => {
    const login = await startLoginNode(lab);
    const stopped = await submitSweep(login, 'a', 12);
    await untilRan(login, 'a', 6);
    await lab.sh('scancel --me');
    expect(await login.json(['wait', stopped.id])).toMatchObject([{ counts: { cancelled: 12 } }]);
    expect([ran(login, 'a'), (await lab.sh('squeue -h -t pending,running')).stdout]).toEqual([numbers(6), '']);

    await untilQueueIsEmpty(lab);
    const { id, slurmIds } = await submitSweep(login, 'b', 9);
    await untilRan(login, 'b', 6);
    await lab.sh(`scancel ${slurmIds[1]}_5`);
    await until(async () => (await login.json(['status', id]))[0].counts.cancelled);
    login.open('b');
    expect(await login.json(['wait', id])).toMatchObject([{ counts: { cancelled: 1, completed: 8 } }]);
  });

  test.for([
    ['the account is closed', 'Invalid account'],
    ['the limit is lowered', 'AssocMaxSubmitJobLimit'],
  ])("the rest of a sweep fails with Slurm's words when %s", async ([change, words]) => {
    const login = await startLoginNode(lab);
    const { id } = await submitSweep(login, 'a', 9);
    await untilRan(login, 'a', 6);
    if (change.includes('limit')) await limitSubmittedJobs(lab, 2);
    else login.wrap('sbatch', 'exec "$REAL" --account=closed "$@"');
    login.open('a');
    const [ended] = await login.json(['wait', id]);
    expect(ended).toMatchObject({ counts: { completed: 6, failed: 3 }, reason: containing(words) });
    expect(existsSync(join(login.store, 'runs', id, 'queued.1.2'))).toBe(true);
  });
});
