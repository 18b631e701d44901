// Debian sid changes daily, so this is no part of `npm run test:sites`.
import { expect, test } from 'vitest';
import { startCluster } from '../../support/cluster.js';
import { newUser } from '../../support/user.js';
import { tour } from '../tour.js';

const lab = await startCluster({ slurm: 'newest', accounting: true });
const [, version] = /Version=(\S+)/.exec((await lab.sh('scontrol show node gpu01')).stdout);

test(`the site's Slurm, ${version}, is 26.05 or later`, () => {
  expect(Number.parseFloat(version)).toBeGreaterThanOrEqual(26.05);
});

tour(lab, await newUser(lab));
