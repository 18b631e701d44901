// A cluster that is reached only by Slurm's --clusters, from the login node of another.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { cli } from '../support/repository.js';
import { onTerminal } from '../support/terminal.js';
import { newUser, type User } from '../support/user.js';

const lab = await startCluster({ accounting: true, secondCluster: true });

const WHERE = 'echo "on $SLURM_CLUSTER_NAME"';
const userOfFar = () => newUser(lab, { cluster: { slurmCluster: 'far' } });
const queueOf = async (cluster: string) => (await lab.sh(`squeue -h -M ${cluster} -o %i`)).stdout.match(/^\d+/gm) ?? [];
const stateOf = async (user: User, ...ref: string[]) => (await user.json(['status', ...ref]))[0].state;

async function output(user: User, args: string[]) {
  const { code, stdout, stderr } = await user.sortie(args);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

// First, while both clusters still count their jobs from 1.
test('two jobs with one Slurm id, and one root, are kept apart', async () => {
  const user = await newUser(lab);
  const add = ['cluster', 'add', 'far', '--ssh', 'unused', '--slurm-cluster', 'far', '--no-check'];
  expect((await user.json(add)).config).toEqual({ ssh: 'unused', slurmCluster: 'far' });
  const clusters = { lab: user.config, far: { ...user.config, slurmCluster: 'far' } };
  writeFileSync(user.env.SORTIE_CONFIG, JSON.stringify({ default: 'lab', clusters }));

  const near = await user.json(['run', '-d', '--', 'sleep', '600']);
  const far = await user.json(['run', '-d', '--on', 'far', '--', 'sleep', '600']);
  expect(far.slurmIds).toEqual(near.slurmIds);
  const [slurmId] = far.slurmIds;
  expect([await queueOf('lab'), await queueOf('far')]).toEqual([[slurmId], [slurmId]]);
  expect(await user.json(['status', `far:${slurmId}`])).toMatchObject([{ id: far.id }]);
  // The second listing is preconnected.
  for (const _ of [1, 2]) expect(await user.json(['ls', '--on', 'far'])).toMatchObject([{ id: far.id }]);

  await until(async () => (await stateOf(user, near.id)) === 'running', 'the job on lab to start');
  await output(user, ['cancel', far.id]);
  await until(async () => (await queueOf('far')).length === 0, 'the job on far to go');
  expect(await queueOf('lab')).toEqual([slurmId]);
  expect([await stateOf(user, near.id), await stateOf(user, far.id)]).toEqual(['running', 'cancelled']);
});

describe.concurrent('with slurmCluster', () => {
  test('a job runs there, and is read, retried and removed', async () => {
    const user = await userOfFar();
    const script = `${WHERE}; test -e tried || { touch tried; exit 3; }`;
    const run = await user.json(['run', '--gpus', 'v100:1', '--', 'bash', '-c', script]);
    expect(run).toMatchObject({ state: 'failed', exitCode: 3, nodes: ['gpu02'] });
    expect(await output(user, ['logs', run.id])).toBe('on far\n');
    expect(await user.json(['retry', run.id])).toMatchObject({ state: 'completed', attempt: 2 });
    await output(user, ['rm', run.id]);
    expect(readdirSync(join(user.root as string, 'far', 'runs'))).toEqual([]);
  });

  test('a sweep, a pipeline and ranks on two nodes run there', async () => {
    const user = await userOfFar();
    const sweep = await user.json([
      'run',
      '--sweep',
      'n=1,2,3',
      '--',
      'bash',
      '-c',
      '[[ $SLURM_CLUSTER_NAME == far ]]',
    ]);
    expect(sweep.counts).toEqual({ completed: 3 });
    user.write({ 'steps.yaml': JSON.stringify({ jobs: { a: { run: WHERE }, b: { run: WHERE, after: 'a' } } }) });
    expect((await output(user, ['run', 'steps.yaml'])).match(/on far/g)).toHaveLength(2);
    expect((await output(user, ['run', '--nodes', '2', '--', 'hostname'])).match(/.pu02/g)).toHaveLength(2);
  });

  test('nodes are held there, for exec, run --in and shell', async () => {
    const user = await userOfFar();
    await output(user, ['up', 'dev', '--cpus', '2']);
    expect(await output(user, ['exec', 'dev', '--', 'hostname'])).toMatch(/^.pu02\n$/);
    expect(await output(user, ['run', '--in', 'dev', '--', 'hostname'])).toMatch(/^.pu02\n$/);
    const shell = await onTerminal(user, ['shell', 'dev']);
    await shell.shows('pu02');
    shell.stdin.write('exit 7\r');
    expect((await shell.ended).code).toBe(7);
    expect(await user.json(['down', 'dev'])).toMatchObject({ done: true });
  });

  test("exec and a signal reach a sweep's task", async () => {
    const user = await userOfFar();
    const script = 'trap "exit 0" USR1; echo ready; while :; do sleep 0.2; done';
    const { id, slurmIds } = await user.json(['run', '-d', '--sweep', 'n=1,2', '--', 'bash', '-c', script]);
    await until(async () => (await output(user, ['logs', id])).match(/ready/g)?.length === 2, 'both tasks');
    expect(await output(user, ['exec', `${slurmIds[0]}_0`, '--', 'hostname'])).toMatch(/^.pu02\n$/);
    const run = await (await user.connect()).get(id);
    await run.kill('USR1');
    expect(await run.wait()).toMatchObject({ counts: { completed: 2 } });
  });

  test('a job that is killed without a word is seen to have ended', async () => {
    const user = await userOfFar();
    const { id, slurmIds } = await user.json(['run', '-d', '--sbatch', 'hold', '--', 'true']);
    await lab.sh(`scancel -M far ${slurmIds[0]}`);
    expect(await (await (await user.connect()).get(id)).wait()).toMatchObject({ state: 'cancelled' });
  });

  test('a job requeues itself, and sortie inside it submits to the same cluster', async () => {
    const user = await userOfFar();
    const inner = [process.execPath, cli, 'run', '--workdir', 'false', '--', 'printenv', 'SLURM_CLUSTER_NAME'];
    const script = 'test -e tried || { touch tried; exit 3; }; "$@"';
    const stdout = await output(user, [
      'run',
      '--retry',
      '2',
      '--retry-on',
      'failed',
      '--',
      'bash',
      '-c',
      script,
      'outer',
      ...inner,
    ]);
    expect(stdout).toMatch(/^far$/m);
  });

  test('its nodes are listed, and a job that they cannot serve is refused', async () => {
    const user = await userOfFar();
    expect(await user.json(['nodes'])).toMatchObject([{ name: 'cpu02' }, { name: 'gpu02' }]);
    expect(await user.json(['nodes', 'cpu02'])).toMatchObject([{ name: 'cpu02', jobs: expect.any(Array) }]);
    // Only the login node's own cluster has a node with four.
    expect((await user.json(['run', '--gpus', 'a100:4', '--', 'true'])).error.code).toBe('refused');
  });

  test('a job from plain sbatch is found in the queue and in accounting', async () => {
    const user = await userOfFar();
    const { stdout } = await lab.sh('sbatch -M far --parsable -J plain -o /dev/null --wrap "sleep 600"');
    const [slurmId] = stdout.split(';');
    expect(await user.json(['status', slurmId])).toMatchObject([{ kind: 'foreign', name: 'plain', done: false }]);
    await output(user, ['cancel', slurmId]);
    const isListed = async () =>
      (await user.json(['ls', '--all'])).some((run: Record<string, unknown>) => run.name === 'plain' && run.done);
    await until(isListed, 'the ended job to be listed');
  });

  test('a script may repeat the name, and may not give another', async () => {
    const user = await userOfFar();
    user.write({ 'job.sh': `#!/bin/bash\n#SBATCH --clusters=far\n${WHERE}\n` });
    expect(await output(user, ['run', 'job.sh'])).toBe('on far\n');
    const { error } = await user.json(['run', '--sbatch', 'clusters=lab', '--', 'true']);
    expect(error.hint).toContain('slurmCluster: lab');
  });

  test('cluster check says which cluster answers, and that a wrong name does not', async () => {
    const slurmCheck = async (slurmCluster: string) => {
      const checks = await (await newUser(lab, { cluster: { slurmCluster } })).json(['cluster', 'check']);
      return checks.find(({ name }: { name: string }) => name === 'slurm');
    };
    expect(await slurmCheck('far')).toMatchObject({ ok: true, detail: expect.stringContaining('the cluster far') });
    expect(await slurmCheck('afar')).toMatchObject({ ok: false, hint: expect.stringContaining('slurmCluster') });
  });

  test('a wrong name submits nothing', async () => {
    const user = await newUser(lab, { cluster: { slurmCluster: 'afar' } });
    const { error } = await user.json(['run', '--', 'true']);
    expect(`${error.message} ${error.hint}`).toMatch(/afar/);
  });
});

describe('a profile that names a cluster', () => {
  function setProfile(line: string) {
    const profile = join(lab.home, '.bash_profile');
    writeFileSync(profile, `${line}\n`);
    onTestFinished(() => rmSync(profile, { force: true }));
  }
  const where = ['run', '--', 'bash', '-c', WHERE];

  test.each(['SLURM_CLUSTERS', 'SBATCH_CLUSTERS'])('in %s is followed', async (name) => {
    setProfile(`export ${name}=far`);
    expect(await output(await newUser(lab), where)).toBe('on far\n');
  });

  test('gives way to the config', async () => {
    setProfile('export SLURM_CLUSTERS=lab SBATCH_CLUSTERS=lab');
    const user = await userOfFar();
    expect(await output(user, where)).toBe('on far\n');
    // The job's own srun must stay on the job's cluster too.
    expect((await output(user, ['run', '--nodes', '2', '--', 'hostname'])).match(/.pu02/g)).toHaveLength(2);
  });

  test('among several is not guessed at', async () => {
    setProfile('export SLURM_CLUSTERS=lab,far');
    const { error } = await (await newUser(lab)).json(where);
    expect(`${error.message} ${error.hint}`).toContain('slurmCluster');
  });

  test('does not hide the runs that were made before', async () => {
    const user = await newUser(lab);
    const before = await user.json(where);
    setProfile('export SLURM_CLUSTERS=far');
    await output(user, ['cluster', 'logout']);
    const { error } = await user.json(where);
    expect(`${error.message} ${error.hint}`).toContain('slurmCluster');
    expect(await stateOf(user, before.id)).toBe('completed');
  });
});
