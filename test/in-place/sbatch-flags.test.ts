// sbatch's options as flags, and the names by which a batch script is known.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runExamples } from '../support/doc-examples.js';
import { takeRequest } from '../support/slurm-request.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();

describe.concurrent('with a batch script', () => {
  test.for([
    ['-n 6 --mem-per-cpu 10M --mail-type FAIL -x gpu02', '-n 2 --mem-per-cpu=20 --mail-type=END'],
    ['--array=2,7 -Hn2 --comment=-p --nice=3', '--array=0-9%2 -J mine'],
    ['-N 1-2 -n 4 --ntasks-per-node=2 --exclusive=user --job=other --no-requeue', '-N 2 --requeue'],
    ['-a 1-5%3 -G 1 -J job', '-t 5'],
  ])('the flags %s ask Slurm for what sbatch would', async ([flags, directives]) => {
    const user = await newUser(lab);
    user.write({ 'job.sh': `#!/bin/sh\n#SBATCH --begin=now+1hour ${directives}\ntrue\n` });
    const { code, stdout, stderr } = await user.shellOnLogin(
      `sbatch --parsable ${flags} job.sh && sortie run job.sh --parsable ${flags}`,
    );
    expect(code, stderr).toBe(0);
    const [plain, ours] = await Promise.all(stdout.split('\n', 2).map((id) => takeRequest(lab, id)));
    expect(plain.length).toBeGreaterThan(10);
    expect(ours).toEqual(plain);
  });

  test('Slurm, errors and an administrator name its file, and the run keeps its name', async () => {
    const user = await newUser(lab);
    user.write({
      'jobs/fit it.sh': '#!/bin/bash\n#SBATCH --hold\necho "$SLURM_JOB_NAME $SLURM_NTASKS"\n/no/such/program\n',
    });
    const cluster = await user.connect();
    const run = await cluster.submit(
      {},
      { file: 'jobs/fit it.sh', args: ['x'], sbatchArgs: ['-n', '2'], cwd: user.project },
    );
    const [id] = run.snapshot.slurmIds;
    expect(run.snapshot.name).toBe('fit it');
    const seen = await lab.sh(
      `squeue -h -j ${id} -o '%j|%o'; scontrol write batch_script ${id} -; scontrol release ${id}`,
    );
    expect(seen.stdout).toMatch(/^fit it\.sh\|\S+\/fit it\.sh[\s\S]*\n# \| \/no\/such\/program\n/);
    await run.wait();
    expect((await run.status()).lastLines).toEqual(['fit it.sh 2', expect.stringMatching(/\/fit it\.sh: line 4: /)]);
    await until(async () => (await lab.sh(`sacct -nPX -j ${id} -o JobName`)).stdout === 'fit it.sh\n', 'accounting');

    const retried = await user.json(['retry', run.id, '-d', '-n', '3', '--mem-per-cpu=20M']);
    expect(await takeRequest(lab, retried.slurmIds[0])).toEqual(
      expect.arrayContaining(['JobName=fit it.sh', 'NumTasks=3', 'MinMemoryCPU=20M']),
    );
    const again = await user.json(['run', '--from', run.id, '-d', '-J', 'again', '--array=4,6']);
    expect(await takeRequest(lab, again.slurmIds[0])).toEqual(
      expect.arrayContaining(['JobName=again', 'ArrayTaskId=4,6']),
    );
    await expect(run.retry({ sbatchArgs: ['--array=1'] })).rejects.toThrow('keeps its array');
  });

  test("Slurm's reason for ending it is in its own output file", async () => {
    const user = await newUser(lab);
    user.write({ 'job.sh': '#!/bin/sh\n#SBATCH -o out\nscancel "$SLURM_JOB_ID"\nexec sleep 600\n' });
    const run = await (await user.connect()).submit({}, { file: 'job.sh', cwd: user.project });
    const { directory } = await run.wait();
    await until(() => /\*\*\* JOB \d+ .*CANCELLED/.test(readFileSync(join(directory, 'out'), 'utf8')), 'the message');
  });

  test('other generic resources are asked for together with the GPUs', async () => {
    const user = await newUser(lab);
    user.write({ 'job.sh': '#!/bin/sh\ntrue\n' });
    const { runs } = await user.json(['run', 'job.sh', '--test-only', '--gpus', '1', '--gres=scratch:10']);
    expect(runs[0].options.filter((option) => option.startsWith('--gres'))).toEqual(['--gres=gpu:1,scratch:10']);
  });

  test('the examples of docs/batch-scripts.md work', () => runExamples(lab, 'batch-scripts'));

  test('--dependency waits for a plain job, and --wait for the end', async () => {
    const user = await newUser(lab);
    user.write({ 'second.sh': '#!/bin/sh\ncat first >second\nexit 4\n' });
    const { code, stderr } = await user.shellOnLogin(`set -e
      first=$(sbatch --parsable --hold --wrap 'echo done >first')
      sortie run --here second.sh --parsable --wait --dependency=afterok:$first | { read -r id; scontrol release $first; }
      exit \${PIPESTATUS[0]}`);
    expect(code, stderr).toBe(4);
    expect(readFileSync(join(user.project, 'second'), 'utf8')).toBe('done\n');
  });
});

const careless = await newUser(lab);
careless.write({ 'job.sh': '#!/bin/sh\ntrue\n' });

test.concurrent.for([
  ['job.sh --array=7-2', /--array: .*not a list of array indices/],
  ['job.sh --array', /--array needs a value/],
  ['job.sh -d afterok:12', /-d is short for --detach[\s\S]*--dependency=afterok:12/],
  ['job.sh -e job.err', /-e is short for --env[\s\S]*--error=job.err/],
  ['job.sh --mem 1G --mem-per-cpu 1G', /--mem-per-cpu clashes with the key memory/],
  ['job.sh --wrap true', /--wrap[\s\S]*after --/],
  ['job.sh --arrray=1', /Unknown option '--arrray/],
  ['--mem-per-cpu 1G -- true', /only with a batch script[\s\S]*--sbatch mem-per-cpu=VALUE/],
] as const)('run %s is refused', async ([words, message]) => {
  expect(await careless.sortie(['run', ...words.split(' ')])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});
