import { expect, test } from 'vitest';
import { awkwardTexts } from '../support/awkward-texts.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

test('any text in a request reaches the login node unchanged', async () => {
  const cluster = await (await newUser(await sharedCluster())).connect();
  const { stdout } = await cluster.exec(['printf', '%s\\0', ...awkwardTexts]);
  expect(stdout.split('\0').slice(0, -1)).toEqual(awkwardTexts);
});
