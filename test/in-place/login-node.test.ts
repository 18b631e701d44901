// What docs/administrators.md promises.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await startCluster();
const leftovers = async () => (await lab.sh('ls -d /tmp/sortie-$UID /dev/shm/sortie*')).stdout;
const untilSessionsEnd = () => until(async () => (await lab.sh('ls -d /tmp/sortie-$UID/*/')).code !== 0);

test('a logout leaves nothing in /tmp, unless another process is using it', async () => {
  const [user, other] = await Promise.all([newUser(lab), newUser(lab)]);
  const follower = other.start(['exec', '--login', '--', 'sh', '-c', 'echo up; read line; echo "$line"']);
  await until(() => follower.stdout, 'the other process');
  await user.sortie(['run', '--', 'true']);
  expect((await user.sortie(['cluster', 'logout'])).stderr).toContain('another sortie process of yours is using it');
  follower.stdin.end('unharmed\n');
  expect(await follower.ended).toMatchObject({ code: 0, stdout: 'up\nunharmed\n' });

  await user.sortie(['ls']);
  await untilSessionsEnd();
  // As a session that was killed leaves it.
  await lab.sh(`cd /tmp/sortie-$UID && mkdir killed && sh -c 'echo $$' >killed/pid`);
  expect(await user.sortie(['cluster', 'logout'])).toMatchObject({
    code: 0,
    stderr: 'Closed the connection to lab.\n',
  });
  expect(await leftovers()).toBe('');
  expect(existsSync(join(user.env.XDG_RUNTIME_DIR, 'sortie'))).toBe(false);

  // The connection that is still open finds its program gone.
  expect((await other.sortie(['ls'])).code).toBe(0);
  await untilSessionsEnd();
  await user.onLogin(['cluster', 'logout']);
  expect(await leftovers()).toBe('');
});

test('an answer that is deleted from /tmp does not pass for an empty one', async () => {
  const user = await newUser(lab);
  await user.sortie(['ls']);
  const undo = lab.wrap('scontrol', 'rm -rf /tmp/sortie-$UID/*/; exec "$REAL" "$@"');
  const { error } = await user.json(['nodes']).finally(undo);
  expect(error.message).toContain('The answer was lost');
});

test('a site can forbid tunnels', async () => {
  writeFileSync(join(lab.home, '.bash_profile'), 'export SORTIE_NO_TUNNELS=1\n');
  const user = await newUser(lab);
  const allocation = await (await user.connect()).up({ name: 'dev' }, { cwd: user.project });
  const forbidden = { code: 'refused', message: expect.stringContaining('does not allow tunnels') };
  await expect(allocation.dial(8888)).rejects.toMatchObject(forbidden);
  await expect(allocation.expose(8888)).rejects.toMatchObject(forbidden);
  expect((await user.sortie(['ssh-proxy', 'dev'])).stderr).toContain('does not allow tunnels');
  expect((await user.sortie(['exec', 'dev', '--', 'echo', 'works'])).stdout).toBe('works\n');
});
