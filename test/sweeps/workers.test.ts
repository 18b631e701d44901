import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { sharedCluster, until } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const field = (tasks, name: string) => tasks.map((task) => task[name]);
const range = (count: number) => Array.from({ length: count }, (_, at) => at);
const WAIT_FOR_GO = 'until [ -e go ]; do sleep 0.1; done';

async function sweep(job, files = {}) {
  const user = await newUser(lab);
  user.write({ 'sortie.yaml': JSON.stringify({ name: 'scan', workers: 1, folder: 'shared', ...job }), ...files });
  const status = async (name = 'scan') => (await user.json(['status', name]))[0];
  const untilStates = (...states: string[]) =>
    until(async () => {
      const now = await status();
      return `${field(now.tasks, 'state')}` === `${states}` && now;
    }, `the states ${states}`);
  const logs = async (...words: string[]) => (await user.sortie(['logs', 'scan', ...words])).stdout;
  const untilLog = (task: number, text: string) =>
    until(async () => (await logs('--task', `${task}`)).includes(text), `task ${task} to print ${text}`);
  return { user, status, untilStates, logs, untilLog };
}

describe.concurrent('a packed task keeps its own', () => {
  const program = `echo "out $n"; echo "err $n" >&2
    [ -z "$(ls -A "$SORTIE_SCRATCH")" ] && [ ! -e "$SORTIE_RESULT" ] || exit 99
    touch "$SORTIE_SCRATCH/.left" "made.$n"
    [ $n != 1 ] || exit 3
    [ $n != 2 ] || kill -SEGV $$
    printf '{\\n"n": %s, "task": %s}' $n $SORTIE_TASK >"$SORTIE_RESULT"`;

  test.each([
    ['a command', { run: ['bash', 'job.sh'] }],
    ['shell text', { run: program }],
    ['a batch script', { script: { text: `#!/bin/bash\n${program}\n` } }],
    ['a folder of its own', { run: ['bash', 'job.sh'], folder: 'separate', setup: 'echo prepared' }],
  ])('state, exit code, log and result, with %s', async (_, keys) => {
    const files = { 'job.sh': `#!/bin/bash\n${program}\n` };
    const { user, status, logs } = await sweep({ sweep: { n: range(6) }, workers: 2, slots: 2, ...keys }, files);
    const followed = await user.sortie(['run']);
    expect(followed.code).toBe(3);
    const lines = range(6).flatMap((n) => [`[task ${n}] out ${n}`, `[task ${n}] err ${n}`]);
    const ofTasks = (text: string) => text.split('\n').filter((line) => line.startsWith('[task'));
    expect(ofTasks(followed.stdout).sort()).toEqual(lines.toSorted());
    expect(ofTasks(await logs())).toEqual(lines);
    expect(await logs('--task', '4')).toBe('out 4\nerr 4\n');
    expect(await logs('--task', '4', '--tail', '1')).toBe('err 4\n');

    const { tasks, lastLines, slurmIds, counts } = await status();
    expect(field(tasks, 'exitCode')).toEqual([0, 3, 139, 0, 0, 0]);
    expect(tasks[2].reason).toBe('It was killed by SIGSEGV.');
    expect({ counts, lastLines }).toEqual({ counts: { completed: 4, failed: 2 }, lastLines: ['out 1', 'err 1'] });
    const results = await user.json(['results', 'scan']);
    expect(field(results, 'result')).toEqual(range(6).map((n) => (n === 1 || n === 2 ? null : { n, task: n })));
    expect(field(results, 'elapsedSeconds')).not.toContain(null);

    const pulled = field(await user.json(['pull', '--list', 'scan']), 'path');
    const isSeparate = 'folder' in keys;
    expect(pulled).toEqual(range(6).map((n) => `${isSeparate ? `task-${n}/` : ''}made.${n}`));
    await until(async () => (await lab.sh(`squeue -h -j ${slurmIds[0]}`)).stdout === '', 'all workers to go');
  });

  test('output, whatever it holds and however it is opened', async () => {
    const run = `case $n in
      0) printf 'a\\0b\\377\\n' ;;
      1) echo over >/dev/stderr ;;
      2) seq 300000 ;;
      3) printf unfinished ;;
      4) head -c 2000000 /dev/zero | tr '\\0' x >"$SORTIE_RESULT" ;;
      5) printf '{"text": "%s"}' "$(seq -s ' ' 2000)" >"$SORTIE_RESULT"; sleep 600 & echo $! >daemon ;;
    esac`;
    const { user, status, logs } = await sweep({ sweep: { n: range(6) }, run });
    await user.sortie(['run', '-d']);
    await user.sortie(['wait', 'scan']);
    const client = await user.connect();
    const bytes = await buffer((await client.get('scan')).logs({ task: 0 }));
    expect([...bytes]).toEqual([97, 0, 98, 255, 10]);
    expect(await logs('--task', '1')).toBe('over\n');
    expect(await logs('--task', '2')).toBe(
      `${range(300_000)
        .map((n) => n + 1)
        .join('\n')}\n`,
    );
    expect(await logs('--task', '2', '--tail', '2')).toBe('299999\n300000\n');
    expect(await logs('--task', '3')).toBe('unfinished');
    const results = await user.json(['results', 'scan']);
    expect(results[4].problem).toBe('Its result is larger than 1 MB.');
    expect(results[5].result.text).toMatch(/^1 2 .* 2000$/);
    expect((await status()).state).toBe('completed');
  });

  test('retries, by itself and by hand', async () => {
    const run = 'echo "try $SORTIE_ATTEMPT $TOKEN"; [ $SORTIE_ATTEMPT -gt $n ] || exit 42';
    const job = { sweep: { n: [0, 1, 2] }, retry: { attempts: 2, on: [42] }, secrets: ['TOKEN'], run };
    const { user, status, logs } = await sweep(job);
    const env = { TOKEN: 't' };
    expect((await user.sortie(['run'], { env })).code).toBe(42);
    expect(field((await status()).tasks, 'attempt')).toEqual([1, 2, 2]);
    expect((await user.sortie(['retry', 'scan'], { env })).code).toBe(0);
    const { tasks, directory } = await status();
    expect(field(tasks, 'attempt')).toEqual([1, 2, 3]);
    expect(await logs('--task', '2', '--attempt', '1')).toBe('try 1 t\n');
    expect(await logs()).toBe('[task 0] try 1 t\n[task 1] try 2 t\n[task 2] try 3 t\n');
    expect(existsSync(join(directory, '../secrets'))).toBe(false);
  });

  test('cancel and signal', async () => {
    const run = `trap 'echo term; exit 0' TERM; trap 'echo usr1' USR1; trap 'echo usr2' USR2; touch ran.$n; echo up
      until [ -e go ]; do sleep 0.1 || true; done 2>/dev/null`;
    const { user, status, untilStates, untilLog, logs } = await sweep({ sweep: { n: range(4) }, slots: 2, run });
    await user.sortie(['run', '-d']);
    await untilLog(0, 'up');
    await untilLog(1, 'up');
    await user.sortie(['cancel', 'scan', '--task', '1', '--signal', 'USR1']);
    await untilLog(1, 'usr1');
    const { slurmIds, packing } = await status();
    expect(packing).toEqual({ workers: 1, slots: 2, running: 1 });
    await lab.sh(`scancel --batch --signal=USR2 ${slurmIds[0]}_0`);
    await untilLog(0, 'usr2');
    await user.sortie(['cancel', 'scan', '--task', '2']);
    await user.sortie(['cancel', 'scan', '--task', '0']);
    const { directory } = await untilStates('cancelled', 'running', 'cancelled', 'running');
    await untilLog(3, 'up');
    expect(await logs('--task', '0')).toBe('up\nusr2\nterm\n');

    await user.sortie(['cancel', 'scan']);
    expect((await user.sortie(['wait', 'scan'])).code).toBe(130);
    expect(await status()).toMatchObject({ state: 'cancelled', counts: { cancelled: 4 } });
    expect(await logs('--task', '3')).toBe('up\nterm\n');
    expect(existsSync(join(directory, 'ran.2'))).toBe(false);
  });
});

