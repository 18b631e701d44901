// `completed` means that the program ran and exited 0, and a finished state stays.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { slurmStateOf } from './controller.js';
import { type LoginNode, startLoginNode } from './login-node.js';

const lab = await startCluster({ slurmConf: ['JobRequeue=1'] });
const statusOf = async (login: LoginNode, id: string) => (await login.json(['status', id]))[0];
const containing = (words: string) => expect.stringContaining(words);

describe.concurrent('a job', () => {
  test('that cannot read its claim yet waits, and then runs', async () => {
    const login = await startLoginNode(lab);
    const { id, slurmIds } = await login.json(['run', '-d', '--sbatch', 'hold', '--', ...login.recordingJob('ran')]);
    const claim = join(login.store, 'runs', id, 'queued.1.0');
    const text = readFileSync(claim, 'utf8');
    // As a caching mount shows a file that another host has just written.
    writeFileSync(claim, '');
    await lab.sh(`scontrol release ${slurmIds[0]}`);
    const isWaiting = async () =>
      (await lab.sh(`scontrol listpids ${slurmIds[0]}`, { node: await nodeOf(slurmIds[0]) })).stdout.split('\n')
        .length > 3;
    await until(async () => (await slurmStateOf(lab, slurmIds[0])) === 'RUNNING' && isWaiting());
    expect(login.lines('ran')).toEqual([]);
    writeFileSync(claim, text);
    expect(await login.json(['wait', id])).toMatchObject([{ state: 'completed' }]);
    expect(login.lines('ran')).toEqual([id]);
  });

  test('that is requeued by hand after its end shows as live again', async () => {
    const login = await startLoginNode(lab);
    const { id, slurmIds } = await login.json(['run', '--', 'true']);
    await until(async () => (await slurmStateOf(lab, slurmIds[0])) === 'COMPLETED');
    await lab.sh(`scontrol requeuehold ${slurmIds[0]}`);
    await until(async () => (await login.json(['ls'])).find((run) => run.id === id && !run.done));
    expect(await statusOf(login, id)).toMatchObject({ state: 'pending', attempt: 2 });
  });
});

const nodeOf = async (slurmId: string) => (await lab.sh(`squeue -h -j ${slurmId} -o %N`)).stdout.trim();

describe.concurrent('a task', () => {
  test('that is requeued while the others end still has its secret', async () => {
    const login = await startLoginNode(lab);
    const script = `echo "$SORTIE_TASK $TOKEN" >>${login.folder}/ran; [ $SORTIE_TASK$SORTIE_ATTEMPT != 01 ] || sleep 600`;
    const flags = ['-d', '--sweep', 'x=1,2', '--secret', 'TOKEN'];
    const { id, slurmIds } = await login.json(['run', ...flags, '--', 'bash', '-c', script], {
      env: { TOKEN: 'sesame' },
    });
    await until(() => login.lines('ran').length === 2);
    await lab.sh(`scontrol requeue ${slurmIds[0]}_0`);
    expect(await login.json(['wait', id])).toMatchObject([{ state: 'completed' }]);
    expect(login.lines('ran').sort()).toEqual(['0 sesame', '0 sesame', '1 sesame']);
    await until(() => !existsSync(join(login.store, 'runs', id, 'secrets')));
  });

  test('that was killed stays failed when its sweep is cancelled', async () => {
    const login = await startLoginNode(lab);
    const script = '[ $SORTIE_TASK = 1 ] || kill -KILL $$; sleep 600';
    const { id } = await login.json(['run', '-d', '--sweep', 'x=1,2', '--', 'bash', '-c', script]);
    await until(async () => (await statusOf(login, id)).counts.failed);
    await login.json(['cancel', id]);
    expect(await login.json(['wait', id])).toMatchObject([{ counts: { failed: 1, cancelled: 1 } }]);
  });
});

test.concurrent('of two retries at once, one is submitted and the other gets a conflict', async () => {
  const login = await startLoginNode(lab);
  const { id } = await login.json(['run', '--', 'bash', '-c', `echo "who=$WHO" >>${login.folder}/ran`]);
  // Both have read the run before either gets further.
  login.wrap('ln', `if [[ $* == *claim.2 ]]; then echo yes >>$FIXTURE/arrived; ${login.until('go')}; fi`);
  const retries = ['a', 'b'].map((who) => login.json(['retry', id, '--env', `WHO=${who}`]));
  await until(() => login.lines('arrived').length === 2);
  login.open('go');
  const answers = await Promise.all(retries);
  const winner = answers.findIndex(({ state }) => state === 'completed');
  expect(answers[1 - winner]).toMatchObject({ error: { code: 'conflict' } });
  expect(login.lines('ran')).toEqual(['who=', `who=${'ab'[winner]}`]);
});

test.concurrent('a dependent that is cancelled with scancel does not blame the job that it waited for', async () => {
  const login = await startLoginNode(lab);
  const jobs = { a: { run: `${login.until('end')}; false` }, b: { run: 'true', after: 'a' } };
  login.write({ 'sortie.yaml': JSON.stringify({ name: 'two', jobs }) });
  const submitted = await login.json(['run', '-d']);
  const [dependent] = submitted.jobs.b.slurmIds;
  await until(async () => (await lab.sh(`squeue -h -j ${dependent} -o %r`)).stdout === 'Dependency\n');
  await lab.sh(`scancel ${dependent}`);
  login.open('end');
  const [ended] = await login.json(['wait', submitted.id]);
  expect(ended.jobs.b).toMatchObject({ state: 'cancelled', reason: containing('with scancel') });
  expect(ended.reason).toBe('`a` failed (exit code 1). `b` was cancelled outside sortie.');
});

describe.concurrent('a run inside an allocation', () => {
  async function runInside(login: LoginNode) {
    const allocation = await login.json(['up', 'box', '--cpus', '1']);
    const { id } = await login.json(['run', '-d', '--in', 'box', '--', ...login.recordingJob('ran', 'sleep 600')]);
    await until(() => login.lines('ran').length > 0);
    return { allocation, id, step: (await statusOf(login, id)).slurmIds[0] };
  }

  test('whose step is killed stays failed when the allocation is released and removed', async () => {
    const login = await startLoginNode(lab);
    const { allocation, id, step } = await runInside(login);
    await lab.sh(`scancel --signal=KILL ${step}`);
    const [ended] = await login.json(['wait', id]);
    expect(ended.state).toBe('failed');
    await login.json(['down', 'box']);
    expect(await login.json(['rm', allocation.id])).toHaveLength(1);
    expect(await statusOf(login, id)).toMatchObject({ state: 'failed', reason: ended.reason });
  });

  test('whose supervisor is killed fails, and frees its CPU', async () => {
    const login = await startLoginNode(lab);
    const { allocation, id } = await runInside(login);
    // The oldest of the processes with this command line. The others are its subshells.
    const kill = `kill -KILL $(pgrep -of 'sh step .*/${id} 1 [0-9]')`;
    expect(await lab.sh('bash', { node: allocation.nodes[0], input: kill })).toMatchObject({ code: 0 });
    expect(await login.json(['wait', id])).toMatchObject([{ state: 'failed', reason: containing('SIGKILL') }]);
    expect(await login.sortie(['run', '--in', 'box', '--', 'echo', 'room'])).toMatchObject({ stdout: 'room\n' });
  });
});
