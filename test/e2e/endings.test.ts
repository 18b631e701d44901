// Every way a job can end, on a site with no accounting and no cgroups that soon forgets its jobs.

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { AWAIT_SIGNAL } from '../support/signals.js';
import { newUser, until } from '../support/user.js';

vi.setConfig({ maxConcurrency: 20, testTimeout: 240_000 });
// KillWait is the time in which a job that has reached its limit must requeue itself.
const site = ['JobAcctGatherParams=OverMemoryKill', 'JobAcctGatherFrequency=1', 'JobRequeue=0', 'KillWait=15'];
const [lab, forgetful] = await Promise.all([
  startCluster({ slurmConf: site }),
  startCluster({ slurmConf: ['MinJobAge=2', 'JobRequeue=1'] }),
]);

async function started(on, flags, script = 'echo up $SORTIE_ATTEMPT; sleep 300') {
  const user = await newUser(on);
  const following = user.start(['run', ...flags, '--', 'bash', '-c', script]);
  await until(() => following.stdout.includes('up'), 'the job to start');
  const status = async () => (await user.json(['status']))[0];
  return { user, following, status, run: await status() };
}
const forgotten = (id) =>
  until(async () => (await forgetful.sh(`scontrol show job ${id}`)).code !== 0, 'Slurm to forget the job', 120_000);

