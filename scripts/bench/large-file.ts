// What a small change to a large file costs.
import { randomBytes } from 'node:crypto';
import { benchUser } from './bench-user.js';
import { figure, heading, seconds } from './measure.js';
import { startScheduling, stopScheduling } from './speed.js';

export async function largeFile(lab, installed) {
  heading('One byte changed in a 60 MB file');
  await stopScheduling(lab);
  const user = await benchUser(lab, installed, { files: 50 });
  // Random bytes, like a model's weights, do not shrink when they are compressed.
  const weights = randomBytes(60e6);
  const sent = async (work: string, action: () => Promise<void>) => {
    weights[30e6]++;
    user.write({ 'weights.bin': weights });
    const before = lab.link.uploadedBytes();
    const took = await seconds(action);
    figure(`${work}: bytes sent`, (lab.link.uploadedBytes() - before) / 1e6, 'MB');
    figure(`${work}: time`, took, 's');
  };
  const relaunch = (...flags: string[]) => user.cli('run', '-d', ...flags, '--', 'true');
  const rsync = () => user.rsync('-az', '--exclude=.git', './', `${lab.host}:${user.remote}/`);

  user.write({ 'weights.bin': weights });
  await relaunch();
  await rsync();
  await sent('Relaunch', relaunch);
  await sent('`rsync -az` alone', rsync);
  await sent('Relaunch, with the file in `links`', () =>
    relaunch('--link', `weights.bin=~/${user.remote}/weights.bin`),
  );
  await user.cleanup();
  await startScheduling(lab);
}
