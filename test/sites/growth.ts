// `retry.grow` for a user who is not Slurm's administrator, and so may raise a job's limits only while it is pending.
// memory.ts has the test for memory.
import { describe, expect, test } from 'vitest';
import type { TestCluster } from '../support/cluster.js';
import { AWAIT_SIGNAL } from '../support/signals.js';
import type { User } from '../support/user.js';

/** The cluster needs a partition `short` whose MaxTime is 3 minutes. */
export function growthTests(lab: TestCluster, user: User) {
  describe.concurrent('retry.grow', { timeout: 300_000 }, () => {
    test('is tried by a user who may not raise the limit of a running job', async () => {
      const { stderr } = await lab.sh('srun -t 1 bash -c "scontrol update job=\\$SLURM_JOB_ID TimeLimit=2"');
      expect(stderr).toContain('permission denied');
    });

    test("gives a job more time, up to the partition's limit", async () => {
      const run = `[ $SORTIE_ATTEMPT = 1 ] || exec squeue -hj $SLURM_JOB_ID -o %l; trap exit USR2; ${AWAIT_SIGNAL}`;
      const retry = { attempts: 2, warn: '1m', grow: { time: 4 } };
      user.write({ 'longer.yaml': JSON.stringify({ partition: 'short', time: '1m', retry, run }) });
      const { id } = await user.json(['run', 'longer.yaml']);
      expect((await user.sortie(['logs', id])).stdout).toBe('3:00\n');
      expect((await user.json(['status', id]))[0]).toMatchObject({
        state: 'completed',
        attempts: [{ timeLimitSeconds: 60 }, { timeLimitSeconds: 180, capped: ['time'] }],
      });
    });
  });
}
