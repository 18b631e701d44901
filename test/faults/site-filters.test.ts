// Sites whose submit filter wants other options than sortie's usual ones, and jobs that name several partitions.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await startCluster();
// A heterogeneous job has its options in its script.
const unwrap = lab.wrap(
  'sbatch',
  `options=" $* $(for word; do [[ $word != */batch.sh ]] || grep '^#SBATCH' "$word"; done)"
  if [[ $options == *--gres* ]]; then echo 'sbatch: error: --gres is not allowed here' >&2; exit 1; fi
  if [[ $options != *--ntasks=* ]]; then echo 'sbatch: error: you must give --ntasks' >&2; exit 1; fi
  exec "$REAL" "$@"`,
);
lab.wrap('srun', '[[ $* != *--gres* ]] || exit 1; exec "$REAL" "$@"');

const SHOW =
  'echo "${RANK:-0}/${WORLD_SIZE:-1} sees $(tr , "\\n" <<<"$CUDA_VISIBLE_DEVICES" | grep -c "^[0-9]") of $SORTIE_GPUS_PER_NODE"';
const show = (flags: string) => ['run', ...flags.split(' ').filter(Boolean), '--', 'bash', '-c', SHOW];
const reports = (stdout: string) => stdout.match(/\d+\/\d+ sees .*/g)?.sort();
const ranksSeeing = (ranks: number, gpus: string) =>
  Array.from({ length: ranks }, (_, rank) => `${rank}/${ranks} sees ${gpus}`);

describe('a filter that refuses --gres and demands --ntasks', () => {
  test('is answered by the flags that the hints name', async () => {
    const user = await newUser(lab);
    expect((await user.json(show('--gpus 1'))).error.hint).toContain('--sbatch gpus=1');
    expect((await user.json(show('--gpus 1 --sbatch gpus=1'))).error.hint).toContain('--sbatch ntasks=1');
    const { stdout, stderr } = await user.sortie(show('--gpus 1 --sbatch gpus=1 --sbatch ntasks=1'));
    expect(reports(stdout), stderr).toEqual(ranksSeeing(1, '1 of 1'));
  });

  test.concurrent.each([
    ['', ranksSeeing(1, '1 of 1')],
    ['--gpus 0', ranksSeeing(1, '0 of 0')],
    ['--gpus a100:2 --ranks gpus', ranksSeeing(2, '2 of 2')],
    ['--nodes 2', ranksSeeing(2, '1 of 1')],
    ['--nodes 2 --sbatch gpus=4 --sbatch ntasks=4', ranksSeeing(4, '2 of 2')],
    ['--nodes 2 --gpus 2 --ranks 3', ranksSeeing(6, '2 of 2')],
    ['--sbatch gpus-per-node=2', ranksSeeing(1, '2 of 2')],
    ['--sbatch gpus-per-task=1 --ranks 2', ranksSeeing(2, '1 of 2')],
  ])('is answered by the defaults, for a job with "%s"', async (flags, expected) => {
    const user = await newUser(lab, { cluster: { defaults: { sbatch: { gpus: 1, ntasks: 1 } } } });
    const { stdout, stderr } = await user.sortie(show(flags));
    expect(reports(stdout), stdout + stderr).toEqual(expected);
  });

  test('lets in an allocation on one node', async () => {
    const user = await newUser(lab, { cluster: { defaults: { sbatch: { gpus: 2, ntasks: 1 } } } });
    expect((await user.sortie(['up', 'dev'])).code).toBe(0);
    const exec = await user.sortie(['exec', 'dev', '--', 'bash', '-c', SHOW]);
    expect(reports(exec.stdout), exec.stderr).toEqual(ranksSeeing(1, '2 of 2'));
    const inside = await user.sortie(show('--in dev --gpus 1'));
    expect(reports(inside.stdout), inside.stderr).toEqual(ranksSeeing(1, '1 of 1'));
  });

  test.each([
    ['equal', 2],
    ['unequal', 1],
    ['partly no', 0],
  ])('lets in groups with %s GPUs', async (_, gpus) => {
    const user = await newUser(lab, { cluster: { defaults: { sbatch: { gpus: true, ntasks: true } } } });
    user.write({ 'job.json': JSON.stringify({ groups: { a: { gpus: 2, run: SHOW }, b: { gpus, run: SHOW } } }) });
    const { stdout, stderr } = await user.sortie(['run', 'job.json']);
    expect(reports(stdout), stdout + stderr).toEqual([`0/1 sees ${gpus} of ${gpus}`, '0/1 sees 2 of 2']);
  });

  test('lets in a batch script, whose own srun has its tasks', async () => {
    const user = await newUser(lab, { cluster: { defaults: { sbatch: { gpus: 1, ntasks: 1 } } } });
    const directives = '#SBATCH --nodes=2 --ntasks-per-node=2 --gres=gpu:2';
    user.write({ 'job.sh': `#!/bin/bash\n${directives}\nsrun printenv SLURM_GPUS_ON_NODE\n` });
    const { stdout, stderr } = await user.sortie(['run', 'job.sh']);
    expect(stdout, stderr).toBe('2\n2\n2\n2\n');
  });

  test.each(['gpus=4', 'gpus-per-node=2', 'gpus-per-task=2'])('lets in an allocation with %s', async (option) => {
    const user = await newUser(lab, { cluster: { defaults: { sbatch: { gpus: true } } } });
    const up = await user.sortie(['up', 'dev', '--nodes', '2', '--sbatch', option, '--sbatch', 'ntasks=2']);
    expect(up.code, up.stderr).toBe(0);
    const exec = await user.sortie(['exec', 'dev', '--', 'bash', '-c', SHOW]);
    expect(reports(exec.stdout), exec.stderr).toEqual(ranksSeeing(1, '2 of 2'));
    for (const [flags, expected] of [
      ['--sbatch gpus=1 --sbatch ntasks=1', ranksSeeing(1, '1 of 1')],
      ['--nodes 2 --gpus 2', ranksSeeing(2, '2 of 2')],
      ['', ranksSeeing(1, '0 of 0')],
    ] as const) {
      const inside = await user.sortie(show(`--in dev ${flags}`));
      expect(reports(inside.stdout), inside.stdout + inside.stderr).toEqual(expected);
    }
  });
});

