// What made the runs that the first release stored.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fixtureFile } from '../released/store/fixture.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';
import { outputOf, treeOf } from './provenance-support.js';

const lab = await sharedCluster();

test('runs of the first release show their command, and are compared, repeated and exported', async () => {
  const user = await newUser(lab);
  // Nothing here needs the links and environments that hold the store's first path.
  mkdirSync(user.root);
  execFileSync('tar', ['-xzf', fixtureFile('c763d44', 'store.tar.gz'), '--no-same-owner', '-C', user.root]);
  const cluster = await user.connect();
  const runs = (await cluster.list({ all: true })).filter(({ kind }) => kind !== 'foreign');
  const commands = Object.fromEntries(runs.map(({ name, command }) => [name, command]));
  expect(commands).toMatchObject({
    inside: "sh -c 'cat code.txt | tee copy'",
    sweep: expect.stringMatching(/^cat code.txt; echo \$n/),
    pipeline: expect.stringMatching(/^prepare: echo prepared > out\ntrain: .*\nevaluate: echo evaluated$/),
    allocation: undefined,
  });

  const [plain, sweep] = await Promise.all([cluster.get('plain'), cluster.get('sweep')]);
  expect((await sweep.status()).command).toBe(commands.sweep);
  expect(await plain.diff(sweep)).toMatchObject({ files: [], settings: ['run', 'sweep'] });
  const to = join(user.home, 'code');
  await plain.pull({ code: true, to });
  expect(treeOf(to)).toMatchObject({ 'code.txt': 'frozen code\n', 'data/edited.txt': 'as shipped\n' });

  const again = await cluster.submit({ sweep: { n: [5] } }, { from: 'sweep', cwd: user.project });
  expect(await outputOf(again, 0)).toBe('frozen code\n');
  expect(await again.results()).toMatchObject([{ result: { square: 25 } }]);

  const { file } = await (await cluster.get('pipeline')).export({ to: join(user.home, 'pipeline.tar.gz') });
  execFileSync('tar', ['-xzf', file, '--strip-components=1', '-C', user.project]);
  const plan = await cluster.plan({}, { cwd: user.project });
  expect(plan.runs.map(({ name }) => name)).toEqual(['prepare', 'train', 'evaluate']);
  expect(plan.files.map(({ path }) => path)).toEqual(Object.keys(treeOf(to)).sort());
});
