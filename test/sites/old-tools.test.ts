import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { newUser } from '../support/user.js';
import { tour } from './tour.js';

const lab = await startCluster({ oldTools: true });
const ssh = async (command: string) => (await runProcess('ssh', ['-F', lab.sshConfigFile, lab.host, command])).stdout;

test("the site's login shell is bash 4.4", async () => {
  expect(await ssh('echo "$BASH_VERSION"')).toMatch(/^4\.4\./);
});

test.for([
  ['/bin/bash', 'version 4.4.18'],
  ['bash', 'version 4.4.18'],
  ['stat', '(GNU coreutils) 8.31'],
  ['find', '(GNU findutils) 4.6.0'],
  ['tar', '(GNU tar) 1.32'],
  ['sed', '(GNU sed) 4.7'],
  ['gzip', 'gzip 1.10'],
])("the site's %s is %s, on the login node and in jobs", async ([program, version]) => {
  expect(await ssh(`${program} --version`)).toContain(version);
  expect(await ssh(`srun ${program} --version`)).toContain(version);
});

tour(lab, await newUser(lab));
