import { test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';
import { mishapsOf, survivesMishaps } from './packed.js';

const SEED = Number(process.env.SORTIE_CHAOS_SEED ?? 1);

test('each packed task completes once, whatever happens to its workers', { timeout: 900_000 }, async () => {
  const lab = await startCluster();
  await survivesMishaps(lab, await newUser(lab), mishapsOf(SEED, 8));
});
