// Which command a retry runs.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const yaml = JSON.stringify;

async function project(files: Record<string, string>) {
  const user = await newUser(lab, { cluster: { defaults: { memory: '50M' } } });
  user.write(files);
  const cluster = await user.connect();
  const ended = async (options, job = {}) => {
    const run = await cluster.submit(job, { cwd: user.project, ...options });
    await run.wait();
    return run;
  };
  const outputAfter = async (run, options = {}) => {
    await (await run.retry({ cwd: user.project, ...options })).wait();
    return text(run.logs());
  };
  return { ...user, cluster, ended, outputAfter };
}

test.concurrent("--sync takes today's batch script with the run's arguments, and words replace it", {
  timeout: 300_000,
}, async () => {
  const script = (memory: string, word: string) =>
    `#!/bin/bash\n#SBATCH --mem=${memory}\n#SBATCH --ntasks=1\n#SBATCH --time=5\necho ${word} "$1" $SLURM_MEM_PER_NODE\n`;
  const { ended, write, sortie, project: folder } = await project({ 'my job.sh': script('60M', 'old') });
  const run = await ended({ file: 'my job.sh', args: ['a b'] }, { time: '4m' });
  write({ 'my job.sh': script('70M', 'new'), 'sub/x': '' });

  const synced = await sortie(['retry', run.id, '--sync'], { cwd: 'sub' });
  expect(synced).toMatchObject({ code: 0, stdout: 'new a b 60\n' });
  expect(synced.stderr).toContain(`../my job.sh now differs from ${run.id} in memory.`);
  expect((await run.status()).command).toContain('echo new');

  renameSync(join(folder, 'my job.sh'), join(folder, 'moved.sh'));
  expect(await sortie(['retry', run.id, '--', 'echo', '$HOME; x'])).toMatchObject({ code: 0, stdout: '$HOME; x\n' });
  expect((await run.status()).command).toBe("echo '$HOME; x'");
  const named = await sortie(['retry', run.id, 'moved.sh', '--memory', '70M']);
  expect(named).toMatchObject({ code: 0, stdout: 'new a b 70\n' });

  const logs = await sortie(['logs', run.id]);
  expect(logs.stdout).toBe('new a b 70\n');
  expect(logs.stderr).toContain(`attempt 4, and there are 3 earlier attempts. To see one: sortie logs ${run.id}`);
  expect(await sortie(['logs', run.id, '--attempt', '1'])).toMatchObject({ stdout: 'old a b 60\n', stderr: '' });
});

test.concurrent("only --sync takes sortie.yaml's run, and never in place of a command that the user gave", {
  timeout: 300_000,
}, async () => {
  const { ended, write, outputAfter, project: cwd } = await project({ 'sortie.yaml': 'run: echo old\n' });
  const [filed, typed] = await Promise.all([ended({}), ended({ args: ['echo', 'typed'] })]);

  write({ 'sortie.yaml': 'run: echo new\nmemroy: 1G\n' });
  await expect(filed.retry({ sync: true, cwd })).rejects.toMatchObject({ code: 'invalid_job' });
  await expect(filed.retry({ words: ['--lr', '3'] })).rejects.toThrow('replace the whole command');
  await expect(filed.retry({ file: 'none.yaml', cwd })).rejects.toThrow('none.yaml');
  expect(await Promise.all([outputAfter(filed), outputAfter(typed, { sync: true })])).toEqual(['old\n', 'typed\n']);

  write({ 'sortie.yaml': 'run: echo new\n' });
  const both = [filed, typed].map((run) => outputAfter(run, { sync: true }));
  expect(await Promise.all(both)).toEqual(['new\n', 'typed\n']);
  expect(await filed.status()).toMatchObject({ attempt: 3, command: 'echo new' });

  // The later of a retry's words and an edit counts.
  expect(await outputAfter(filed, { words: ['echo', 'words'] })).toBe('words\n');
  expect(await outputAfter(filed, { sync: true })).toBe('words\n');
  write({ 'sortie.yaml': 'run: echo newest\n' });
  expect(await outputAfter(filed, { sync: true })).toBe('newest\n');
});

test.concurrent('each retried job of a pipeline takes its own command', { timeout: 300_000 }, async () => {
  const flow = (word: string, last: string) =>
    yaml({
      jobs: {
        first: { run: `echo ${word}` },
        second: { after: 'first', sweep: { n: [1] }, workers: 1, run: last },
      },
    });
  const { ended, write, project: cwd } = await project({ 'flow.yaml': flow('old', 'false') });
  const run = await ended({ file: 'flow.yaml' });
  await expect(run.retry({ words: ['true'] })).rejects.toThrow('is a pipeline');
  write({ 'flow.yaml': flow('new', 'echo {n}') });
  await expect(run.retry({ sync: true, cwd })).rejects.toThrow('{n} is not filled in bash text');

  write({ 'flow.yaml': flow('new', 'echo fixed $n') });
  expect((await (await run.retry({ sync: true, cwd })).wait()).state).toBe('completed');
  const { command, job } = await run.status();
  expect(command).toBe('first: echo old\nsecond: echo fixed $n');
  expect(job.jobs).toMatchObject({ first: { run: 'echo old' }, second: { run: 'echo fixed $n' } });
  expect(await text(run.logs())).toContain('[second task 0] fixed 1\n');
});

test.concurrent('the file of a run from the first release is found in its frozen code', {
  timeout: 300_000,
}, async () => {
  const files = (word: string) => ({
    'jobs/a.sh': `#!/bin/bash\n#SBATCH -J other\necho ${word} $1\n`,
    'jobs/b.yaml': `run: echo ${word} b\n`,
    'sortie.yaml': 'run: echo unrelated\n',
    'broken.yaml': 'run: [',
  });
  const { ended, write, outputAfter, sortie } = await project(files('old'));
  const runs = await Promise.all([
    ended({ file: 'jobs/a.sh', args: ['a'] }),
    ended({ file: 'jobs/b.yaml' }),
    ended({}, { run: 'echo no file' }),
  ]);
  for (const { snapshot } of runs) {
    const record = join(dirname(snapshot.directory), 'job.1.json');
    writeFileSync(record, `${JSON.stringify({ ...JSON.parse(readFileSync(record, 'utf8')), origin: undefined })}\n`);
  }
  write(files('new'));
  const [script, jobFile, unknown] = await Promise.all([
    outputAfter(runs[0], { sync: true }),
    outputAfter(runs[1], { sync: true }),
    sortie(['retry', runs[2].id, '--sync']),
  ]);
  expect([script, jobFile, unknown.stdout]).toEqual(['new a\n', 'new b\n', 'no file\n']);
  expect(unknown.stderr).toContain('does not record which file it came from');
});