// gpu allows 4 hours, main a day, and scavenge any time.
describe('a job in several partitions, with a time that only one allows', () => {
  const profile = join(lab.home, '.bash_profile');
  beforeAll(unwrap);
  afterEach(() => rmSync(profile, { force: true }));

  test.each([
    ['gpu,main', 'flag'],
    ['main,gpu', 'flag'],
    ['gpu,main', 'profile'],
    ['main,gpu', 'profile'],
    ['gpu,scavenge', 'profile', '2d', 'scavenge'],
  ])('waits and then runs, with %s from the %s', async (partitions, place, time = '6h', chosen = 'main') => {
    if (place === 'profile') writeFileSync(profile, `export SBATCH_PARTITION=${partitions}\n`);
    const user = await newUser(lab);
    const blocker = (
      await lab.sh('sbatch --parsable -p main -w gpu01 --exclusive -o /dev/null --wrap "sleep 600"')
    ).stdout.trim();
    onTestFinished(async () => void (await lab.sh(`scancel ${blocker}`)));
    await until(async () => (await lab.sh(`squeue -hj ${blocker} -o %T`)).stdout.includes('RUNNING'));

    const flags = ['--time', time, '--sbatch', 'nodelist=gpu01', ...(place === 'flag' ? ['-p', partitions] : [])];
    const { id, error } = await user.json(['run', '-d', ...flags, '--', 'printenv', 'SLURM_JOB_PARTITION']);
    expect(error).toBeUndefined();
    const [{ state, reason }] = await user.json(['status', id]);
    expect(state).toBe('pending');
    expect(reason).not.toContain('never');
    await lab.sh(`scancel ${blocker}`);
    expect((await user.sortie(['wait', id])).code).toBe(0);
    expect((await user.sortie(['logs', id])).stdout).toBe(`${chosen}\n`);
  });
});