describe.concurrent('workers', () => {
  test('leave no file for a task in a shared folder', async () => {
    const run = ['sh', '-c', 'echo {n}; echo "{}" >$SORTIE_RESULT'];
    const { user, status, logs } = await sweep({ sweep: { n: range(1200) }, workers: 2, slots: 2, run });
    const { code, stderr } = await user.sortie(['run']);
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.not.stringContaining('--workers') });
    const { directory, counts } = await status();
    expect(counts).toEqual({ completed: 1200 });
    expect(await logs()).toBe(
      range(1200)
        .map((n) => `[task ${n}] ${n}\n`)
        .join(''),
    );
    expect(readdirSync(join(directory, '..'), { recursive: true }).length).toBeLessThan(80);
  });

  test('give back what they cannot start soon, to one that starts late', async () => {
    // The quick tasks make the first worker take many at once. Each of the last two ends only once both have begun.
    const run = `[ $n -ge 60 ] || exit 0
      touch began.$n; until [ -e began.60 ] && [ -e began.61 ]; do sleep 0.1; done`;
    const { user, status } = await sweep({ sweep: { n: range(62) }, workers: 2, sbatch: { hold: true }, run });
    const { slurmIds, directory } = await user.json(['run', '-d']);
    await lab.sh(`scontrol release ${slurmIds[0]}_0`);
    await until(() => existsSync(join(directory, 'began.60')), 'the first slow task');
    await lab.sh(`scontrol release ${slurmIds[0]}_1`);
    expect((await user.sortie(['wait', 'scan'])).code).toBe(0);
    expect(new Set(field((await status()).tasks, 'attempt'))).toEqual(new Set([1]));
    // The spare is still held, so only a cancel can end it.
    await until(async () => (await lab.sh(`squeue -h -j ${slurmIds[0]}`)).stdout === '', 'all workers to go');
  });

  test.each([
    [4, 2, ['0,1', '2,3']],
    [2, 4, ['0', '0', '1', '1']],
  ])('share %i GPUs among %i slots', async (gpus, slots, shares) => {
    const run = `echo "$CUDA_VISIBLE_DEVICES $SLURM_CPUS_PER_TASK"; touch in.$n
      until [ $(ls in.* | wc -l) = ${slots} ]; do sleep 0.1; done`;
    const place = { gpus: `a100:${gpus}`, cpus: 4, sbatch: { nodelist: gpus === 4 ? 'gpu01' : 'gpu02' } };
    const { user, logs } = await sweep({ sweep: { n: range(slots) }, slots, ...place, run });
    expect((await user.sortie(['run'])).code).toBe(0);
    const seen = (await logs())
      .trim()
      .replace(/\[task \d\] /g, '')
      .split('\n');
    expect(seen.sort()).toEqual(shares.map((share) => `${share} ${4 / slots}`));
  });

  test('tell a task that was killed from one that exited with the same code', async () => {
    const run = 'case $n in 1) exit 139;; 2) kill -SEGV $$;; 3) exit 255;; 4) kill -HUP $$;; esac';
    const { user, status } = await sweep({ sweep: { n: range(5) }, run });
    await user.sortie(['run']);
    expect(field((await status()).tasks.slice(1), 'reason')).toEqual([
      'It exited with code 139.',
      'It was killed by SIGSEGV.',
      'It exited with code 255.',
      'It was killed by SIGHUP.',
    ]);
  });

  test('that cannot be set up fail their tasks, and say why', async () => {
    const { user, status, logs } = await sweep({ sweep: { n: range(3) }, setup: 'echo broken; exit 7', run: 'true' });
    expect((await user.sortie(['run'])).code).toBe(7);
    const { counts, reason, lastLines } = await status();
    expect({ counts, reason }).toEqual({ counts: { failed: 3 }, reason: expect.stringContaining('Its setup failed') });
    expect(lastLines).toContain('broken');
    expect(await logs('--task', '1')).toContain('broken');
  });

  test('run inside an allocation', async () => {
    const run =
      'echo "$n in $SLURM_JOB_ID"; touch in.$n; until [ $(ls in.* | wc -l) -ge 2 ]; do sleep 0.1; done; [ $n != 3 ]';
    const { user, status, logs } = await sweep({ sweep: { n: range(5) }, workers: undefined, run });
    const { slurmIds } = await user.json(['up', 'dev', '--cpus', '2']);
    expect((await user.sortie(['run', '--in', 'dev'])).code).toBe(1);
    expect(field((await status()).tasks, 'exitCode')).toEqual([0, 0, 0, 1, 0]);
    expect(await logs('--task', '4')).toBe(`4 in ${slurmIds[0]}\n`);

    // With a time limit, each task has a step of its own.
    const limited = ['--name', 'scan', '--sweep', 'n=range(3)', '--parallel', '1', '--time', '5m'];
    await user.sortie(['run', '--in', 'dev', ...limited, '--', 'printenv', 'SLURM_STEP_ID']);
    expect(new Set((await logs()).match(/\d+$/gm)).size).toBe(3);

    await user.sortie(['run', '--in', 'dev', '-d', '--name', 'scan', '--sweep', 'n=range(5)', '--', 'sleep', '600']);
    await until(async () => (await status()).counts.running === 2, 'two tasks to run');
    await user.sortie(['cancel', 'scan']);
    await user.sortie(['wait', 'scan']);
    expect((await status()).counts).toEqual({ cancelled: 5 });
    await until(async () => !/scan/.test((await lab.sh(`squeue -hs -j ${slurmIds[0]}`)).stdout), 'the steps to go');
  });

  test('are extended while they run', async () => {
    const { user, status, untilStates } = await sweep({ sweep: { n: [0] }, run: `${WAIT_FOR_GO}; echo $n >>ran` });
    await user.sortie(['run', '-d']);
    await untilStates('running');
    expect((await user.sortie(['extend', 'scan', '--sweep', 'n=0,1', '-d'])).code).toBe(0);
    writeFileSync(join((await status()).directory, 'go'), '');
    expect((await user.sortie(['wait', 'scan'])).code).toBe(0);
    expect(
      readFileSync(join((await status()).directory, 'ran'), 'utf8')
        .trim()
        .split('\n')
        .sort(),
    ).toEqual(['0', '1']);
  });
});

