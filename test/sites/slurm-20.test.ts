import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';
import { tour } from './tour.js';

const lab = await startCluster({ slurm: '20', accounting: true });

test("the site's commands, controller and nodes are Slurm 20.11", async () => {
  expect((await lab.sh('sbatch --version')).stdout).toMatch(/ 20\.11\./);
  expect((await lab.sh('scontrol show config')).stdout).toMatch(/^SLURM_VERSION += 20\.11\./m);
  expect((await lab.sh('scontrol show node gpu01')).stdout).toMatch(/ Version=20\.11\b/);
});

tour(lab, await newUser(lab), { stepsShareGpus: false });
