// `sortie usage`, and the usage of a job that was submitted without sortie. The totals need a cluster of their own.
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await startCluster({ accounting: true, slurmConf: ['PriorityType=priority/multifactor'] });
const user = await newUser(lab);
const cluster = await user.connect();
const words = async (script: string) => (await lab.sh(script)).stdout.trim().split(/\s+/);

const idle = await cluster.submit({ name: 'idle', cpus: 8, gpus: 2, run: 'sleep 2' }, { cwd: user.project });
const burn = 'for ((i = 0; i < 300000; i++)); do :; done; sleep 1';
const [plain] = await words(`sbatch --parsable -o /dev/null -a 0-1 -t 5 --mem 100M <<<'#!/bin/bash\n${burn}'`);
await idle.wait();
await until(async () => (await words('sacct -nX -o End')).filter((end) => /^\d/.test(end)).length === 3, 'accounting');
const [idleSeconds, ...plainSeconds] = (await words('sacct -nX -o ElapsedRaw')).map(Number);

test('usage adds up what accounting has, with one call of sacct', async () => {
  const undo = lab.wrap('sacct', `echo >>${user.root}.calls; exec "$REAL" "$@"`);
  const report = await user.json(['usage', '--since', '1h']);
  undo();
  expect(await words(`wc -l <${user.root}.calls`)).toEqual(['1']);
  expect(report).toMatchObject({ source: 'accounting', jobs: 3, fairShare: expect.any(Number) });
  expect(report.cpuHours * 3600).toBeCloseTo(8 * idleSeconds + plainSeconds[0] + plainSeconds[1], 1);
  expect(report.gpuHours * 3600).toBeCloseTo(2 * idleSeconds, 1);
  const wasteful = report.wasteful.find(({ id }: { id: string }) => id === idle.id);
  expect(wasteful.idleCpuHours).toBeGreaterThan(wasteful.cpuHours / 2);
  expect((await user.sortie(['usage'])).stdout).toMatch(new RegExp(`Jobs +3\n[^]*Most wasteful[^]*${idle.id}`));
});

test('the status of a plain job has its usage, and that of each task', async () => {
  const run = await cluster.get(plain);
  await run.wait();
  const { usage, tasks = [] } = await run.status();
  expect(usage).toMatchObject({
    cpus: 1,
    memoryBytes: 100 * 1024 ** 2,
    elapsedSeconds: plainSeconds[0] + plainSeconds[1],
  });
  expect(usage?.cpuSeconds).toBeGreaterThan(0);
  expect(tasks.map((task) => task.usage?.timeLimitSeconds)).toEqual([300, 300]);
});

test("without accounting, usage is from sortie's records, and says so", async () => {
  lab.wrap('sacct', 'echo Slurm accounting storage is disabled >&2; exit 1');
  lab.wrap('sshare', 'exit 1');
  const sweep = await cluster.submit({ sweep: { n: [1, 2, 3] }, workers: 1, run: 'true' }, { cwd: user.project });
  await sweep.wait();
  const { stdout, stderr } = await user.sortie(['usage', '--json']);
  expect(stderr).toContain("keeps no accounting. These figures are from sortie's own records");
  const report = JSON.parse(stdout);
  expect(report).toMatchObject({ source: 'records', jobs: 2, fairShare: null });
  const { usage } = await idle.status();
  expect(report.gpuHours * 3600).toBeCloseTo(2 * (usage?.elapsedSeconds ?? 0), 1);
});