describe.concurrent('in a pipeline', () => {
  test.each([
    ['packed', 'packed'],
    ['packed', 'plain'],
    ['plain', 'packed'],
  ])('on: each leads from a %s sweep to a %s one', async (first, second) => {
    const user = await newUser(lab);
    const packed = (kind: string) => (kind === 'packed' ? { workers: 1 } : {});
    const jobs = {
      make: { ...packed(first), sweep: { n: ['a', 'b', 'c'] }, run: 'echo $n >out; [ $n$SORTIE_ATTEMPT != b1 ]' },
      use: {
        ...packed(second),
        ...{ sweep: { n: ['c', 'a', 'b'] }, after: { ref: 'make', on: 'each' }, links: { in: { run: 'make' } } },
        run: 'echo $n$(cat in/out) >out',
      },
      gather: { after: 'use', links: { all: { run: 'use' } }, run: 'cat all/*/out' },
    };
    user.write({ 'sortie.yaml': JSON.stringify({ name: 'flow', taskId: 'n', jobs }) });
    await user.sortie(['run']);
    const [{ jobs: ended }] = await user.json(['status', 'flow']);
    expect(field(ended.use.tasks, 'state')).toEqual(['completed', 'completed', 'cancelled']);
    expect(ended.use.tasks[2].reason).toContain('and that task failed');
    expect(ended.gather).toMatchObject({ state: 'cancelled', startedAt: null });

    expect((await user.sortie(['retry', 'flow'])).code).toBe(0);
    expect((await user.sortie(['logs', 'gather'])).stdout).toBe('aa\nbb\ncc\n');
  });
});

