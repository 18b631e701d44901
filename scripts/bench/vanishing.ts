// How long a client's processes outlast it on the login node.
import { setTimeout as sleep } from 'node:timers/promises';
import { startLoginNode } from '../../test/faults/login-node.js';
import { newUser, until } from '../../test/support/user.js';
import { figure, heading, seconds } from './measure.js';

export async function vanishing(lab, installed) {
  heading('A follower vanishes');
  for (const fault of ['is killed', 'falls silent']) {
    const login = await startLoginNode(lab);
    login.link.setRtt(80);
    const user = await newUser(lab, { cli: installed.command, cluster: login.config });
    const follower = user.start(['run', '--', 'bash', '-c', 'echo up; sleep 200']);
    await until(() => follower.stdout && login.processes().length > 0, 'the job to be followed');
    if (fault === 'falls silent') login.link.freeze();
    follower.kill('SIGKILL');
    const lingering = await seconds(async () => {
      // Not `until`, whose pauses grow to half a second.
      for (let looks = 0; looks < 2400 && login.processes().length > 0; looks++) await sleep(50);
    });
    figure(`Nothing is left on the login node after it ${fault}`, lingering, 's', 30);
    login.link.thaw();
    await user.cleanup();
  }
}
