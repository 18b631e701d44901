// Counting the processes that a job starts, with strace.
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TestCluster } from './cluster.js';
import { debianProgram } from './programs.js';
import { until } from './until.js';

const forksIn = (trace: string) => trace.match(/^\d+ +(clone3?|v?fork)\(/gm)?.length ?? 0;

/** Runs the array tasks that `submit` queues under strace. Gives each task's forks, and those of the site's profile. */
export async function countForks(lab: TestCluster, submit: () => Promise<unknown>) {
  const folder = mkdtempSync(join(lab.home, 'forks-'));
  const strace = `${await debianProgram('strace', 'strace')} -f -e trace=process -o ${folder}`;
  writeFileSync(
    join(folder, 'batch.sh'),
    `#!/bin/bash -p\nexec ${strace}/task.$SLURM_ARRAY_TASK_ID /bin/bash -p "$@"\n`,
  );
  const undo = lab.wrap('sbatch', `exec "$REAL" "\${@/#*\\/batch.sh/${folder}/batch.sh}"`);
  await submit().finally(undo);
  // A task has ended some processes before its job has.
  await until(async () => (await lab.sh('squeue -h')).stdout === '', 'the jobs to end');
  await lab.sh(`${strace}/profile bash --norc -c 'source /etc/profile; :'`, { node: 'cpu01' });
  const forksOf = (name: string) => forksIn(readFileSync(join(folder, name), 'utf8'));
  const tasks = readdirSync(folder).filter((name) => name.startsWith('task.'));
  return { byTask: tasks.sort().map(forksOf), ofProfile: forksOf('profile') };
}
