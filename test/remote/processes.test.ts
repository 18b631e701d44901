import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';

const bash = (script) =>
  runProcess('bash', ['-O', 'extglob', '-c', `source processes.sh; ${script}`], {
    cwd: join(repository, 'remote/job'),
  });

test("a process's status gives the numbers asked for, in that order", async () => {
  const { stdout } = await bash('read_status $$ PPid Pid; echo "${status_numbers[0]} $((status_numbers[1] - $$))"');
  expect(stdout).toBe(`${process.pid} 0\n`);
});

test('a process that ends while its status is read spoils no later read', async () => {
  const { stdout } = await bash(`for _ in {1..200}; do
    sleep 0.001 &
    while read_status $! ShdPnd; do :; done
    read_process $$ && echo "$process_name $process_parent"
  done | uniq -c`);
  expect(stdout.trim()).toBe(`200 bash ${process.pid}`);
});
