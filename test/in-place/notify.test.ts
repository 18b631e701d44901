// `notify`, with no client looking on. Each test compares what was told with the state that a client then works out.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import type { Job, Run } from '../../src/index.js';
import { limitSubmittedJobs, untilQueueIsEmpty } from '../faults/controller.js';
import { cleanUpLater } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

vi.setConfig({ maxConcurrency: 20, testTimeout: 240_000 });

const post = mkdtempSync('/var/tmp/sortie-mail-');
cleanUpLater('file', async () => rmSync(post, { recursive: true, force: true }));
writeFileSync(`${post}/send`, `#!/bin/bash\necho "$3 $2" >>${post}/box\n`, { mode: 0o755 });
const lab = await startCluster({ accounting: true, visible: [post], slurmConf: [`MailProg=${post}/send`] });
const user = await newUser(lab);
user.write({ 'tell.sh': `echo "$SORTIE_RUN_ID $SORTIE_STATE" >>${post}/told` });
const cluster = await user.connect();

const notify = { mail: 'me@example.org', run: 'bash ./tell.sh' };
const submit = (job: Job, options = {}) =>
  cluster.submit({ memory: '50M', notify, ...job }, { cwd: user.project, ...options });
const linesOf = (name: string, id: string) =>
  (existsSync(`${post}/${name}`) ? readFileSync(`${post}/${name}`, 'utf8') : '')
    .split('\n')
    .filter((line) => line.includes(id));
const waitAt = (gate: string) => `touch ${post}/${gate}.at; until [ -e ${post}/${gate} ]; do sleep 0.2; done`;
const untilAt = (gate: string) => until(() => existsSync(`${post}/${gate}.at`), `a job to reach ${gate}`);
const open = (gate: string) => writeFileSync(`${post}/${gate}`, '');
const hasJobs = async (id: string) => (await lab.sh('squeue -h -o %Z')).stdout.includes(id);

/** These are all the messages so far, in both ways, and the last is the run's state. */
async function expectTold(run: Run, ...states: string[]) {
  const { id } = run;
  await until(() => linesOf('box', id).length >= states.length, `the mail about ${id}`);
  await until(async () => !(await hasJobs(id)), 'the notifier to end');
  // The notifiers of two ends may run at once.
  expect(linesOf('told', id).sort()).toEqual(states.map((state) => `${id} ${state}`).sort());
  const mailed = linesOf('box', id).map((line) => /^me@example.org .* Name=(\S+)/.exec(line)?.[1]);
  expect(mailed.sort()).toEqual(states.map((state) => `${id}:${state}`).sort());
  expect((await run.wait()).state).toBe(states.at(-1));
}

