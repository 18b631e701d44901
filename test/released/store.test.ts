// Today's client on a store that a release wrote. store/make.ts says what the runs did.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import type { User } from '../support/user.js';
import { RELEASES } from './releases.js';
import { readAnswers } from './store/answers.js';
import { fixtureFile, ROOT, restoreStore, rootOutside } from './store/fixture.js';

const lab = await sharedCluster();
const namesIn = (folder: string) => readdirSync(join(rootOutside(lab), 'lab', folder));
const logOf = async (user: User, ...args: string[]) => (await user.sortie(['logs', ...args])).stdout;

/** Sentences are free to be reworded, so only their presence counts. */
function withAnyWording(key: string, value) {
  const isSentence = ['reason', 'problem', 'message', 'hint'].includes(key) && typeof value === 'string';
  if (isSentence) return expect.any(String);
  return key === 'hints' ? expect.any(Array) : value;
}

// The tests share one path on the cluster, so they run one after another.
describe.for(RELEASES)('the store that %s wrote', { timeout: 300_000 }, (commit) => {
  const recorded = JSON.parse(readFileSync(fixtureFile(commit, 'answers.json'), 'utf8'), withAnyWording);
  const idOf = (name: string) => recorded.runs[name].status.id;

  test('is listed, read and pulled with the same answers', async () => {
    const answers = await readAnswers(await restoreStore(lab, commit));
    expect(answers).toMatchObject(recorded);
    // New fields are welcome, but a shipped file must not turn into a result.
    for (const [name, { pulled }] of Object.entries(recorded.runs)) {
      expect(Object.keys(answers.runs[name].pulled), name).toEqual(Object.keys(pulled));
    }
  });

  test('has runs that are found by key, experiment and Slurm id, and through the config that it wrote', async () => {
    const user = await restoreStore(lab, commit);
    const again = await user.json(['run', '--detach', '--experiment', 'study', '--key', 'baseline', '--', 'false']);
    expect(again).toMatchObject({ id: idOf('plain'), state: 'completed' });
    const study = await user.json(['ls', '--all', '--experiment', 'study']);
    expect(study.map(({ name }) => name)).toEqual(['sweep', 'plain']);
    const [slurmId] = recorded.runs.failed.status.slurmIds;
    expect(await user.json(['status', slurmId])).toMatchObject([{ id: idOf('failed') }]);

    const env = { SORTIE_CONFIG: fixtureFile(commit, 'config.yaml') };
    const onLogin = async (...args: string[]) => JSON.parse((await user.onLogin([...args, '--json'], { env })).stdout);
    expect(await onLogin('cluster', 'ls')).toMatchObject([
      { name: 'lab', ssh: null, root: ROOT },
      { name: 'spare', ssh: 'guest@login:22', preset: 'cedar', root: '$HOME/spare' },
    ]);
    expect(await onLogin('status', 'plain', '--on', 'lab')).toMatchObject([{ id: idOf('plain') }]);
  });

  test('has runs that are retried with their frozen code, checkpoints, links and environment', async () => {
    const user = await restoreStore(lab, commit);
    const names = ['failed', 'sweep', 'pipeline', 'cancelled', 'sharer', 'linked', 'retried'];
    const retried = await Promise.all(names.map((name) => user.json(['retry', name])));
    expect(retried).toMatchObject(names.map((name) => ({ id: idOf(name), state: 'completed' })));

    expect(await logOf(user, 'failed')).toBe('frozen code\nsaved\n');
    expect(await logOf(user, 'failed', '--attempt', '1')).toBe(recorded.runs.failed.logs);
    expect(await logOf(user, 'retried')).toBe('attempt 3\n');
    expect(await logOf(user, 'linked')).toBe('weights\n');
    expect(await logOf(user, 'sharer')).toBe(`built by ${idOf('builder')}\n`);
    const [sweep, pipeline] = await user.json(['status', 'sweep', 'pipeline']);
    expect(sweep.tasks.map(({ attempt }) => attempt)).toEqual([1, 2, 1]);
    expect((await user.json(['results', 'sweep'])).map(({ result }) => result.square)).toEqual([1, 4, 9]);
    expect(pipeline.jobs).toMatchObject({ prepare: { attempt: 1 }, train: { attempt: 2 } });
    expect(await logOf(user, 'evaluate')).toBe('evaluated\n');
  });

  test('has runs that take new code, and that new runs build on', async () => {
    const user = await restoreStore(lab, commit);
    const setup = { ...recorded.runs.builder.status.job.setup, inputs: ['requirements.txt'] };
    user.write({ 'code.txt': 'new code\n', 'requirements.txt': 'nothing\n', 'sortie.yaml': JSON.stringify({ setup }) });
    const dependent = ['--after', 'plain', '--link', 'model=run:plain/out/model'];
    const [synced, fresh, allocation] = await Promise.all([
      user.sortie(['retry', 'failed', '--sync']),
      user.sortie(['run', ...dependent, '--', 'sh', '-c', 'cat model $SORTIE_ENV/tool']),
      user.json(['up', 'allocation']),
    ]);
    expect(synced).toMatchObject({ code: 0, stdout: 'new code\nsaved\n' });
    expect(fresh).toMatchObject({ code: 0, stdout: `weights\nbuilt by ${idOf('builder')}\n` });
    expect(allocation.state).toBe('running');
    expect(allocation.id).not.toBe(idOf('allocation'));
    await user.sortie(['down', 'allocation']);
  });

  test('is emptied by rm, which keeps an environment until its last user goes', async () => {
    const user = await restoreStore(lab, commit);
    expect(await user.json(['rm', idOf('builder')])).toMatchObject([{ id: idOf('builder') }]);
    expect(namesIn('envs')).toHaveLength(1);

    const others = recorded.list.map(({ id }) => id).filter((id) => id !== idOf('builder'));
    expect(await user.sortie(['rm', ...others])).toMatchObject({ code: 0 });
    for (const folder of ['runs', 'live', 'envs']) expect(namesIn(folder), folder).toEqual([]);
    expect(namesIn('packs').filter((name) => /\.(tgz|sh)$/.test(name))).toEqual([]);
  });
});
