import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

test('pull fetches what the run made or changed', async () => {
  const user = await newUser(await sharedCluster());
  user.write({ 'same.txt': 'same', 'edited.txt': 'a' });
  const script = 'echo b >>edited.txt; mkdir out; head -c 9000000 /dev/urandom >out/big; ln -s out/big latest';
  const run = await user.json(['run', '--', 'bash', '-c', script]);
  const { files } = await user.json(['pull', run.id]);
  expect(files?.map(({ path }) => path)).toEqual(['edited.txt', 'latest', 'out/big']);
  expect(readFileSync(join(user.project, run.id, 'latest')).equals(readFileSync(join(run.directory, 'out/big')))).toBe(
    true,
  );
  expect(await user.json(['pull', run.id])).toMatchObject({ files: [], unchanged: 3 });
});
