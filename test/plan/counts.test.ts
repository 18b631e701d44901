import { expect, test } from 'vitest';
import { sbatchOptions } from '../../src/plan/options.js';
import { folderWith, refusal, specOf } from '../spec/folder.js';

async function sent(defaults: object, flags: object, script?: string) {
  const cwd = folderWith(script ? { 'job.sh': `#!/bin/bash\n#SBATCH ${script}\n` } : {});
  const input = script ? { cwd, flags, file: 'job.sh' } : { cwd, flags, args: ['true'] };
  const job = await specOf(input, { cluster: { defaults: { sbatch: defaults } } });
  return sbatchOptions(job, false).slice(1).join(' ');
}

test.each([
  [{}, { sbatch: { gpus: 1, ntasks: 1 } }, '--nodes=1 --ntasks=1 --gpus=1'],
  [{}, { sbatch: { ntasks: 8, 'ntasks-per-node': 4 } }, '--nodes=2 --ntasks-per-node=4 --ntasks=8'],
  [{}, { gpus: 'a100:2', sbatch: { gpus: 2 } }, '--nodes=1 --gpus=a100:2'],
  [{ gpus: true, ntasks: true }, {}, '--ntasks=1'],
  [{ gpus: 1, ntasks: 1 }, { gpus: 4, ranks: 'gpus' }, '--nodes=1 --ntasks-per-node=4 --ntasks=4 --gpus=4'],
  [{ gpus: 'a100:1', ntasks: 1 }, { nodes: 3 }, '--nodes=3 --ntasks-per-node=1 --ntasks=3 --gpus=a100:3'],
  [{ gpus: true }, { nodes: 2, gpus: 4 }, '--nodes=2 --ntasks-per-node=1 --ntasks=2 --gpus=8 --gpus-per-task=4'],
  [{ gpus: true }, { nodes: 2, gpus: 4, ranks: 4 }, '--nodes=2 --ntasks-per-node=4 --gpus=8 --gpus-per-node=4'],
  [{ ntasks: 8 }, { nodes: 2 }, '--nodes=2 --ntasks-per-node=4 --ntasks=8'],
  [{ 'gpus-per-task': 1 }, { ranks: 3 }, '--nodes=1 --ntasks-per-node=3 --ntasks=3 --gpus-per-task=1'],
  [{ gpus: 1 }, { sbatch: { 'gpus-per-node': 2 } }, '--gpus-per-node=2'],
  [{ gpus: 1, ntasks: 1 }, { gpus: 2, sbatch: { gpus: false, ntasks: false } }, '--gres=gpu:2'],
])('the defaults %j and the flags %j give %s', async (defaults, flags, expected) => {
  expect(await sent(defaults, flags)).toBe(expected);
});

test.each([
  ['--nodes=2', '--nodes=2 --ntasks=2 --gpus=2'],
  ['--ntasks=6 --gpus=3', '--ntasks=6 --gpus=3'],
  ['--nodes=2 --ntasks-per-node=3 --gpus-per-task=1', '--nodes=2 --ntasks=6 --ntasks-per-node=3 --gpus-per-task=1'],
])("a script's %s is not overruled by the defaults", async (script, expected) => {
  expect((await sent({ gpus: 1, ntasks: 1 }, {}, script)).split(' ').sort()).toEqual(expected.split(' ').sort());
});

test.each([
  [{ nodes: 2, sbatch: { gpus: 3 } }, /cannot be spread evenly over its 2 nodes.*multiple of 2/],
  [{ nodes: 2, sbatch: { ntasks: 1 } }, /cannot be spread evenly.*ntasks=true/],
  [{ gpus: 2, sbatch: { gpus: 1 } }, /contradicts the key gpus/],
  [{ ranks: 2, sbatch: { ntasks: 1 } }, /contradicts the key ranks/],
  [{ sbatch: { ntasks: 'many' } }, /not a number of tasks/],
  [{ sbatch: { gpus: '1.5' } }, /not a request for GPUs/],
  [{ sbatch: { gpus: 2 }, groups: { a: { run: 'true' } } }, /Each group has its own/],
])('%j is refused', async (flags, message) => {
  expect(await refusal(sent({}, flags))).toMatch(message);
});
