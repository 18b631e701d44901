import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { holdMemory } from '../support/memory.js';
import { newUser, type User, until } from '../support/user.js';

const MIB = 2 ** 20;
const KILLS_FOR_MEMORY = ['JobAcctGatherParams=OverMemoryKill', 'JobAcctGatherFrequency=1', 'KillWait=30'];
const lab = await startCluster({
  accounting: true,
  slurmConf: ['MaxArraySize=5', ...KILLS_FOR_MEMORY, 'PartitionName=small Nodes=ALL MaxMemPerNode=300'],
});
await lab.sh('sacctmgr -i add qos few MaxSubmitJobsPerUser=3; sacctmgr -i modify user $USER set qos+=few');
await until(async () => (await lab.sh('sbatch --test-only -q few --wrap true')).code === 0, 'the QOS');

/** The tasks work in the project's folder, where the test can see their files and make its own. */
const write = (user: User, job: object) =>
  user.write({ 'sortie.yaml': JSON.stringify({ name: 'work', workdir: false, env: { HERE: user.project }, ...job }) });
const linesOf = (user: User, name: string) =>
  existsSync(join(user.project, name)) ? readFileSync(join(user.project, name), 'utf8').trim().split('\n') : [];
const awaitFile = (name: string) => `until [ -e $HERE/${name} ]; do sleep 0.2; done`;

