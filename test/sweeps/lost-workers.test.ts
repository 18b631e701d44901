// No client is connected while these workers are replaced.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await startCluster();
const field = (tasks, name: string) => tasks.map((task) => task[name]);

/** Each task notes its beginning in the file `began`. */
async function sweep(job: { run: string } & Record<string, unknown>) {
  const user = await newUser(lab);
  const run = `echo $n >>began; ${job.run}`;
  user.write({ 'sortie.yaml': JSON.stringify({ workers: 1, folder: 'shared', sweep: { n: [0, 1, 2] }, ...job, run }) });
  const { slurmIds, directory } = await user.json(['run', '-d']);
  const [array] = slurmIds;
  const began = () => (existsSync(join(directory, 'began')) ? readFileSync(join(directory, 'began'), 'utf8') : '');
  const untilBegun = (task: number) => until(() => began().includes(`${task}`), `task ${task} to begin`);
  const ending = async () => {
    await until(async () => (await lab.sh(`squeue -h -j ${array}`)).stdout === '', 'the workers to go', 200_000);
    return (await user.json(['status']))[0];
  };
  return { user, array, began: () => began().trim().split('\n').sort().join(''), untilBegun, ending };
}

describe.concurrent('a lost worker', { timeout: 240_000 }, () => {
  const run = '[ $n$SORTIE_ATTEMPT != 11 ] || sleep 600';

  test.each([
    ['is cancelled', (id) => `scancel ${id}`],
    ['is killed', (id) => `scancel --batch --signal=KILL ${id}`],
    ['is requeued', (id) => `scontrol requeue ${id}`],
    ['reaches its time limit', (id) => `scontrol update jobid=${id} endtime=now+1`],
  ])('that %s leaves only its unfinished tasks to its replacement', async (_, mishap) => {
    const { array, began, untilBegun, ending } = await sweep({ run });
    await untilBegun(1);
    await lab.sh(mishap(`${array}_0`));
    const { state, tasks } = await ending();
    expect({ state, attempts: field(tasks, 'attempt'), began: began() }).toEqual({
      state: 'completed',
      attempts: [1, 2, 1],
      began: '0112',
    });
  });

  test('that is preempted goes on later', async () => {
    const place = { partition: 'scavenge', sbatch: { nodelist: 'gpu02' } };
    const { began, untilBegun, ending } = await sweep({ run, ...place, retry: { attempts: 1 } });
    await untilBegun(1);
    await lab.sh('srun -p main -w gpu02 --exclusive true');
    expect({ state: (await ending()).state, began: began() }).toEqual({ state: 'completed', began: '0112' });
  });

  test('is not replaced when its whole array is cancelled', async () => {
    const { array, began, untilBegun, ending } = await sweep({ run });
    await untilBegun(1);
    await lab.sh(`scancel ${array}`);
    const { tasks } = await ending();
    expect(field(tasks, 'state')).toEqual(['completed', 'cancelled', 'cancelled']);
    expect(tasks[2].reason).toContain('cancelled outside sortie');
    expect(began()).toBe('01');
  });

  test.each([
    ['its job', 'scancel --batch --signal=KILL ${SLURM_ARRAY_JOB_ID}_$(squeue -h -t R -j $SLURM_ARRAY_JOB_ID -o %K)'],
    ['its pool', 'kill -KILL $(cut -d" " -f4 /proc/$PPID/stat)'],
  ])('fails only the task that keeps killing %s', async (_, kill) => {
    // The bystander stays for as long as the killer runs beside it.
    const job = `case $n in
      0) touch killer.$SORTIE_ATTEMPT; [ $SORTIE_ATTEMPT = 3 ] || until [ -e beside.$SORTIE_ATTEMPT ]; do sleep 0.1; done
         ${kill}; sleep 600 ;;
      1) touch beside.$SORTIE_ATTEMPT; [ $SORTIE_ATTEMPT = 3 ] || sleep 600 ;;
    esac`;
    const { began, ending } = await sweep({ run: job, slots: 2 });
    const { tasks } = await ending();
    expect(tasks).toMatchObject([
      { state: 'failed', attempt: 3, reason: expect.stringContaining('Its worker was killed') },
      { state: 'completed', attempt: 3 },
      { state: 'completed', attempt: 1 },
    ]);
    expect(began()).toBe('0001112');
  });

  test('is given up when every task kills it', async () => {
    const user = await newUser(lab);
    await user.sortie(['up', 'dev']);
    const kill = ['sh', '-c', 'kill -KILL $(cut -d" " -f4 /proc/$PPID/stat); sleep 600'];
    const size = ['--in', 'dev', '--workers', '1', '--folder', 'shared', '--sweep', 'n=range(50)'];
    const { state, tasks } = await user.json(['run', ...size, '--', ...kill]);
    expect(state).toBe('failed');
    expect(field(tasks, 'startedAt').filter(Boolean).length).toBeLessThan(5);
    expect(tasks[49].reason).toContain('No worker was left');
  });

  test('lets a task save its work before the time limit', async () => {
    const job = `trap 'touch saved; exit 0' USR1; [ $n != 1 ] || [ -e saved ] || { sleep 600 & wait; }`;
    const retry = { attempts: 2, on: ['timeout'], signal: 'USR1' };
    const { began, ending } = await sweep({ run: job, time: '1m', retry });
    expect({ state: (await ending()).state, began: began() }).toEqual({ state: 'completed', began: '0112' });
  });
});
