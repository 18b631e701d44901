// Jobs that a run submits with plain sbatch.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runExamples } from '../support/doc-examples.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();

/** A user whose jobs share one folder on the cluster. `ids` reads the Slurm ids that they have written to a file. */
async function userWithFolder(files: Record<string, string> = {}) {
  const user = await newUser(lab);
  // Its name has the user's, so the jobs in it are cancelled after the test.
  const folder = mkdtempSync(`${user.root} it's-`);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text, { mode: 0o755 });
  const ids = (name: string) => {
    const path = join(folder, name);
    return existsSync(path) ? (readFileSync(path, 'utf8').match(/\d+/g) ?? []) : [];
  };
  return { ...user, folder, ids, workdir: { remote: folder }, open: () => writeFileSync(join(folder, 'gate'), '') };
}

const GATE = 'until [ -e gate ]; do sleep 0.2; done';
const stateInSlurm = async (id: string) => (await lab.sh(`squeue -h -t all -j ${id} -o %T`)).stdout.trim();

describe.concurrent('the children of a run', () => {
  test('are its jobs and theirs, however sbatch is called, and never a job that shares the folder', async () => {
    const user = await userWithFolder({
      'child.sh': `#!/bin/sh\n${GATE}\nsbatch --parsable --wrap 'exit 7' >grandchild\n`,
      'quiet.sh': '#!/bin/bash -l\necho "$SLURM_JOB_ID" >quiet; echo "$*" >arguments\n',
    });
    const driver = `sbatch child.sh >>direct
      python3 -c 'import subprocess; subprocess.run(["sbatch", "--array=1-2", "--wrap", "true"])' >>direct
      printf '#!/bin/sh\\ntrue\\n' | sbatch --parsable >>direct
      sbatch -Q quiet.sh -Q >said
      sbatch --test-only child.sh
      sbatch -p nowhere child.sh || echo "refused with $?"`;
    const cluster = await user.connect();
    const stranger = await lab.sh('read -r folder; cd "$folder"; sbatch --parsable --hold child.sh', {
      input: `${user.folder}\n`,
    });
    const started = await user.sortie([
      'run',
      '-J',
      'driver',
      '--workdir',
      `remote:${user.folder}`,
      '--',
      'bash',
      '-c',
      driver,
    ]);
    expect(started).toMatchObject({ code: 0, stdout: expect.stringMatching(/Invalid partition[\s\S]*refused with 1/) });
    const [child] = user.ids('direct');
    expect(started.stderr).toMatch(new RegExp(`that driver-\\w+ submitted \\(${child}.*still live.*--children`));

    const run = await cluster.get('driver');
    const rows = (await user.sortie(['ls'])).stdout.split('\n');
    const at = rows.findIndex((row) => row.startsWith(run.id));
    expect(rows[at]).toContain('submitted 4 jobs: ');
    expect(rows[at + 1]).toMatch(new RegExp(`^└ ${child} `));
    await expect(run.wait({ children: true, timeout: '1s' })).rejects.toMatchObject({ code: 'timeout' });

    user.open();
    const waited = await user.sortie(['wait', run.id, '--children']);
    const [grandchild] = user.ids('grandchild');
    expect(waited).toMatchObject({ code: 7, stderr: expect.stringContaining(`${grandchild}  exit code 7`) });
    const { children, state } = await run.status();
    expect({ children, state }).toEqual({
      children: [...user.ids('direct'), ...user.ids('quiet'), grandchild],
      state: 'completed',
    });
    expect(children).not.toContain(stranger.stdout.trim());
    expect(['said', 'arguments'].map((name) => readFileSync(join(user.folder, name), 'utf8'))).toEqual(['', '-Q\n']);
    expect((await user.sortie(['status', run.id])).stdout).toMatch(/Children +5 jobs: 4 completed, 1 failed/);
    expect((await user.sortie(['wait', run.id])).stderr).not.toContain('live');
  });

  test('outlive a plain cancel, and cannot resubmit themselves after one with --children', async () => {
    const chain = `#!/bin/bash -l
      trap 'sbatch chain.sh >>late 2>&1; echo 1 >stopped; exit' TERM
      [ -e started ] || { touch started; sbatch --parsable chain.sh >>links; exit; }
      [ -e second ] || { touch second; sbatch --parsable chain.sh >>links; exit; }
      echo 1 >last; sleep 600 & wait\n`;
    const user = await userWithFolder({ 'chain.sh': chain });
    user.write({ 'chain.sh': chain });
    const run = await (await user.connect()).submit({ workdir: user.workdir }, { file: 'chain.sh', cwd: user.project });
    await until(() => user.ids('last').length > 0 && user.ids('links').length === 2, 'the third link');
    const links = user.ids('links').sort((a, b) => Number(a) - Number(b));
    const [, last] = links;
    await run.wait();

    const plain = await user.sortie(['cancel', run.id]);
    expect(plain.stderr).toMatch(new RegExp(`${last}\\) (is|are) still live`));
    expect(await stateInSlurm(last)).toBe('RUNNING');
    const all = await user.sortie(['cancel', run.id, '--children']);
    expect(all.stderr).toMatch(new RegExp(`Cancelled \\d jobs? that ${run.id} submitted \\(.*${last}\\)`));
    await until(async () => (await stateInSlurm(last)) === 'CANCELLED', 'the last link to end');
    const { children, childJobs } = await run.status();
    expect(children).toEqual(links);
    expect(childJobs.at(-1)).toMatchObject({ slurmId: last, state: 'cancelled', done: true });
    const byHand = await lab.sh(`SLURM_JOB_ID=1 ${user.root}/lab/runs/${run.id}/bin/sbatch --wrap true`);
    expect(byHand).toMatchObject({ code: 1, stderr: expect.stringContaining('was cancelled with its children') });
  });

  test.for([
    ['a sweep', {}],
    ['a packed sweep', { workers: 1 }],
  ] as const)('of %s in a pipeline belong to their task', async ([, packing]) => {
    const user = await userWithFolder();
    const fan = { run: 'sbatch --hold --wrap true >"task$N"', sweep: { N: [0, 1] }, ...packing };
    const cluster = await user.connect();
    const pipeline = await cluster.submit({ workdir: user.workdir, jobs: { fan } }, { cwd: user.project });
    const { jobs, children } = await pipeline.wait();
    const [[first], [second]] = [user.ids('task0'), user.ids('task1')];
    expect(children.toSorted()).toEqual([first, second].sort());

    await (await cluster.get(jobs.fan.id)).cancel({ task: 1, children: true });
    expect([await stateInSlurm(first), await stateInSlurm(second)]).toEqual(['PENDING', 'CANCELLED']);
    const { childJobs } = await pipeline.cancel({ children: true });
    expect(childJobs.map(({ state }) => state)).toEqual(['cancelled', 'cancelled']);
    expect(await stateInSlurm(first)).toBe('CANCELLED');
  });

  test("find the project's files in the folder of a task that has ended", async () => {
    const user = await newUser(lab);
    user.write({ 'later.sh': '#!/bin/sh\ncat data >copy\n', data: 'shipped' });
    const job = { run: 'sbatch --hold later.sh', sweep: { N: [1] } };
    const run = await (await user.connect()).submit(job, { cwd: user.project });
    const { children, directory } = await run.wait();
    await lab.sh(`scontrol release ${children[0]}`);
    await until(async () => /COMPLETED|FAILED/.test(await stateInSlurm(children[0])), 'the child to end');
    expect(readFileSync(join(directory, '0/work/copy'), 'utf8')).toBe('shipped');
  });

  test('work as docs/children.md shows', () => runExamples(lab, 'children'));

  test('do not include a job that has only got the same id', async () => {
    const user = await userWithFolder();
    const cluster = await user.connect();
    const run = await cluster.submit({ workdir: user.workdir, run: 'true' }, { cwd: user.project });
    await run.wait();
    const other = await lab.sh('read -r folder; sbatch --parsable --hold -D "$folder" --wrap true', {
      input: `${user.folder}\n`,
    });
    const id = other.stdout.trim();
    // What a child of long ago, with that id, would have left.
    writeFileSync(`${user.root}/lab/runs/${run.id}/children.cpu01`, `child ${id} 999999 1000000000 0 none ;\n`);
    await run.cancel({ children: true });
    expect(await stateInSlurm(id)).toBe('PENDING');
    const { childJobs } = await run.wait({ children: true });
    expect(childJobs).toEqual([{ slurmId: id, state: 'unknown', done: true, exitCode: null }]);
  });
});
