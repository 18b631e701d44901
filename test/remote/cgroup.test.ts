// Reading a job's cgroups, from folders that are laid out as Slurm and the kernel do it.
import { describe, expect, test } from 'vitest';
import { newStore } from './store.js';

const MIB = 2 ** 20;
const FIND = 'SLURM_JOB_ID=7; find_cgroups membership "$PWD/mount"';

function storeWith(membership: string, files: Record<string, Record<string, string | number>>) {
  const store = newStore();
  store.write({ membership });
  for (const [folder, contents] of Object.entries(files)) {
    for (const [name, text] of Object.entries(contents)) store.write({ [`mount/${folder}/${name}`]: `${text}\n` });
  }
  return store;
}

describe('version 2', () => {
  const stat = (anon: number, faults: number, file = 0) =>
    `anon ${anon * MIB}\nanon_thp 9\nfile ${file * MIB}\nshmem 0\npgfault ${faults * 256}`;
  const step = {
    'memory.stat': stat(10, 10),
    'memory.current': 10 * MIB,
    'memory.peak': 10 * MIB,
    'memory.events': 'oom 4\noom_kill 1\noom_group_kill 0',
    'cpu.stat': 'usage_usec 2500000',
  };
  const storeOf = (job: string) =>
    storeWith(`0::/scope/${job}/step_0/user/task_1\n`, { [`scope/${job}/step_0`]: step });

  test.for([
    ['job_7', '2500'],
    ['sEKNKTV3WPV500', '2500'],
    ['job_8', 'none'],
  ])('in the folder %s, the CPU time of job 7 is %s', async ([job, answer]) => {
    const script = `${FIND}; time=none; has_cpu_cgroup && read_cgroup_cpu time step; echo $time`;
    expect(await storeOf(job).output(script)).toBe(answer);
  });

  test('a kill from before the attempt does not count', async () => {
    const script = `${FIND}; has_memory_kill step; echo $?
      echo 'oom_kill 2' >mount/scope/job_7/step_0/memory.events; has_memory_kill step; echo $?`;
    expect(await storeOf('job_7').output(script)).toBe('1\n0');
  });

  test.for([
    // In MB: the program's own pages now, cached files, all pages, their high-water mark, the pages touched, the peak.
    ['memory that is held', 200, 0, 200, 200, 200, 200],
    ['memory that came and went', 10, 0, 10, 310, 310, 310],
    ['memory that is just being freed', 10, 0, 310, 310, 310, 310],
    ['a cached file', 10, 300, 310, 310, 900, 10],
    ['a file that came and went', 10, 0, 10, 310, 12, 12],
  ] as const)('the peak after %s', async ([, anon, file, current, highWater, faults, peak]) => {
    const script = `${FIND}; start_memory step; STATE_PAGE_BYTES=4096; cd mount/scope/job_7/step_0
      echo '${stat(anon, faults, file)}' >memory.stat
      echo ${current * MIB} >memory.current; echo ${highWater * MIB} >memory.peak
      sample_cgroup_memory step; echo $((STATE_MEMORY_PEAK_BYTES >> 20))`;
    expect(await storeOf('job_7').output(script)).toBe(`${peak}`);
  });
});

test('version 1 gives memory without the cache, CPU time, and the kills in any task', async () => {
  const step = 'slurm/uid_1/job_7/step_batch';
  const store = storeWith(`5:cpu,cpuacct:/${step}/task_0\n4:memory:/${step}/task_0\n3:freezer:/${step}\n0::/\n`, {
    [`memory/${step}`]: {
      'memory.stat': 'rss 0\ntotal_cache 700\ntotal_rss 100\ntotal_inactive_file 400\ntotal_active_file 250',
      'memory.kmem.usage_in_bytes': 20,
      'memory.max_usage_in_bytes': 900,
      'memory.oom_control': 'oom_kill_disable 0\nunder_oom 0\noom_kill 0',
    },
    [`cpu,cpuacct/${step}`]: { 'cpuacct.usage': 3e9 },
  });
  store.write({ [`mount/memory/${step}/task_0/memory.oom_control`]: 'oom_kill 0\n' });
  const script = `${FIND}; read_cgroup_memory needed cache most _ step 4096; read_cgroup_cpu time step
    has_memory_kill step; echo $needed $cache $most $time $?
    echo 'oom_kill 1' >mount/memory/${step}/task_0/memory.oom_control; has_memory_kill step; echo $?`;
  expect(await store.output(script)).toBe('150 670 900 3000 1\n0');
});