describe.concurrent('a job that ends', () => {
  test.for([137, 143, 255])('by exiting %i has just failed', async (code) => {
    const user = await newUser(lab);
    expect(await user.json(['run', '--', 'sh', '-c', `exit ${code}`])).toMatchObject({
      state: 'failed',
      exitCode: code,
      reason: `It exited with code ${code}.`,
    });
  });

  test('by SIGKILL says so', async () => {
    const user = await newUser(lab);
    expect(await user.json(['run', '--', 'sh', '-c', 'kill -9 $$'])).toMatchObject({
      state: 'failed',
      exitCode: 137,
      reason: 'It was killed by SIGKILL.',
    });
  });

  test.for(['1', '2'])('at its time limit is a timeout, even if it then exits 0, on %s nodes', async (nodes) => {
    const { following, status, run } = await started(
      lab,
      ['-t', '10', '-N', nodes],
      `trap "exit 0" TERM; echo up; ${AWAIT_SIGNAL}`,
    );
    await lab.sh(`scontrol update job=${run.slurmIds[0]} EndTime=now+2`);
    expect((await following.ended).code).toBe(124);
    expect(await status()).toMatchObject({ state: 'timeout', hints: [expect.stringContaining('--time')] });
  });

  test.for(['', '--signal=KILL --full'])(
    'by scancel %s from outside is not taken for a failure of its own',
    async (how) => {
      const { following, status, run } = await started(lab, []);
      await lab.sh(`scancel ${how} ${run.slurmIds[0]}`);
      expect((await following.ended).code).toBe(130);
      expect(await status()).toMatchObject({ state: 'cancelled', reason: expect.stringContaining('outside sortie') });
    },
  );

  test('leaves no process and no scratch folder, even if it ignores TERM', async () => {
    const script = `sh -c 'trap "" TERM; echo up $$ $SORTIE_SCRATCH; exec sleep 300'; echo never`;
    const { user, following, run } = await started(lab, [], script);
    const [, pid, scratch] = following.stdout.trim().split(' ');
    await user.sortie(['cancel', run.id]);
    expect((await following.ended).code).toBe(130);
    const left = `grep -sq sleep /proc/${pid}/cmdline || test -e ${scratch}`;
    await until(async () => (await lab.sh(left, { node: run.nodes[0] })).code === 1, 'the node to be clean');
  });

  test('as a batch script gets a TERM that is meant for it alone, and carries on', async () => {
    const user = await newUser(lab);
    user.write({
      'job.sh': '#!/bin/bash\n#SBATCH -N1\ntrap "echo warned" TERM\necho up\nsleep 300 & wait\necho finished\n',
    });
    const following = user.start(['run', 'job.sh']);
    await until(() => following.stdout, 'the script');
    await lab.sh(`scancel --batch --signal=TERM ${(await user.json(['status']))[0].slurmIds[0]}`);
    expect(await following.ended).toMatchObject({ code: 0, stdout: 'up\nwarned\nfinished\n' });
  });

  test('in the queue is cancelled at once', async () => {
    const user = await newUser(lab);
    const { id } = await user.json(['run', '-d', '--sbatch', 'begin=now+1hour', '--', 'true']);
    expect((await user.json(['cancel', id]))[0]).toMatchObject({
      state: 'cancelled',
      done: true,
      exitCode: 130,
      startedAt: null,
    });
  });

  test.for([[[]], [['--ranks', '2']]])('out of memory is known by its log lines: %j', async ([flags]) => {
    const user = await newUser(lab);
    const { code } = await user.sortie([
      'run',
      '--memory',
      '100M',
      ...flags,
      '--',
      'python3',
      '-c',
      'import time; x = b"x" * 300_000_000; time.sleep(200)',
    ]);
    expect([code, (await user.json(['status']))[0]]).toMatchObject([
      137,
      { state: 'out_of_memory', hints: [expect.stringContaining('--memory')] },
    ]);
  });

  test('because its log cannot be opened says so', async () => {
    const user = await newUser(lab);
    const {
      id,
      directory,
      slurmIds: [job],
    } = await user.json(['run', '-d', '--sbatch', 'hold', '--', 'true']);
    await lab.sh(`mkdir ${dirname(directory)}/slurm.1.0.${job}.out; scontrol release ${job}`);
    expect((await user.json(['wait', id]))[0]).toMatchObject({
      state: 'failed',
      exitCode: 1,
      reason: expect.stringContaining('log could not be opened'),
    });
  });

  test('and is forgotten by Slurm keeps its true state, and what depends on it gets the right answer', async () => {
    const user = await newUser(forgetful);
    const failed = await user.json(['run', '-d', '-J', 'old', '--', 'sh', '-c', 'exit 130']);
    const unseen = await user.json(['run', '-d', '--sbatch', 'hold', '--', 'true']);
    await forgetful.sh(`scancel ${unseen.slurmIds[0]}`);
    await Promise.all([failed, unseen].map(({ slurmIds }) => forgotten(slurmIds[0])));
    expect(await user.json(['status', failed.id, unseen.id])).toMatchObject([
      { state: 'failed', exitCode: 130, done: true },
      { state: 'unknown', exitCode: null, reason: expect.stringContaining('no longer knows') },
    ]);
    expect(await user.json(['run', '--after', 'old', '--', 'true'])).toMatchObject({
      state: 'cancelled',
      reason: expect.stringContaining(failed.id),
    });
    user.write({ 'job.yaml': 'after: {ref: old, on: failure}\nrun: "true"' });
    expect((await user.json(['run', 'job.yaml'])).state).toBe('completed');
  });

  test('with its node is node_failed', async () => {
    const { following, status } = await started(lab, ['--sbatch', 'nodelist=gpu02', '--exclusive']);
    await lab.killNode('gpu02');
    await lab.sh('scontrol update nodename=gpu02 state=down reason=test');
    expect((await following.ended).code).toBe(1);
    expect(await status()).toMatchObject({ state: 'node_failed', nodes: ['gpu02'] });
  });
});

