import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { limitSubmittedJobs } from '../faults/controller.js';
import { startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

test('each job that another job queues gets the environment of its own run', async () => {
  const lab = await startCluster({ accounting: true });
  await limitSubmittedJobs(lab, 5);
  await lab.sh('echo "export PROFILE=profile" >>~/.profile');
  const user = await newUser(lab, { cluster: { defaults: { memory: '50M' } } });
  user.write({ 'task.sh': 'until [ -e go ]; do sleep 0.2; done; echo "$1 MINE=$MINE PROFILE=$PROFILE" >>seen' });
  // The sweep does not fit in the queue, so its own tasks queue the rest of it, and then the runs that wait for it.
  const { code, stderr } = await user.shellOnLogin(`set -e
    MINE=first sortie run -d --here --name big --sweep 'n=range(0,6)' -- bash task.sh big
    MINE=second sortie run -d --here --after big -- bash task.sh other
    MINE=third sortie run -d --workdir remote:. --after big -- bash task.sh plain`);
  expect(code, stderr).toBe(0);
  user.write({ go: '' });

  const file = join(user.project, 'seen');
  const seen = () => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n').sort() : []);
  await until(() => seen().length === 8, 'all jobs');
  expect(seen()).toEqual([
    ...Array(6).fill('big MINE=first PROFILE='),
    'other MINE=second PROFILE=',
    'plain MINE= PROFILE=profile',
  ]);
});
