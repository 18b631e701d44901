import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const textOf = (...path: string[]) => readFileSync(join(...path), 'utf8');
const SHARED = ['--folder', 'shared'];

describe.concurrent('folder: shared', () => {
  test('sets up one copy once, and pull, cp, links and results see it', async () => {
    const user = await newUser(lab);
    user.write({
      'task.sh': 'mkdir -p out; cat made > out/$n; echo "{\\"n\\": $n}" > $SORTIE_RESULT',
      'job.yaml': 'folder: shared\nsweep: {n: [0, 1, 2, 3]}\nsetup: pwd >> made\nrun: bash task.sh',
    });
    expect(await user.sortie(['run', 'job.yaml'])).toMatchObject({ code: 0, stdout: '' });
    const [{ id, directory, tasks, slurmIds }] = await user.json(['status']);
    expect(directory).toMatch(new RegExp(`/runs/${id}/work$`));
    expect(tasks.map((task) => task.directory)).toEqual(Array(4).fill(directory));
    expect(textOf(directory, 'out/3')).toBe(`${directory}\n`);
    expect(readdirSync(join(directory, '../tasks/2')).sort()).toEqual(['attempt.1', 'events', 'result.json']);

    for (const ref of [id, `${slurmIds[0]}_2`]) {
      const listed = await user.json(['pull', '--list', ref]);
      expect(listed.map(({ path }) => path)).toEqual(['out/0', 'out/1', 'out/2', 'out/3']);
    }
    expect((await user.json(['results', id])).map(({ result }) => result.n)).toEqual([0, 1, 2, 3]);
    expect(await user.sortie(['cp', `lab:${directory}/out/1`, 'one'])).toMatchObject({ code: 0 });
    expect(textOf(user.project, 'one')).toBe(`${directory}\n`);
    const linked = await user.sortie(['run', '--link', `in=run:${id}/out`, '--', 'ls', 'in/']);
    expect(linked.stdout).toBe('0\n1\n2\n3\n');
  });

  test('retry --sync brings the edits, and keeps what the tasks made', async () => {
    const user = await newUser(lab);
    user.write({ 'task.sh': 'echo old > out.$n; exit $n' });
    const { id, directory } = await user.json(['run', ...SHARED, '--sweep', 'n=0,1,2', '--', 'bash', 'task.sh']);
    user.write({ 'task.sh': 'cat added/file > out.$n', 'added/file': 'new\n' });
    expect((await user.sortie(['retry', id, '--folder', 'separate'])).stderr).toContain('cannot change folder');
    expect(await user.sortie(['retry', id, '--sync'])).toMatchObject({ code: 0 });
    expect([0, 1, 2].map((n) => textOf(directory, `out.${n}`))).toEqual(['old\n', 'new\n', 'new\n']);
    expect((await user.json(['pull', '--list', id])).map(({ path }) => path)).toEqual(['out.0', 'out.1', 'out.2']);
  });

  test('new code is refused while other tasks still use the folder', async () => {
    const user = await newUser(lab);
    user.write({ 'task.sh': 'until [ -e go ]; do sleep 0.1; done; echo old > out.$n' });
    const { id, directory } = await user.json(['run', '-d', ...SHARED, '--sweep', 'n=0', '--', 'bash', 'task.sh']);
    expect(await user.sortie(['extend', id, '-d', '--sync', '--sweep', 'n=0,1'])).toMatchObject({ code: 0 });
    user.write({ 'task.sh': 'echo new > out.$n' });
    const extend = () => user.sortie(['extend', id, '--sync', '--sweep', 'n=0,1,2']);
    expect((await extend()).stderr).toContain('some of them still need it as it is');
    await until(() => existsSync(directory), 'the folder');
    writeFileSync(join(directory, 'go'), '');
    await user.sortie(['wait', id]);
    expect(await extend()).toMatchObject({ code: 0 });
    expect([0, 1, 2].map((n) => textOf(directory, `out.${n}`))).toEqual(['old\n', 'old\n', 'new\n']);
  });

  test('a setup that fails runs once, and fails every task', async () => {
    const user = await newUser(lab);
    user.write({ 'job.yaml': 'folder: shared\nsweep: {n: [0, 1, 2]}\nsetup: echo x >> tries; exit 7\nrun: touch ran' });
    const { id, directory } = await user.json(['run', 'job.yaml']);
    const [{ tasks }] = await user.json(['status', id]);
    expect(tasks).toMatchObject(Array(3).fill({ state: 'failed', exitCode: 7 }));
    expect(textOf(directory, 'tries')).toBe('x\n');
    expect(existsSync(join(directory, 'ran'))).toBe(false);
  });

  test('another task takes over the setup from one that is cancelled', async () => {
    const user = await newUser(lab);
    const setup = 'if mkdir first; then echo $SLURM_ARRAY_TASK_ID > first/task; sleep 300; fi; echo whole > made';
    user.write({ 'job.yaml': `folder: shared\nsweep: {n: [0, 1, 2]}\nsetup: ${setup}\nrun: cp made out.$n` });
    const { id, directory } = await user.json(['run', '-d', 'job.yaml']);
    const file = join(directory, 'first/task');
    const builder = await until(() => existsSync(file) && textOf(file).trim(), 'the setup');
    await user.sortie(['cancel', id, '--task', builder]);
    expect((await user.json(['wait', id]))[0].counts).toEqual({
      completed: 2,
      cancelled: 1,
    });
    const others = ['0', '1', '2'].filter((n) => n !== builder);
    expect(others.map((n) => textOf(directory, `out.${n}`))).toEqual(['whole\n', 'whole\n']);
  });

  test('tasks start from a setup that the login node ran', async () => {
    const user = await newUser(lab);
    user.write({
      'job.yaml': 'folder: shared\nsweep: {n: [0, 1]}\nsetup: {run: echo built > made, on: login}\nrun: cp made out.$n',
    });
    const { id, directory } = await user.json(['run', 'job.yaml']);
    expect(textOf(directory, 'out.1')).toBe('built\n');
    expect((await user.json(['pull', '--list', id])).map(({ path }) => path)).toEqual(['out.0', 'out.1']);
  });

  test('refuses links that differ from task to task', async () => {
    const user = await newUser(lab);
    const pipeline = (first: string) =>
      `sweep: {n: [0, 1]}\njobs:\n  a: {folder: ${first}, run: echo $n > made.$n}\n` +
      '  b: {folder: shared, after: {ref: a, on: each}, links: {in: {run: a}}, run: cat in/made.$n}';
    user.write({ 'mixed.yaml': pipeline('separate'), 'both.yaml': pipeline('shared') });
    expect((await user.sortie(['run', 'mixed.yaml'])).stderr).toContain('the tasks cannot share a folder');
    expect(await user.sortie(['run', 'both.yaml'])).toMatchObject({ code: 0 });

    const flags = [...SHARED, '--link', `data=${user.root}`, '--sweep', 'n=0,1', '--parallel', '1'];
    const { id, counts } = await user.json(['run', ...flags, '--', 'ln', '-sfT', '/usr', 'data']);
    expect(counts).toEqual({ completed: 1, failed: 1 });
    expect((await user.sortie(['logs', id])).stdout).toContain('If each needs a target of its own');
  });
});
