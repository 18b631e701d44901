import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { recogniseCause } from '../../src/slurm/log-causes.js';

test.each([
  ['pyhton train.py', 'The command pyhton was not found.'],
  ['exec pyhton', 'The command pyhton was not found.'],
  ['sh -c pyhton', 'The command pyhton was not found.'],
  ['env pyhton', 'The command pyhton was not found.'],
  ['echo x >/dev/full', 'A disk was full.'],
])('recognises what `%s` prints', (script, cause) => {
  // With an unreadable folder on the PATH, sh and env say "Permission denied" for a command that does not exist.
  const env = { PATH: '/usr/bin:/bin' };
  expect(recogniseCause(spawnSync('bash', ['-c', script], { encoding: 'utf8', env }).stderr).cause).toBe(cause);
});

const MISSING = `Traceback (most recent call last):
  File "<string>", line 1, in <module>
ModuleNotFoundError: No module named 'torchh'
`;

test.each([
  [`${MISSING}srun: error: cpu01: task 0: Exited with exit code 1\n`, 'Python could not find the module torchh.'],
  ['/usr/bin/python3: No module named nope\n', 'Python could not find the module nope.'],
  ['slurmstepd-cpu01: error: execve(): nope: No such file or directory\n', 'The command nope was not found.'],
  ['OSError: [Errno 28] No space left on device\n', 'A disk was full.'],
  ['OSError: [Errno 122] Disk quota exceeded\n', 'A disk quota was exceeded.'],
  [
    '10%\r[rank1]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 1\nChildFailedError:\n',
    'The GPU ran out of memory while allocating 2.00 GiB.',
  ],
])('recognises %j', (log, cause) => expect(recogniseCause(log).cause).toBe(cause));

test.each([
  '',
  'Killed\n',
  'retrying on CUDA out of memory\n',
  "UserWarning: no fused kernels: ModuleNotFoundError: No module named 'apex'\n",
  `${MISSING}falling back\nValueError: bad shape\n`,
  'config.yaml: not found\n',
])('does not guess from %j', (log) => expect(recogniseCause(log)).toBeUndefined());