test.each([
  [['--slots', '2'], 'has slots but no workers'],
  [['--workers', '2', '--parallel', '2'], 'both workers and parallel'],
  [['--workers', '2', '--ranks', '2'], 'several processes'],
])('%j is refused', async (flags, message) => {
  const user = await newUser(lab);
  const { error } = await user.json(['run', '--sweep', 'n=1,2', ...flags, '--', 'true']);
  expect(error).toMatchObject({ code: 'invalid_job', message: expect.stringContaining(message) });
});

test('over 1,000 tasks without workers get a note', async () => {
  const user = await newUser(lab);
  const notes = async (count: number) =>
    (await user.sortie(['run', '--dry-run', '--sweep', `n=range(${count})`, '--', 'true'])).stderr;
  expect(await notes(1001)).toContain('--workers');
  expect(await notes(1000)).not.toContain('--workers');
});

test('GPUs that the slots cannot share evenly get a note', async () => {
  const user = await newUser(lab);
  const size = ['--workers', '1', '--slots', '3', '--gpus', '4'];
  const { stderr } = await user.sortie(['run', '--dry-run', '--sweep', 'n=1,2', ...size, '--', 'true']);
  expect(stderr).toContain('3 slots cannot share 4 GPUs evenly, so each worker leaves 1 unused');
});

test('workers without a sweep get a note', async () => {
  const user = await newUser(lab);
  expect((await user.sortie(['run', '--dry-run', '--workers', '2', '--', 'true'])).stderr).toContain('not a sweep');
});
