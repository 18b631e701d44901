// Steps and terminals at sites that restrict them.
import { describe, expect, test } from 'vitest';
import { hostPid } from '../../src/sandbox/instance.js';
import { startCluster, until } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { onTerminal } from '../support/terminal.js';
import { newUser } from '../support/user.js';
import { startLoginNode } from './login-node.js';

const lab = await startCluster();

/** A process loses its rights in the node's namespaces when it starts a program, so this one calls mount itself. */
const REMOUNT_TMP = `import ctypes, os, sys
libc = ctypes.CDLL(None)
for fd in [os.open(f'/proc/{sys.argv[1]}/ns/{name}', os.O_RDONLY) for name in ('user', 'mnt')]:
    assert libc.setns(fd, 0) == 0
NOEXEC, REMOUNT, BIND = 8, 32, 4096
assert libc.mount(None, b'/tmp', None, NOEXEC | REMOUNT | BIND, None) == 0`;

describe.concurrent('a site', () => {
  test('that refuses --mem runs exec and run --in', async () => {
    const login = await startLoginNode(lab);
    const filter = `for word; do [[ $word != --mem=* ]] || { echo "error: use --mem-per-cpu" >&2; exit 1; }; done
      [[ -z $SLURM_MEM_PER_NODE ]] || exit 1`;
    for (const command of ['sbatch', 'srun']) login.wrap(command, filter);
    await login.json(['up', 'box', '-N', '2', '--cpus', '2', '--memory', '1G']);
    expect(await login.sortie(['exec', 'box', '--', 'echo', 'inside'])).toMatchObject({ code: 0, stdout: 'inside\n' });
    for (const flags of [[], ['--memory', '1G']]) {
      const ended = await login.sortie(['run', '--in', 'box', ...flags, '--', 'echo', 'step']);
      expect(ended).toMatchObject({ code: 0, stdout: 'step\n' });
    }
    const once = await login.json(['run', '--in', 'box', '-N', '2', '--once', '--', 'true']);
    expect(once).toMatchObject({ error: { code: 'invalid_job', hint: expect.stringContaining('sortie exec') } });
  });

  test("that mounts the nodes' /tmp noexec runs batch scripts", async () => {
    const hardened = await startCluster();
    const remounted = await runProcess('python3', ['-c', REMOUNT_TMP, `${hostPid(hardened.directory, 'cpu01')}`]);
    expect(remounted).toMatchObject({ code: 0 });
    const user = await newUser(hardened);
    user.write({ 'job.sh': '#!/bin/bash -e\n#SBATCH -w cpu01\n[ "$1" = again ] || exec "$0" again\necho ran\n' });
    expect(await user.sortie(['run', 'job.sh'])).toMatchObject({ code: 0, stdout: 'ran\n' });
  });

  test("with two login nodes gives a shell when sshd's sessions are used up", async () => {
    const site = await startCluster({ loginNodes: 2, sshdConf: ['MaxSessions 2'] });
    const user = await newUser(site);
    await user.json(['up', 'box']);
    const holder = user.start(['exec', 'box', '--', 'sh', '-c', 'echo holding; sleep 600']);
    await until(() => holder.stdout === 'holding\n');
    const shell = await onTerminal(user, ['shell', 'box']);
    shell.stdin.write('echo "on $SLURMD_NODENAME"; exit 7\n');
    expect(await shell.ended).toMatchObject({ code: 7, stdout: expect.stringContaining('on cpu01') });
  });
});
