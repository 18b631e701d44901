// What a job uses and how it ends where cgroups limit its memory. The kernel really kills these programs.
import { describe, expect, test } from 'vitest';
import type { TestCluster } from '../support/cluster.js';
import { FORKS, holdMemory } from '../support/memory.js';
import { type User, until } from '../support/user.js';

const MIB = 2 ** 20;
const HOG = holdMemory(300, 0);

export function memoryTests(lab: TestCluster, user: User) {
  async function run(flags: string[], script: string) {
    const { id } = await user.json(['run', ...flags, '--', 'bash', '-c', script]);
    return (await user.json(['status', id]))[0];
  }
  const slurmState = (slurmId: string) =>
    until(async () => {
      const state = (await lab.sh(`squeue -ht all -j ${slurmId} -o %T`)).stdout.trim();
      return !/ING$/.test(state) && state;
    }, 'Slurm to end the job');

  describe('a kill for memory', { timeout: 240_000 }, () => {
    test('of the only rank is retried with more, and does not count against the next attempt', async () => {
      const flags = ['--memory', '100M', '--retry', '2', '--retry-grow', 'memory=2'];
      expect(await run(flags, `[ $SORTIE_ATTEMPT = 2 ] || exec ${HOG}`)).toMatchObject({
        state: 'completed',
        reason: null,
        attempts: [
          { exitCode: 137, memoryBytes: 100 * MIB },
          { exitCode: 0, memoryBytes: 200 * MIB },
        ],
      });
    });

    test.for([1, 2])('of a child fails a job of %i ranks that exits 0, as it does in Slurm', async (ranks) => {
      const first = { memory: '100M', ranks, run: `[ $SORTIE_RANK != ${ranks - 1} ] || ${HOG} || true` };
      const jobs = { first, next: { after: 'first', run: 'true' } };
      user.write({ [`child${ranks}.yaml`]: JSON.stringify({ name: `child${ranks}`, jobs }) });
      const { id } = await user.json(['run', `child${ranks}.yaml`]);
      const [pipeline] = await user.json(['status', id]);
      expect(pipeline.jobs).toMatchObject({
        first: { state: 'out_of_memory', exitCode: 137, reason: expect.stringContaining('still exited with 0') },
        next: { state: 'cancelled', reason: expect.stringContaining('ran out of memory') },
      });
      expect(pipeline.hints).toEqual([`Ask for more: sortie retry ${pipeline.jobs.first.id} --memory 256M`]);
      expect(await slurmState(pipeline.jobs.first.slurmIds[0])).toBe(ranks === 1 ? 'OUT_OF_MEMORY' : 'FAILED');
    });

    test("under the user's srun is reported, and a script that gets over it completes, as it does in Slurm", async () => {
      const ended = await run(['--memory', '100M'], `srun ${HOG} 2>/dev/null; true`);
      expect(ended).toMatchObject({ state: 'completed', reason: expect.stringContaining('too much memory') });
      expect(await slurmState(ended.slurmIds[0])).toBe('COMPLETED');
    });

    test('gives a sweep the memory hint', async () => {
      const ended = await run(['--memory', '100M', '--sweep', 'x=0,1'], `[ $x = 0 ] || { ${HOG}; exit 1; }`);
      expect(ended.counts).toEqual({ completed: 1, out_of_memory: 1 });
      expect(ended.hints).toEqual([`Ask for more: sortie retry ${ended.id} --memory 256M`]);
    });

    test('inside an allocation fails that run alone', async () => {
      await user.json(['up', 'small', '--cpus', '1', '--memory', '100M']);
      expect(await run(['--in', 'small'], `${HOG}; true`)).toMatchObject({ state: 'out_of_memory' });
      expect(await run(['--in', 'small'], 'true')).toMatchObject({ state: 'completed', reason: null });
      await user.sortie(['down', 'small']);
    });
  });

  describe('the peak of memory', { timeout: 240_000 }, () => {
    test.for([
      ['counts what forks share once', 150, [], FORKS],
      ['leaves out cached files', 0, [], 'f=~/cached.$$; head -c 150M /dev/zero >$f; sleep 2; rm $f'],
      ["includes a short step of the user's srun", 200, [], `srun ${holdMemory(200, 0)}`],
      ["is that of a node's ranks together", 160, ['--ranks', '2'], holdMemory(80, 6)],
    ] as const)('%s', async ([, megabytes, flags, script]) => {
      const { state, usage } = await run(['--memory', '400M', ...flags], script);
      expect([state, usage.partial]).toEqual(['completed', undefined]);
      expect(usage.peakMemoryBytes / MIB).toBeGreaterThan(megabytes * 0.95);
      // Python, Slurm's processes and sortie's own count against the limit too.
      expect(usage.peakMemoryBytes / MIB).toBeLessThan(megabytes + 50);
      expect(usage.cpuSeconds).toBeGreaterThan(0);
    });
  });
}
