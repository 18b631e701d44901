import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { checkThem, exportThem } from '../support/local-names.js';
import { AWAIT_SIGNAL } from '../support/signals.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const variables = (text) =>
  Object.fromEntries(
    text
      .trim()
      .split('\n')
      .map((line) => line.split(/=(.*)/s).slice(0, 2)),
  );

describe('a run', () => {
  test('streams its exact bytes, gives its exit code, and is the same from another laptop', async () => {
    const user = await newUser(lab);
    user.write({ 'job.sh': "printf 'a\\r\\0\\377'; printf 'on stderr\\n' >&2; printf 'no newline'; exit 7" });
    const { code, stdoutBytes } = await user.sortie(['run', '--', 'bash', 'job.sh']);
    const expected = Buffer.from('a\r\0\xffon stderr\nno newline', 'latin1');
    expect([code, stdoutBytes]).toEqual([7, expected]);

    const other = await newUser(lab, { cluster: { root: user.root } });
    const [run] = (await other.json(['ls'])).filter(({ kind }) => kind === 'job');
    expect(run).toMatchObject({
      name: 'job',
      cluster: 'lab',
      state: 'failed',
      done: true,
      exitCode: 7,
      attempt: 1,
      stale: false,
    });
    expect(run.id).toMatch(/^job-[a-z0-9]{6}$/);
    for (const ref of [run.id, 'job', run.slurmIds[0], 'lab:job'])
      expect((await other.sortie(['logs', ref])).stdoutBytes).toEqual(expected);
    expect((await other.sortie(['logs', '--tail', '1'])).stdout).toBe('no newline');
    expect((await other.sortie(['wait', 'job'])).code).toBe(7);
  });

  test('gets arguments, env and secrets byte for byte, and nothing else of the caller', async () => {
    const user = await newUser(lab);
    const words = ['', 'a b', `"'$HOME!`, 'two\nlines\n', '\\n\\', '*', 'é日本', '-n', ':', '{x}', '`id`$(id)'];
    const env = Object.fromEntries(words.map((word, at) => [`V${at}`, word]));
    user.write({ 'show.js': 'console.log(JSON.stringify({ argv: process.argv.slice(2), env: process.env }))' });
    const flags = Object.entries({ ...env, plan: 'x', run: 'y' }).flatMap(([name, value]) => [
      '-e',
      `${name}=${value}`,
    ]);
    const { stdout } = await user.sortie(['run', ...flags, '--secret', 'TOKEN', '--', 'node', 'show.js', ...words], {
      env: { TOKEN: words.join(), LAPTOP_ONLY: '1' },
    });
    const seen = JSON.parse(stdout);
    expect(seen.argv).toEqual(words);
    expect(seen.env).toMatchObject({
      ...env,
      plan: 'x',
      run: 'y',
      TOKEN: words.join(),
      SORTIE_ATTEMPT: '1',
      SORTIE_NUM_NODES: '1',
    });
    for (const name of ['LAPTOP_ONLY', 'RANK', 'LOCAL_RANK', 'LC_ALL']) expect(seen.env).not.toHaveProperty(name);
    expect(await lab.sh(`ls ${seen.env.SORTIE_SCRATCH}`, { node: seen.env.SORTIE_NODES })).toMatchObject({ code: 2 });
  });

  test('has the project as git saw it at submission', async () => {
    const user = await newUser(lab);
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.org', ...args], { cwd: user.project });
    user.write({
      '.gitignore': '*.log',
      '.sortieignore': 'big',
      'a.log': '',
      'big/x': '',
      'sub/café menu.txt': 'one',
      gone: '',
      'sub/go': '#!/bin/sh\ncat link; ls -A ..',
    });
    chmodSync(join(user.project, 'sub/go'), 0o755);
    symlinkSync('café menu.txt', join(user.project, 'sub/link'));
    git('init', '-q');
    git('add', '.');
    git('commit', '-qm', 'first');
    const first = await user.json(['run', '-d', '--sbatch', 'hold', '--', './go'], { cwd: 'sub' });
    user.write({ 'sub/café menu.txt': 'two' });
    rmSync(join(user.project, 'gone'));
    const second = await user.json(['run', '--', './go'], { cwd: 'sub' });
    expect((await user.json(['status', first.id]))[0]).toMatchObject({
      state: 'pending',
      reason: expect.stringMatching(/h[eo]ld/i),
    });
    await lab.sh(`scontrol release ${first.slurmIds[0]}`);

    expect((await user.sortie(['logs', '-f', first.id])).stdout).toBe('one.gitignore\n.sortieignore\ngone\nsub\n');
    expect((await user.sortie(['logs', second.id])).stdout).toBe('two.gitignore\n.sortieignore\nsub\n');
    const commit = git('rev-parse', 'HEAD').toString().trim();
    expect([first.git, second.git]).toEqual([
      { commit, dirty: false },
      { commit, dirty: true },
    ]);
  });

  test('shows output while it runs, and Ctrl-C only detaches', async () => {
    const user = await newUser(lab);
    const script =
      'import os, time\nprint("10%", end="\\r")\nwhile not os.path.exists("stop"): time.sleep(0.05)\nprint("done")';
    const following = user.start(['run', '-J', 'live', '--', 'python3', '-c', script]);
    await until(() => following.stdout === '10%\r', 'the progress bar');
    following.kill('SIGINT');
    expect(await following.ended).toMatchObject({ code: 130, stderr: expect.stringContaining('sortie cancel') });
    const [run] = await user.json(['status', 'live']);
    expect(run.state).toBe('running');
    await lab.sh(`touch ${run.directory}/stop`);
    expect((await user.sortie(['logs', '-f', 'live'])).stdout).toBe('10%\rdone\n');
  });

  test.for([1, 2])("gives %i rank(s) the prolog's variables that are named like sortie's own", async (ranks) => {
    const user = await newUser(lab, { cluster: { prolog: exportThem } });
    user.write({ 'sortie.yaml': JSON.stringify({ ranks, run: checkThem }) });
    const { stdout } = await user.sortie(['run']);
    expect(stdout.replace(/^\[.*?\] /gm, '')).toBe('checked\n'.repeat(ranks));
  });

  test('runs profile, prolog, setup, activate and run in order, and stops at a failing line', async () => {
    const user = await newUser(lab, {
      cluster: { prolog: 'echo prolog; export P=1; greet() { echo "hello $1"; }', defaults: { time: '5m' } },
    });
    const job = {
      setup: 'echo setup $P; export LOST=1; echo made > $SORTIE_ENV/x',
      activate: 'export A=$(cat $SORTIE_ENV/x)',
    };
    user.write({
      'sortie.yaml': JSON.stringify({
        ...job,
        run: 'greet "$A${LOST-}"\nsqueue -hj $SLURM_JOB_ID -o %l\nfalse\necho never',
      }),
    });
    expect(await user.sortie(['run'])).toMatchObject({ code: 1, stdout: 'prolog\nsetup 1\nhello made\n5:00\n' });
    expect(await user.json(['run', '--setup', 'exit 9'])).toMatchObject({
      exitCode: 9,
      reason: expect.stringContaining('setup failed'),
    });
  });

  test('is found by its exact name, however odd, and never by a near one', async () => {
    const user = await newUser(lab);
    const ids = [];
    for (const name of ['é b/c', 'é b:c', 'run'])
      ids.push((await user.json(['run', '-d', '-J', name, '--', 'true'])).id);
    expect((await user.json(['wait', 'é b/c', 'é b:c', 'run'])).map(({ id }) => id)).toEqual(ids);
    for (const near of ['*', 'run*', 'é b'])
      expect(await user.json(['rm', near])).toMatchObject({ error: { code: 'not_found' } });
  });

  test('keeps its own checkpoint when an older copy of it has been pulled into the project', async () => {
    const user = await newUser(lab);
    await user.sortie(['run', '-J', 'count', '--', 'sh', '-c', 'echo x >> saved; wc -l < saved']);
    await user.sortie(['pull', 'count', '--to', '.']);
    await user.sortie(['retry', 'count']);
    expect((await user.sortie(['retry', 'count', '--sync'])).stdout).toMatch(/^sortie: left out 1 .* saved\..*\n3\n$/);
    rmSync(join(user.project, 'saved'));
    expect((await user.sortie(['retry', 'count', '--sync'])).stdout).toBe('4\n');
  });

  test.for([
    `trap 'echo caught; exit 0' USR1; echo up; sleep 200 & wait`,
    `trap true EXIT; bash -c 'trap "echo caught; exit 0" USR1; echo up; sleep 200 & wait'`,
  ])('passes a signal to a trap in its text: %s', async (run) => {
    const user = await newUser(lab);
    user.write({ 'sortie.yaml': JSON.stringify({ name: 'traps', run }) });
    const following = user.start(['run']);
    await until(() => following.stdout, 'the trap');
    await user.sortie(['cancel', 'traps', '--signal', 'USR1']);
    expect(await following.ended).toMatchObject({ code: 0, stdout: 'up\ncaught\n' });
  });

  test('works on the login node, with no SSH', async () => {
    const user = await newUser(lab);
    expect(
      await user.onLogin(['run', '--', 'sh', '-c', 'echo "[$CALLER]"; exit 3'], { env: { CALLER: 'x' } }),
    ).toMatchObject({ code: 3, stdout: '[]\n' });
    expect((await user.json(['status']))[0]).toMatchObject({ name: 'sh', exitCode: 3 });
  });

  test('can be cancelled, with time to clean up, and then removed with its packs', async () => {
    const user = await newUser(lab);
    user.write({ 'job.sh': `trap 'sleep 0.5; echo cleaned; exit' TERM; echo up; ${AWAIT_SIGNAL}` });
    const following = user.start(['run', '-N', '2', '--', 'bash', 'job.sh']);
    await until(() => following.stdout.match(/up/g)?.length === 2, 'both ranks');
    expect(await user.json(['rm', 'job'])).toMatchObject({ error: { code: 'conflict' } });
    expect((await user.json(['cancel', 'job']))[0].state).toBe('cancelled');
    expect((await following.ended).code).toBe(130);
    expect(following.stdout.match(/cleaned/g)).toHaveLength(2);
    expect((await user.sortie(['rm', 'job'])).code).toBe(0);
    expect(['runs', 'packs', 'live'].flatMap((folder) => readdirSync(join(user.root, 'lab', folder)))).toEqual([]);
  });
});