describe.concurrent('another attempt', () => {
  test('follows a preemption, and the follower carries on', async () => {
    const place = ['--sbatch', 'nodelist=gpu01', '--exclusive'];
    const { user, following, status } = await started(
      forgetful,
      ['-p', 'scavenge', ...place],
      // Slurm may signal a child before its parent. A bash that outlived its sleep would add "Terminated" to the log.
      'echo up $SORTIE_ATTEMPT; [ $SORTIE_ATTEMPT = 2 ] || exec sleep 300',
    );
    const rival = (
      await forgetful.sh('sbatch --parsable -w gpu01 --exclusive -o /dev/null --wrap "sleep 200"')
    ).stdout.trim();
    await until(async () => (await status()).state !== 'running', 'the preemption');
    expect(await status()).toMatchObject({ state: 'pending', attempt: 2, done: false });
    await forgetful.sh(`scancel ${rival}`);
    expect(await following.ended).toMatchObject({ code: 0, stdout: 'up 1\nup 2\n' });
    expect((await user.sortie(['logs', '--attempt', '1'])).stdout).toBe('up 1\n');
  });

  test('follows a listed exit code, for one task of a sweep, and a dependent waits for it', async () => {
    const user = await newUser(lab);
    const run = 'echo $SORTIE_ATTEMPT $TOKEN >> tries; [ $n$SORTIE_ATTEMPT != b1 ] || exit 42';
    const jobs = {
      flaky: { sweep: { n: ['a', 'b'] }, retry: { on: [42] }, secrets: ['TOKEN'], run },
      next: { after: 'flaky', run: 'true' },
    };
    user.write({ 'sortie.yaml': JSON.stringify({ jobs }) });
    expect((await user.sortie(['run'], { env: { TOKEN: 't' } })).code).toBe(0);
    const [{ tasks, directory }] = await user.json(['status', 'flaky']);
    expect(tasks.map((task) => readFileSync(join(task.directory, 'tries'), 'utf8'))).toEqual(['1 t\n', '1 t\n2 t\n']);
    expect(existsSync(join(directory, '../secrets'))).toBe(false);
  });

  test('does not follow the last one, another exit code, or a cancel', async () => {
    const user = await newUser(lab);
    user.write({ 'sortie.yaml': 'retry: {attempts: 2, on: [42, timeout]}' });
    const [spent, other] = await Promise.all(
      [42, 43].map((code) => user.json(['run', '--', 'sh', '-c', `exit ${code}`])),
    );
    expect([spent, other]).toMatchObject([
      { attempt: 2, exitCode: 42 },
      { attempt: 1, exitCode: 43 },
    ]);
    const { user: second, following, run } = await started(lab, ['--retry', '3', '--retry-on', 'failed,timeout']);
    await second.sortie(['cancel', run.id]);
    await following.ended;
    await until(
      async () => (await lab.sh(`squeue -ht all -j ${run.slurmIds[0]} -o %T`)).stdout === 'CANCELLED\n',
      'Slurm to agree',
    );
  });

  test('resumes the checkpoint example to the same result as an unbroken run', async () => {
    const user = await newUser(lab);
    const example = join(import.meta.dirname, '../../examples/checkpoint');
    for (const name of ['sortie.yaml', 'train.py']) user.write({ [name]: readFileSync(join(example, name)) });
    const [broken, whole] = await Promise.all([user.json(['run']), user.json(['run', '-e', 'STEP_SECONDS=0'])]);
    expect([broken, whole]).toMatchObject([
      { state: 'completed', attempt: 2 },
      { state: 'completed', attempt: 1 },
    ]);
    const [[a], [b]] = await Promise.all([broken, whole].map(({ id }) => user.json(['results', id])));
    expect(a.result).toEqual({ ...b.result, weight: expect.closeTo(3, 1) });
    expect(a.result.weight).toBe(b.result.weight);
    expect((await user.sortie(['logs', broken.id, '--attempt', '1'])).stdout).toContain('Saved at step');
  });

  test('waits for the limit itself when nothing catches the warning', async () => {
    const user = await newUser(lab);
    user.write({
      'sortie.yaml':
        'time: 1m\nretry: {attempts: 2, on: [timeout], warn: 1m}\nrun: "[ $SORTIE_ATTEMPT = 2 ] || { sleep 35; echo outlived; sleep 300; }"',
    });
    expect(await user.sortie(['run'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/^outlived\n/) });
    expect((await user.json(['status']))[0].attempts).toHaveLength(2);
  });
});

test.concurrent('a signal goes to the process that catches it, and usage is measured without accounting', async () => {
  const program = `import signal, time
x = b"x" * 300_000_000
signal.signal(signal.SIGUSR1, lambda *_: exit(print("caught")))
while time.process_time() < 5: pass
print("up"); time.sleep(300)`;
  const { user, following, status, run } = await started(
    forgetful,
    ['--memory', '4G', '-c', '8', '-e', `P=${program}`],
    'python3 -c "$P"; echo after',
  );
  await user.sortie(['cancel', run.id, '--signal', 'USR1']);
  expect(await following.ended).toMatchObject({ code: 0, stdout: 'up\ncaught\nafter\n' });
  const { usage, hints } = await status();
  expect(Math.abs(usage.cpuSeconds / 5 - 1)).toBeLessThan(0.2);
  expect(Math.abs(usage.peakMemoryBytes / 300e6 - 1)).toBeLessThan(0.2);
  expect(hints.join()).toMatch(/--cpus \d .*--memory 512M/);
});
