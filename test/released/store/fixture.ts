// A store that a release wrote, kept in store/COMMIT/ with the release's config file and its answers about the runs.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Lab } from '../../support/cluster.js';
import { must } from '../../support/package.js';
import { repository } from '../../support/repository.js';
import { newUser } from '../../support/user.js';

/**
 * A store holds its own absolute path, in links and environments. Every test cluster mounts its own directory at
 * /run/cluster, so this path is the same on each of them, and shared by none.
 */
export const ROOT = '/run/cluster/released-root';

/** The same folder as seen from outside the cluster. */
export const rootOutside = (lab: Lab) => join(lab.directory, 'released-root');

export const fixtureFile = (commit: string, name: string) => join(repository, 'test/released/store', commit, name);

/** Replaces whatever is at ROOT, so a cluster serves one such user at a time. */
export async function restoreStore(lab: Lab, commit: string, options: { cli?: string } = {}) {
  const root = rootOutside(lab);
  rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  mkdirSync(root);
  await must('tar', ['-xzpf', fixtureFile(commit, 'store.tar.gz'), '--no-same-owner', '-C', root]);
  return newUser(lab, { ...options, cluster: { root: ROOT } });
}

export async function archiveStore(lab: Lab, commit: string) {
  // The POSIX format keeps file times to the nanosecond, which is how a run tells shipped files from its results.
  const format = ['--format=posix', '--pax-option=delete=atime,delete=ctime', '--sort=name'];
  const anonymous = ['--owner=0', '--group=0', '--numeric-owner'];
  await must('tar', [
    '-czf',
    fixtureFile(commit, 'store.tar.gz'),
    ...format,
    ...anonymous,
    '-C',
    rootOutside(lab),
    '.',
  ]);
}