describe('ranks', () => {
  test('each know their place, and see all the GPUs of their node', async () => {
    const user = await newUser(lab);
    const run = await user.json(['run', '-N', '2', '--gpus', 'A100:2', '--ranks', 'gpus', '-c', '2', '--', 'env']);
    expect(run).toMatchObject({ state: 'completed', nodes: ['gpu01', 'gpu02'] });
    const ranks = [];
    for (const rank of [0, 3]) ranks.push(variables((await user.sortie(['logs', '--rank', `${rank}`])).stdout));
    const shared = {
      WORLD_SIZE: '4',
      LOCAL_WORLD_SIZE: '2',
      MASTER_ADDR: 'gpu01',
      SORTIE_NODES: 'gpu01,gpu02',
      SORTIE_GPUS_PER_NODE: '2',
      SLURM_CPUS_PER_TASK: '2',
    };
    expect(ranks[0]).toMatchObject({
      ...shared,
      RANK: '0',
      LOCAL_RANK: '0',
      SORTIE_NODE_RANK: '0',
      MASTER_PORT: expect.stringMatching(/^\d+$/),
    });
    expect(ranks[1]).toMatchObject({
      ...shared,
      RANK: '3',
      SORTIE_RANK: '3',
      LOCAL_RANK: '1',
      SORTIE_NODE_RANK: '1',
      MASTER_PORT: ranks[0].MASTER_PORT,
    });
    expect(ranks[1].CUDA_VISIBLE_DEVICES).toMatch(/^\d,\d$/);
    expect((await user.sortie(['logs'])).stdout).toContain('[2] RANK=2\n');
  });

  test('end when one fails, which gives the run its code, and leave no process', async () => {
    const user = await newUser(lab);
    const script =
      'if [ $RANK = 1 ]; then until [ -s daemon ]; do sleep 0.05; done; echo boom; exit 42; fi; setsid sleep 4321 & echo $! > daemon; sleep 100';
    expect((await user.sortie(['run', '-N', '2', '--', 'sh', '-c', script])).code).toBe(42);
    const [run] = await user.json(['status']);
    expect(run).toMatchObject({ failure: { rank: 1, node: run.nodes[1] }, lastLines: ['boom'] });
    const pid = readFileSync(join(run.directory, 'daemon'), 'utf8').trim();
    expect((await lab.sh(`grep -s 4321 /proc/${pid}/cmdline`, { node: run.nodes[0] })).stdout).toBe('');
  });

  test('are one by default, and that one may call srun', async () => {
    const user = await newUser(lab);
    expect(await user.sortie(['run', '-c', '3', '--', 'srun', 'printenv', 'SLURM_CPUS_PER_TASK'])).toMatchObject({
      code: 0,
      stdout: '3\n',
    });
  });
});