describe.concurrent('resources from a column', () => {
  test('reach each task, equal ones share an array, and a retry keeps them', async () => {
    const user = await newUser(lab);
    user.write({
      't.csv': 's,mem,t,c,g\na,300M,5,1,0\nb,1G,1h,2,a100:1\nc,300M,5:00,1,0\n',
      'task.sh': `echo $SLURM_MEM_PER_NODE $(squeue -hj $SLURM_ARRAY_JOB_ID"_"$SLURM_ARRAY_TASK_ID -o '%l %c') \\
        $SORTIE_GPUS_PER_NODE; [ $s$SORTIE_ATTEMPT != b1 ]`,
    });
    const flags = ['--sweep-file', 't.csv', '--memory', '{mem}', '-t', '{t}', '-c', '{c}', '--gpus', '{g}'];
    const { stdout: planned } = await user.sortie(['run', '--dry-run', ...flags, '--', 'true']);
    expect(planned).toContain('--array=0,2 --time=5 --cpus-per-task=1 --mem=300M  for tasks 0,2');
    expect(planned).toContain('--array=1 --time=60 --cpus-per-task=2 --mem=1024M --gres=gpu:a100:1  for task 1');
    const { id, slurmIds } = await user.json(['run', ...flags, '--', 'bash', 'task.sh']);
    expect(slurmIds).toHaveLength(2);
    const logs = '[task 0] 300 5:00 1 0\n[task 1] 1024 1:00:00 2 1\n[task 2] 300 5:00 1 0\n';
    expect((await user.sortie(['logs', id])).stdout).toBe(logs);
    expect(await user.json(['retry', id])).toMatchObject({ state: 'completed' });
    expect((await user.sortie(['logs', id])).stdout).toBe(logs);

    const [{ tasks }] = await user.json(['status', id]);
    const small = { cpus: 1, memoryBytes: 300 * MIB, timeLimitSeconds: 300 };
    const large = { cpus: 2, memoryBytes: 1024 * MIB, timeLimitSeconds: 3600 };
    expect(tasks.map(({ resources }) => resources)).toEqual([small, { ...large, gpus: 1, gpuType: 'a100' }, small]);
    expect(tasks.map(({ usage }) => usage)).toMatchObject([small, large, small]);
    expect((await user.sortie(['status', id])).stdout).toContain('2 tasks: 1 CPU, 300 MB, 5m');
    expect((await user.sortie(['status', id, '--task', '1'])).stdout).toMatch(
      /Asked for +2 CPUs, 1 GB, 1 a100 GPU, 1h/,
    );
  });

  test('are read from the rows that extend adds or changes', async () => {
    const user = await newUser(lab);
    user.write({ 't.csv': 's,mem\na,400M\nb,500M\n' });
    write(user, { sweep: 't.csv', taskId: 's', memory: '{mem}', run: 'echo $s:$SLURM_MEM_PER_NODE >> $HERE/ran' });
    const { id } = await user.json(['run']);
    const extend = (table: string) => {
      user.write({ 't.csv': table });
      return user.json(['extend', id, '--sweep-file', 't.csv']);
    };
    expect((await extend('s,mem\na,400M\nb,500M\nc,much\n')).error.message).toMatch(/s="c", mem="much"/);
    expect(await extend('s,mem\nc,600M\na,400M\nb,550M\n')).toMatchObject({ counts: { completed: 3 } });
    expect(linesOf(user, 'ran').sort()).toEqual(['a:400', 'b:500', 'b:550', 'c:600']);
    const [{ tasks }] = await user.json(['status', id]);
    expect(tasks.map(({ resources }) => resources.memoryBytes / MIB)).toEqual([400, 550, 600]);
  });

  test('give each task its own number of ranks', async () => {
    const user = await newUser(lab);
    write(user, { sweep: { g: [1, 2] }, gpus: '{g}', ranks: 'gpus', run: 'echo $SORTIE_RANK of ${WORLD_SIZE:-1}' });
    const { code, stdout } = await user.sortie(['run']);
    expect([code, stdout.trim().split('\n').sort()]).toEqual([
      0,
      ['[task 0] 0 of 1', '[task 1 rank 0] 0 of 2', '[task 1 rank 1] 1 of 2'],
    ]);
  });

  test('that the cluster lacks, or Slurm refuses, name the row, and nothing runs', async () => {
    const user = await newUser(lab);
    const submit = (mem: string) => {
      write(user, { sweep: [{ mem: '400M' }, { mem }], memory: '{mem}', run: 'echo ran >> $HERE/ran' });
      return user.json(['run']);
    };
    expect((await submit('9T')).error.message).toMatch(/^Row 2 \(task 1, mem="9T"\): No node .* has 9216G/);
    lab.wrap(
      'sbatch',
      '[[ $* != *--mem=777M* ]] || { echo "sbatch: error: Not 777." >&2; exit 1; }; exec "$REAL" "$@"',
    );
    expect((await submit('777M')).error.message).toMatch(/^Row 2 .* refused the job: Not 777/);
    const runs = (await user.json(['ls'])).filter(({ kind }) => kind !== 'foreign');
    expect([runs, linesOf(user, 'ran')]).toEqual([[], []]);
  });

  test('keep to parallel, and use all of it, though no two tasks share an array', async () => {
    const user = await newUser(lab);
    const run = `mkdir $HERE/on.$m; ls $HERE | grep -c '^on' >> $HERE/widths; ${awaitFile('go')}; rmdir $HERE/on.$m`;
    write(user, { sweep: { m: [401, 402, 403, 404, 405, 406] }, memory: '{m}M', parallel: 2, run });
    const { id, slurmIds } = await user.json(['run', '-d']);
    await until(() => linesOf(user, 'widths').length >= 2, 'two tasks');
    const waiting = await lab.sh(`squeue -ht pending -j ${slurmIds} -o %E`);
    expect(waiting.stdout.match(/^afterany/gm)).toHaveLength(4);
    user.write({ go: '' });
    expect((await user.json(['wait', id]))[0].counts).toEqual({ completed: 6 });
    expect(Math.max(...linesOf(user, 'widths').map(Number))).toBe(2);
  });

  test('let a paired task start when its own partner is done, however either sweep is split', async () => {
    const user = await newUser(lab);
    const sweep = [1, 2, 1, 2, 1, 2, 1].map((a, n) => ({ n, a, b: n < 3 ? 1 : 2 }));
    const first = { memory: '{a}000M', run: `[ $n != 0 ] || ${awaitFile('go')}; [ $n != 3 ]` };
    const after = { ref: 'first', on: 'each' };
    const second = { memory: '{b}000M', after, run: 'echo $n:$SLURM_MEM_PER_NODE >> $HERE/second' };
    const third = { after: { ref: 'second', on: 'each' }, run: 'echo $n >> $HERE/third' };
    write(user, { jobs: { first: { sweep, ...first }, second: { sweep, ...second }, third: { sweep, ...third } } });
    const { id } = await user.json(['run', '-d']);
    await until(() => linesOf(user, 'third').length >= 5, 'the tasks whose partners are done');
    expect(linesOf(user, 'second').sort()).toEqual(['1:1000', '2:1000', '4:2000', '5:2000', '6:2000']);
    user.write({ go: '' });
    await user.sortie(['wait', id]);
    expect(linesOf(user, 'third').sort()).toEqual(['0', '1', '2', '4', '5', '6']);
  });

  test('are fed from the nodes under a submit limit', async () => {
    const user = await newUser(lab);
    const sizes = [400, 500, 400, 600, 500, 400];
    const run = `${awaitFile('go')}; echo $n:$SLURM_MEM_PER_NODE >> $HERE/ran`;
    write(user, { sweep: sizes.map((m, n) => ({ n, m })), memory: '{m}M', qos: 'few', run });
    const { slurmIds } = await user.json(['run', '-d']);
    expect(slurmIds.length).toBeLessThan(4);
    user.write({ go: '' });
    await until(() => linesOf(user, 'ran').length >= sizes.length, 'all tasks');
    expect(linesOf(user, 'ran').sort()).toEqual(sizes.map((m, n) => `${n}:${m}`));
  });
});

