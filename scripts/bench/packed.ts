// Packed sweeps, from the submission to the last result, beside the tools that people use inside one job.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { benchUser } from './bench-user.js';
import { figure, heading, median, report, seconds } from './measure.js';

const REPEATS = 3;
const SIZE = ['--cpus', '4', '--workers', '1', '--slots', '4', '--folder', 'shared'];

export async function packed(lab, installed) {
  heading('Small tasks');
  const user = await benchUser(lab, installed);
  const sweep = (tasks: number) => [
    'run',
    '--name',
    `n${tasks}`,
    '--sweep',
    `n=range(${tasks})`,
    ...SIZE,
    '--',
    'true',
  ];
  // srun returns as its job ends, where `sbatch --wait` would look only now and then.
  const inOneJob = (command: string) => user.ssh(`srun -c 4 bash -c 'seq 5000 | ${command}'`);
  await user.cli(...sweep(10));
  await user.ssh('true');

  const [ours, parallel, xargs] = [[], [], []];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    ours.push(await seconds(() => user.cli(...sweep(5000))));
    parallel.push(await seconds(() => inOneJob('parallel -j 4 --joblog joblog true')));
    xargs.push(await seconds(() => inOneJob('xargs -n 1 -P 4 true')));
  }
  const work = '5,000 `true`, one worker of 4 slots';
  report({ work, baseline: '`parallel --joblog` in one job', target: 0.5 }, ours, parallel);
  report({ work: 'The same', baseline: '`xargs -P` in one job' }, ours, xargs);

  let clientMegabytes = 0;
  const cluster = watchClusterMemory(lab);
  const large = await seconds(async () => (clientMegabytes = await user.peakMegabytes(...sweep(100_000))));
  report({ work: '100,000 of them', baseline: '20 times the 5,000', target: 1 }, [large], [median(ours) * 20]);
  figure('Peak memory of the client', clientMegabytes, 'MB', 200);
  figure("Peak memory of sortie's processes on the cluster, together", await cluster.stop(), 'MB', 200);
  const [{ directory }] = await user.json(['ls', '--name', 'n100000']);
  const isOwn = (path) => !path.startsWith('work/');
  figure(
    "Files in the run's folder, besides the project",
    readdirSync(join(directory, '..'), { recursive: true }).filter(isOwn).length,
    '',
    1000,
  );

  figure('400 tasks of 1 s on 16 slots: time that the slots stand empty', await idlePercent(user), '%', 5);
}

/** Each task notes when its second began and ended. The worker's time runs from the first of those to the last. */
async function idlePercent(user) {
  const size = ['--cpus', '16', '--workers', '1', '--slots', '16', '--folder', 'shared'];
  await user.cli(
    'run',
    '--sweep',
    'n=range(400)',
    ...size,
    '--',
    'bash',
    '-c',
    'echo $EPOCHREALTIME; sleep 1; echo $EPOCHREALTIME',
  );
  const times = (await user.sortie(['logs'])).stdout.match(/\d+\.\d+/g).map(Number);
  return 100 * (1 - 25 / (Math.max(...times) - Math.min(...times)));
}

/** Adds up the proportional sizes of the cluster's bash processes, once a second. */
function watchClusterMemory(lab) {
  const script = `for p in /proc/[0-9]*; do [[ $(<$p/comm) == bash ]] && cat $p/smaps_rollup; done 2>/dev/null |
    sed -n 's/^Pss: *\\([0-9]*\\).*/\\1/p'`;
  let isWatching = true;
  let peak = 0;
  const watching = (async () => {
    while (isWatching) {
      const sizes = await Promise.all(['login', 'cpu01'].map((node) => lab.sh(`sleep 1; ${script}`, { node })));
      const kilobytes = sizes
        .flatMap(({ stdout }) => stdout.split('\n').map(Number))
        .reduce((sum, each) => sum + each, 0);
      peak = Math.max(peak, Math.round((kilobytes * 1024) / 1e6));
    }
  })();
  return {
    async stop() {
      isWatching = false;
      await watching;
      return peak;
    },
  };
}