describe('a request that cannot work', () => {
  test.for([
    [['-t', '3d', '-p', 'gpu'], /4h/],
    [['-p', 'nope'], /main.*gpu/s],
    [['--gpus', 'h100'], /a100.*v100/s],
    [['-N', '3', '-p', 'gpu'], /2/],
    [['-c', '64'], /16/],
  ])('%s is refused with what the cluster offers, and leaves nothing', async ([flags, offer]) => {
    const user = await newUser(lab);
    const { error } = await user.json(['run', ...flags, '--', 'true']);
    expect(error.code).toBe('refused');
    expect(`${error.message} ${error.hint}`).toMatch(offer);
    expect(existsSync(user.root)).toBe(false);
    expect((await lab.sh('squeue -h -t pending,running -o %Z')).stdout).not.toContain(user.root);
  });

  test.for([
    ['no-such-option=1', /unrecognized option '--no-such-option=1'/],
    ['begin=someday', /Invalid --begin/],
    ['threads-per-core=many', /Invalid numeric value "many"/],
  ])('the sbatch option %s is refused at once, in the words of sbatch', async ([option, complaint]) => {
    const user = await newUser(lab);
    const { error } = await user.json(['run', '--sbatch', option, '--', 'true']);
    expect(error).toMatchObject({ code: 'refused', message: expect.stringMatching(complaint) });
  });

  test('bad input exits 2, and a dry run 0, before anything is uploaded', async () => {
    const user = await newUser(lab);
    user.write({ 'job.yaml': 'run: "true"\nmemroy: 1G\n' });
    expect(await user.sortie(['run', 'job.yaml'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/job.yaml:2:1.*memory/s),
    });
    const plan = await user.json([
      'run',
      '--dry-run',
      '--gpus',
      'a100:1',
      '--cpus',
      'share',
      '--memory',
      'share',
      '--',
      'echo',
      'a b',
    ]);
    expect(plan.runs[0].options).toEqual(['--job-name=echo', '--cpus-per-task=4', '--mem=16000M', '--gres=gpu:a100:1']);
    expect(plan).toMatchObject({
      runs: [{ script: expect.stringContaining("echo 'a b'") }],
      files: [{ path: 'job.yaml' }],
    });
    expect(existsSync(user.root)).toBe(false);
  });
});
