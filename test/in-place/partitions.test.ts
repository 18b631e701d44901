import { describe, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await startCluster();
const create = 'scontrol create Nodes=ALL PriorityTier=2 PreemptMode=OFF MaxTime=1-0 PartitionName';
await lab.sh(`${create}=staff; ${create}=closed State=DOWN; ${create}=wide MinNodes=3; ${create}=secret Hidden=YES`);
// Slurm lets its administrator, who is the test's user, into any partition. So a wrapper keeps the user out of `staff`.
lab.wrap(
  'sbatch',
  `refuse() { echo "$1" >&2; exit 1; }
  [[ $* != *--partition=*staff* ]] || refuse "allocation failure: User's group not permitted to use this partition"
  [[ $* != *--job-name=single* || $* != *--partition=*,* ]] || refuse 'sbatch: error: one partition, please'
  exec "$REAL" "$@"`,
);
const user = await newUser(lab);
const cluster = await user.connect();

const partitionOptions = async (job) => {
  const { runs } = await cluster.plan({ run: 'true', partition: 'auto', ...job }, { cwd: user.project });
  return runs[0].options.filter((option) => option.startsWith('--partition='));
};

describe('partition: auto', () => {
  test.each([
    [{}, 'main,gpu'],
    [{ time: '5h' }, 'main'],
    [{ nodes: 3 }, 'main,wide'],
    [{ gpus: ['v100:4', 'a100:4'], cpus: 'share' }, 'main,gpu'],
    [{ retry: { attempts: 2, on: ['preempted'] } }, 'main,gpu,scavenge'],
    [{ retry: { attempts: 2, on: ['failed'] } }, 'main,gpu'],
    [{ name: 'single' }, 'main'],
    [{ run: undefined, groups: { a: { run: 'true' }, b: { run: 'true', nodes: 2 } } }, 'main,wide'],
  ])('offers %j to %s', async (job, partitions) => {
    expect(await partitionOptions(job)).toEqual([`--partition=${partitions}`]);
  });

  test('says why no partition will do', async () => {
    await expect(partitionOptions({ time: '3d' })).rejects.toThrow(
      'only in partition scavenge, where it could be preempted',
    );
    await expect(partitionOptions({ cpus: 99 })).rejects.toThrow('has 99 CPUs: the most is 16');
  });

  test('says that a job without a time may get a short one', async () => {
    const { stderr } = await user.sortie(['run', '-p', 'auto', '--dry-run', '--', 'true']);
    expect(stderr).toContain('depends on where it starts: main 1d, gpu 4h.');
  });

  test('shows an estimate for each, starts in the one that has room, and `partitions` counts who waits', async () => {
    await lab.sh(`sbatch -p gpu -N 2 --exclusive -t 2:00:00 -o /dev/null --wrap 'sleep 600'`);
    await until(async () => (await lab.sh('squeue -h -t running')).stdout !== '', 'the GPU nodes to be taken');
    await lab.sh(`sbatch -p gpu --array=0-9:2%2 -t 5 --wrap true; sbatch -p gpu,wide -N 2 -w gpu01 -t 5 --wrap true`);
    const waiting = Object.fromEntries((await cluster.partitions()).map((each) => [each.name, each.waitingJobs]));
    expect(waiting).toMatchObject({ main: 0, gpu: 6, wide: 1 });
    await lab.sh('scancel --state=pending --me');

    const words = ['run', '--partition', 'auto', '--time', '10m'];
    const { stdout } = await user.sortie([...words, '--dry-run', '--', 'true']);
    expect(stdout).toMatch(/^Estimated start\n {2}main .*\n {2}gpu +in ~[12]h/m);
    expect((await user.sortie([...words, '--', 'printenv', 'SLURM_JOB_PARTITION'])).stdout).toBe('main\n');
  });

  test('is the partition of that name, where there is one', async () => {
    await lab.sh('scontrol create PartitionName=auto Nodes=cpu02');
    const other = await newUser(lab);
    const { stdout } = await other.sortie(['run', '-p', 'auto', '--', 'printenv', 'SLURM_JOB_PARTITION']);
    expect(stdout).toBe('auto\n');
  });
});