describe.concurrent('it fires once', () => {
  test('for a job, not for its requeue, and again after a retry', async () => {
    const run = await submit({ retry: { attempts: 2, on: ['failed'] }, run: '[ $SORTIE_ATTEMPT = 3 ]' });
    await expectTold(run, 'failed');
    expect(linesOf('box', run.id)[0]).toContain('FAILED, ExitCode 1');
    await run.retry();
    await expectTold(run, 'failed', 'completed');
  });

  test('for each end, if a retry comes before the notifier has started', async () => {
    const run = await submit({ run: `${waitAt('quick')}; [ $SORTIE_ATTEMPT = 2 ]` });
    const notifiers = `$(squeue -h -n ${run.id}:notify -o %i)`;
    await lab.sh(`scontrol hold ${notifiers}`);
    open('quick');
    await run.wait();
    await run.retry();
    await lab.sh(`scontrol release ${notifiers}`);
    await expectTold(run, 'failed', 'completed');
  });

  test('for a pipeline whose failure cancels its last job, and for a run that waited for it', async () => {
    const jobs = { a: { sweep: { n: [0, 1] }, run: `${waitAt('flow')}; exit $n` }, b: { after: 'a', run: 'true' } };
    const run = await submit({ jobs });
    const follower = await submit({ after: run.snapshot.jobs.b.id, run: 'true' });
    open('flow');
    await expectTold(run, 'failed');
    await expectTold(follower, 'cancelled');
  });

  test('for a packed sweep that grows while it runs, and again when it grows afterwards', async () => {
    const run = await submit({ sweep: { n: [1, 2] }, workers: 1, run: `${waitAt('packed')}; [ $n != 4 ]` });
    await run.extend({ sweep: { n: [1, 2, 3] } });
    open('packed');
    await expectTold(run, 'completed');
    await run.extend({ sweep: { n: [4] } });
    await expectTold(run, 'completed', 'failed');
  });

  test('for a sweep that is cancelled outside sortie, with a task running and another waiting', async () => {
    const run = await submit({ sweep: { n: [1, 2] }, parallel: 1, run: waitAt('outside') });
    await untilAt('outside');
    await lab.sh(`scancel ${run.snapshot.slurmIds[0]}`);
    await expectTold(run, 'cancelled');
  });

  test('for a job that is cancelled while it waits, also if its notifier was cancelled too', async () => {
    const run = await submit({ gpus: 1, sbatch: { hold: true }, run: 'true' });
    const { stdout } = await lab.sh(`scontrol -o show job $(squeue -h -n ${run.id}:notify -o %i)`);
    expect(stdout).toMatch(/ NumCPUs=1 /);
    expect(stdout).not.toMatch(/gres.gpu/);
    expect((await cluster.list()).filter(({ kind }) => kind === 'foreign')).toEqual([]);
    await lab.sh(`scancel -n ${run.id}:notify`);
    await run.cancel();
    await expectTold(run, 'cancelled');
  });

  test('for a run inside an allocation, while that goes on', async () => {
    const allocation = await cluster.up({ name: 'box', memory: '200M' }, { cwd: user.project });
    await expectTold(await submit({ run: 'exit 3' }, { in: allocation.id }), 'failed');
    await allocation.down();
  });

  test('and a notifier that hangs neither changes the state nor keeps the run, and shows its token nowhere', async () => {
    const token = `token-${Date.now()}`;
    user.write({ 'secret.env': 'HOOK=kept-for-the-end' });
    const text = `: ${token}; echo $HOOK >${post}/hook; ${waitAt('never')}`;
    const run = await submit({ notify: { run: text }, secrets: ['HOOK'], run: 'true' }, { dotenv: ['secret.env'] });
    await untilAt('never');
    expect(readFileSync(`${post}/hook`, 'utf8')).toBe('kept-for-the-end\n');
    const status = await run.wait().then(() => run.status());
    expect(status.state).toBe('completed');
    expect(JSON.stringify(status)).not.toContain(token);
    const search = `read -r token; grep -rlaFf <(echo $token) ${user.root} /run/cluster/slurm /run/cluster/log /proc/*/cmdline`;
    for (const node of ['login', 'cpu01']) {
      const { stdout } = await lab.sh(search, { node, input: `${token}\n` });
      expect(stdout).toMatch(/^\S+\/notify-text\n$/);
    }
    await cluster.remove([run.id]);
    await until(async () => !(await hasJobs(run.id)), 'the notifier to go');
  });
});

test('a node that fails is told as such', async () => {
  await untilQueueIsEmpty(lab);
  const run = await submit({ sbatch: { nodelist: 'gpu02', 'no-requeue': true }, run: waitAt('node') });
  await untilAt('node');
  await lab.sh('scontrol update nodename=gpu02 state=down reason=test');
  await expectTold(run, 'node_failed');
});

test('a sweep that is larger than the queue is told once, after its last task', async () => {
  await limitSubmittedJobs(lab, 3);
  const run = await submit({ sweep: { n: 'range(0,5)' }, run: '[ $n != 4 ]' });
  await expectTold(run, 'failed');
  expect((await run.status()).counts).toEqual({ completed: 4, failed: 1 });
});

test('where only one job fits in the queue, that job tells of its own end', async () => {
  await untilQueueIsEmpty(lab);
  await limitSubmittedJobs(lab, 1);
  await expectTold(await submit({ run: 'true' }), 'completed');
});
