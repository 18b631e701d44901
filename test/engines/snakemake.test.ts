import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { userWithExample } from './example.js';

// The controller soon forgets a job, as it would have by the next morning.
const lab = await startCluster({ accounting: true, packages: ['snakemake'], slurmConf: ['MinJobAge=2'] });

test('a Snakemake driver goes on with the laptop closed, and its jobs are its children', {
  timeout: 400_000,
}, async () => {
  const user = await userWithExample(lab, 'snakemake');
  const { id, slurmIds, directory } = await user.json(['run', '-d', '--sbatch', 'hold']);
  await user.sortie(['cluster', 'logout', 'lab']);
  await lab.link.cut();

  await lab.sh(`scontrol release ${slurmIds[0]}`);
  const isForgotten = async () => (await lab.sh('squeue -h -t all')).stdout === '';
  await until(isForgotten, 'the workflow to end and Slurm to forget it', 300_000);
  const accounted = async () => (await lab.sh('sacct -nPX -o JobID,State')).stdout.trim().split('\n');
  await until(async () => (await accounted()).every((row) => !/PENDING|RUNNING/.test(row)), 'accounting');

  const calls = join(lab.home, 'calls');
  writeFileSync(calls, '');
  for (const command of ['sacct', 'scontrol']) lab.wrap(command, `echo "${command} $*" >>${calls}; exec "$REAL" "$@"`);
  const waited = await user.sortie(['wait', id, '--children']);
  expect(waited).toMatchObject({ code: 0, stderr: expect.stringContaining('3 jobs: 3 completed') });
  expect(readFileSync(join(directory, 'total.txt'), 'utf8')).toBe('15\n');
  const [{ children }] = await user.json(['status', id]);
  expect([...slurmIds, ...children].map((each) => `${each}|COMPLETED`)).toEqual(await accounted());
  // One question tells how they all ended, and the run keeps the answer.
  const aboutChildren = readFileSync(calls, 'utf8')
    .split('\n')
    .filter((call) => call.split(' ').at(-1).split(',').includes(children[0]));
  expect(aboutChildren).toEqual([expect.stringMatching(`^sacct .* ${children.join()}$`)]);
});