// test/sites has more, where the kernel kills, and the user is not Slurm's administrator.
describe.concurrent('retry.grow', { timeout: 240_000 }, () => {
  const HOG = holdMemory(350, 200);

  test('gives one task more memory, and what follows waits for it', async () => {
    const user = await newUser(lab);
    const run = `echo $n:$SLURM_MEM_PER_NODE >> $HERE/ran; [ $n$SORTIE_ATTEMPT != b1 ] || ${HOG}`;
    const sweep = { n: ['a', 'b', 'c'] };
    const jobs = {
      hungry: { sweep, memory: '200M', retry: { grow: { memory: 2.5 } }, run },
      next: { after: 'hungry', run: 'sort $HERE/ran > $HERE/seen' },
    };
    write(user, { jobs });
    const { id } = await user.json(['run', '-d']);
    // No sortie command runs meanwhile.
    await until(() => linesOf(user, 'seen').length > 1, 'the dependent');
    expect(linesOf(user, 'seen')).toEqual(['a:200', 'b:200', 'b:500', 'c:200']);
    const [{ tasks }] = await user.json(['status', `hungry`]);
    expect(tasks[1].attempts).toMatchObject([{ memoryBytes: 200 * MIB }, { memoryBytes: 500 * MIB, exitCode: 0 }]);
    expect(await user.json(['wait', id])).toMatchObject([{ state: 'completed' }]);
  });

  test('gives more time to a task that Slurm has ended, which does not fail what waits for the sweep', async () => {
    const user = await newUser(lab);
    const run =
      'echo $SLURM_JOB_ID $(squeue -hj $SLURM_JOB_ID -o %l) >> $HERE/ran; [ $SORTIE_ATTEMPT = 2 ] || sleep 300';
    const jobs = {
      slow: { sweep: { n: [1] }, time: '10m', retry: { grow: { time: 2 } }, run },
      next: { after: 'slow', run: 'true' },
    };
    write(user, { jobs });
    const { id } = await user.json(['run', '-d']);
    const [job] = (await until(() => linesOf(user, 'ran')[0], 'the task')).split(' ');
    await lab.sh(`scontrol update job=${job} TimeLimit=1; scontrol update job=${job} EndTime=now+2`);
    expect(await user.json(['wait', id])).toMatchObject([{ state: 'completed' }]);
    expect(linesOf(user, 'ran')).toEqual([`${job} 10:00`, expect.stringMatching(/ [2-6]:00$/)]);
  });

  test("stops at the partition's limit, and says so", async () => {
    const user = await newUser(lab);
    const flags = ['-p', 'small', '--memory', '200M', '--retry', '2', '--retry-grow', 'memory=2'];
    expect((await user.sortie(['run', ...flags, '--', 'bash', '-c', HOG])).code).toBe(137);
    const { stdout } = await user.sortie(['status']);
    expect(stdout).toContain('It had 300 MB of memory, the most that its partition and QOS allow.');
    expect(stdout).toContain('  1  200 MB\n  2  300 MB (the most allowed)\n');
    expect(stdout).toContain('Another partition');
  });

  test('leaves a batch script its own srun and its variables, though it runs in a step', async () => {
    // On this release, an srun inside a step waits for ever unless it may overlap.
    const user = await newUser(await startCluster({ slurm: '24', slurmConf: KILLS_FOR_MEMORY }));
    const script = `echo $SLURM_MEM_PER_NODE $(srun echo step) \${SLURM_NTASKS-unset} $SLURM_CPUS_PER_TASK`;
    user.write({
      'job.sh': `#!/bin/bash\n#SBATCH --mem-per-cpu=100 -c 2\n${script}\n[ $SORTIE_ATTEMPT = 2 ] || exec ${HOG}\n`,
    });
    expect((await user.sortie(['run', '--retry-grow', 'memory=3', 'job.sh'])).code).toBe(0);
    expect((await user.sortie(['logs'])).stdout).toBe('600 step unset 2\n');
  });

  test('says when the site does not allow it', async () => {
    const user = await newUser(lab);
    lab.wrap('scontrol', '[[ $* != *MinMemoryNode=402* ]] || { echo "Not here" >&2; exit 1; }; exec "$REAL" "$@"');
    const flags = ['--memory', '201M', '--retry', '2', '--retry-grow', 'memory=2'];
    expect(await user.json(['run', ...flags, '--', 'bash', '-c', HOG])).toMatchObject({
      state: 'out_of_memory',
      reason: expect.stringContaining('Slurm did not let its memory grow: Not here.'),
      attempts: [{ memoryBytes: 201 * MIB }, { memoryBytes: 201 * MIB }],
    });
  });
});
