// What a run used, on a site without cgroups. test/sites/memory.ts has the same with them.
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { FORKS, holdMemory } from '../support/memory.js';
import { newUser } from '../support/user.js';

const MIB = 2 ** 20;
const lab = await sharedCluster();

async function run(script: string) {
  const user = await newUser(lab);
  // In a file, so that the command's own text gives nothing away.
  user.write({ 'job.sh': script });
  await user.sortie(['run', '--memory', '2G', '--cpus', '4', '--', 'bash', 'job.sh']);
  const [status] = await user.json(['status']);
  expect(status.state).toBe('completed');
  return { ...status, report: (await user.sortie(['status'])).stdout };
}

test.concurrent('memory that forks share counts once', async () => {
  const { usage } = await run(FORKS);
  expect(usage.peakMemoryBytes / MIB).toBeGreaterThan(145);
  expect(usage.peakMemoryBytes / MIB).toBeLessThan(180);
});

test.concurrent('a mapped file does not count', async () => {
  const read = 'f = open("big", "rb"); m = mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ); m.find(b"x"); time.sleep(3)';
  const { usage } = await run(`head -c 100M /dev/zero >big; python3 -c 'import mmap, time; ${read}'; rm big`);
  expect(usage.peakMemoryBytes).toBeGreaterThan(0);
  expect(usage.peakMemoryBytes / MIB).toBeLessThan(30);
});

test.concurrent("a program under the user's srun is said to be left out, and gets no advice", async () => {
  const { usage, hints, report } = await run(`srun ${holdMemory(200, 6)}`);
  expect([usage.partial, hints]).toEqual([true, []]);
  expect(report).toMatch(/Not counted +what it started with its own srun/);
});
