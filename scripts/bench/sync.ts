// What `--sync` adds to a relaunch.
import { benchUser } from './bench-user.js';
import { contest, heading } from './measure.js';
import { startScheduling, stopScheduling } from './speed.js';

export async function syncing(lab, installed) {
  heading('`run -d --workdir remote:PATH --sync`, after editing two files');
  await stopScheduling(lab);
  for (const project of [{ files: 1000 }, { files: 10_000, bytes: 200 }]) {
    const user = await benchUser(lab, installed, project);
    // A project of its own, so that each side builds on its own last launch. Both are edited before each launch.
    const other = await benchUser(lab, installed, project);
    const shared = {
      work: `${project.files.toLocaleString('en-US')} files`,
      before: () => [user.edit(), other.edit()],
      ours: () => user.cli('run', '-d', '--workdir', `remote:${user.remote}-synced`, '--sync', '--', 'true'),
    };
    await contest({ ...shared, baseline: '`run -d`', theirs: () => other.cli('run', '-d', '--', 'true') });
    await contest({ ...shared, baseline: '`rsync -az`, then `ssh sbatch`', target: 1, theirs: other.launchByHand });
    await Promise.all([user.cleanup(), other.cleanup()]);
  }
  await startScheduling(lab);
}
