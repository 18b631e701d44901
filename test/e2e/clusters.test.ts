import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { connectAll, submit } from '../../src/index.js';
import { startCluster, type TestCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

let full: TestCluster;
let free: TestCluster;
beforeAll(async () => {
  // Not the shared cluster: other tests' queued jobs would push its estimates back.
  [full, free] = await Promise.all([startCluster({ name: 'full' }), startCluster({ name: 'free' })]);
  await full.sh(`for _ in 1 2 3 4; do sbatch --exclusive -t 60 -o /dev/null --wrap 'sleep 3600'; done`);
  await until(async () => (await full.sh('squeue -h -t running | wc -l')).stdout === '4\n', 'the cluster to fill');
});

test('a job goes to the cluster that can start it first, and its id finds it again', async () => {
  const user = await newUser({ full, free });
  user.write({ 'job.yaml': 'cluster: [full, free]\nrun: echo placed\n' });
  const { code, stdout, stderr } = await user.sortie(['run', 'job.yaml']);
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'placed\n' });
  expect(stderr).toMatch(/Chose free, which can start it now; full in about \d+[hm]/);

  const runs = (await user.json(['ls'])).filter(({ kind }) => kind === 'job');
  expect(runs).toMatchObject([{ cluster: 'free', name: 'job' }]);
  expect((await user.json(['status', 'job'])).error).toMatchObject({
    code: 'not_found',
    hint: 'Did you mean free:job?',
  });
  rmSync(join(user.env.XDG_CACHE_HOME, 'sortie/recent-runs.json'));
  expect((await user.sortie(['logs', runs[0].id])).stdout).toBe('placed\n');
  expect((await user.sortie(['logs', 'free:job'])).stdout).toBe('placed\n');

  const refused = await user.json(['run', '--on', 'full,free', '--gpus', 'h900:1', '--', 'true']);
  expect(refused.error).toMatchObject({ code: 'refused', message: expect.stringMatching(/full: .*a100.*\n.*free: /) });
  const keyed = await user.json(['run', '--on', 'full,free', '--key', 'k', '--', 'true']);
  expect(keyed.error.message).toContain('needs one cluster');
});

test('the library chooses and lists in the same way', async () => {
  const user = await newUser({ full, free });
  await user.connect();
  const run = await submit({ cluster: ['full', 'free'], run: ['true'], workdir: false }, { cwd: user.project });
  expect(await run.wait()).toMatchObject({ cluster: 'free', state: 'completed' });
  const all = await connectAll();
  expect((await all.list()).map(({ id }) => id)).toContain(run.id);
  expect((await all.get(run.id)).id).toBe(run.id);
  await all.close();
});

test('clusters that hang or need a login cost a note, never a failure', async () => {
  const user = await newUser({ full, free });
  user.write({ keyless: `PubkeyAuthentication no\n${readFileSync(free.sshConfigFile, 'utf8')}` });
  const locked = { ssh: { ...free.config.ssh, configFile: join(user.project, 'keyless') } };
  writeFileSync(user.env.SORTIE_CONFIG, JSON.stringify({ default: 'full', clusters: { ...user.configs, locked } }));
  full.link.freeze();
  try {
    const [gpus, ran] = await Promise.all([
      user.sortie(['gpus', '--json']),
      user.sortie(['run', '-d', '--on', 'full,locked,free', '--', 'true']),
    ]);
    expect(new Set(JSON.parse(gpus.stdout).map(({ cluster }) => cluster))).toEqual(new Set(['free']));
    for (const { code, stderr } of [gpus, ran]) {
      expect(code).toBe(0);
      expect(stderr).toMatch(/Leaving out full.*did not answer/);
      expect(stderr).toContain('sortie cluster login locked');
    }
    rmSync(join(user.env.XDG_CACHE_HOME, 'sortie/recent-runs.json'));
    expect((await user.sortie(['wait', ran.stdout.trim()])).code).toBe(0);
  } finally {
    full.link.thaw();
  }
});
