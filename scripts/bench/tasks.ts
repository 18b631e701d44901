// Sweeps whose tasks are Slurm jobs of their own, and what crosses the network beside a long queue.
import { countForks } from '../../test/support/forks.js';
import { benchUser } from './bench-user.js';
import { contest, figure, heading, median } from './measure.js';
import { startScheduling } from './speed.js';

const TASKS = 200;
const FOLLOWED = [120, 480];
const OTHER_JOBS = 5000;

const sweep = (count: number, ...command: string[]) => [
  ...['run', '--folder', 'shared', '--sweep', `n=range(${count})`, '--'],
  ...command,
];

export async function tasks(lab, installed) {
  heading('Unpacked tasks');
  await startScheduling(lab);
  const user = await benchUser(lab, installed);
  const carried = () => lab.link.uploadedBytes() + lab.link.downloadedBytes();
  const bytesOf = async (work: () => Promise<unknown>) => {
    const before = carried();
    await work();
    return carried() - before;
  };
  await user.ssh(`mkdir -p ${user.remote}`);

  // `sbatch --wait` looks only now and then, so each task leaves a line.
  const array = `cd ${user.remote}; : >ended; sbatch --array 1-${TASKS} --wrap 'echo >>ended'
    until [ "$(wc -l <ended)" = ${TASKS} ]; do sleep 0.05; done`;
  await contest({
    work: `${TASKS} \`true\` in a shared folder`,
    baseline: '`sbatch --array`',
    target: 2,
    repeats: 3,
    before: () => startScheduling(lab),
    ours: () => user.cli(...sweep(TASKS, 'true')),
    theirs: () => user.ssh(array),
  });

  const { byTask } = await countForks(lab, () => user.cli('run', '--parallel', '1', ...sweep(5, 'true').slice(1)));
  figure('Forks of each task after the first, with those of the login profile', median(byTask), 'forks', 20);

  for (const count of FOLLOWED) {
    const bytes = await bytesOf(() => user.cli(...sweep(count, 'echo', '{n}')));
    figure(`Following ${count} tasks that print a line, for each task`, Math.round(bytes / count), 'bytes', 1000);
  }

  heading(`One run beside ${OTHER_JOBS.toLocaleString('en')} other jobs`);
  await lab.sh(`seq ${OTHER_JOBS} | xargs -P 2 -I N sbatch -Q --hold -o /dev/null -J other-N --wrap true`);
  const { id } = await user.json(['run', '-d', '--', 'sh', '-c', 'echo started; sleep 600']);
  // The shared listing is renewed every ten seconds.
  while ((await user.json(['ls'])).length < OTHER_JOBS);
  figure('By hand: `ssh squeue --me`', (await bytesOf(() => user.ssh('squeue --me'))) / 1000, 'KB');
  for (const command of ['status', 'logs', 'cancel']) {
    figure(`\`${command}\``, (await bytesOf(() => user.cli(command, id))) / 1000, 'KB', 20);
  }
  await startScheduling(lab);
  await user.cleanup();
}
