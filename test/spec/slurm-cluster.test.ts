import { expect, test } from 'vitest';
import { resolveCluster } from '../../src/spec/config.js';
import { folderWith, refusal, specOf } from './folder.js';

test.each(['a,b', 'all', '-M', '../x', 'a b'])('slurmCluster cannot be "%s"', async (slurmCluster) => {
  expect(await refusal(resolveCluster('lab', { slurmCluster }))).toMatch(/^invalid_config .*one Slurm cluster/);
});

test.each([
  ['job.yaml', 'run: x\nsbatch: {clusters: Far, nice: 1}'],
  ['job.yaml', 'jobs:\n  a: {run: x, sbatch: {M: far}}'],
  ['job.sh', '#!/bin/bash\n#SBATCH -M far\nx'],
  ['job.sh', '#!/bin/bash\n#SBATCH -n1\n#SBATCH hetjob\n#SBATCH --cluster=far\nx'],
])('--clusters must name the configured cluster: %s %j', async (file, text) => {
  const input = { file, cwd: folderWith({ [file]: text }) };
  const spec = await specOf(input, { cluster: { slurmCluster: 'FAR' } });
  for (const job of [spec, ...spec.jobs]) {
    expect([job.sbatch, ...(job.script?.components ?? [])].flatMap(Object.keys)).not.toContain('clusters');
  }
  for (const cluster of [{}, { slurmCluster: 'near' }]) {
    expect(await refusal(specOf(input, { cluster }))).toMatch(/^invalid_job job\.\w+:\d.*`slurmCluster: far`/);
  }
});
