// Sites purge scratch space file by file. What is left of a run stays within reach, and nothing runs on wrong input.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { slurmStateOf } from './controller.js';
import { type LoginNode, startLoginNode } from './login-node.js';

const lab = await startCluster();
const damaged = { reason: expect.stringContaining('damaged') };
const ownRuns = async (login: LoginNode) => (await login.json(['ls'])).filter(({ kind }) => kind !== 'foreign');
const purge = (login: LoginNode, pattern: string) => lab.sh(`cd ${login.store} && rm -f ${pattern}`);
const purgeRecords = (login: LoginNode) =>
  lab.sh(
    `find ${login.store} -type f ! -name checkpoint ! -name log -delete; find ${login.store} -mindepth 1 -type d -empty -delete`,
  );

describe.concurrent('a run that has lost its records', () => {
  test('is listed as damaged, and can be pulled and removed', async () => {
    const login = await startLoginNode(lab);
    const { id } = await login.json(['run', '--name', 'train', '--', 'bash', '-c', 'echo 7 >checkpoint; echo saved']);
    await until(() => !existsSync(join(login.store, 'live', id)));
    await purgeRecords(login);

    await until(async () => (await ownRuns(login))[0].done);
    expect(await ownRuns(login)).toMatchObject([{ id, state: 'unknown', ...damaged }]);
    expect(await login.json(['status', 'train'])).toMatchObject([{ id, ...damaged }]);
    expect(await login.sortie(['logs', id])).toMatchObject({ code: 0, stdout: 'saved\n' });
    expect((await login.sortie(['pull', id, '--to', 'out'])).code).toBe(0);
    expect(readFileSync(join(login.project, 'out/checkpoint'), 'utf8')).toBe('7\n');
    expect(await login.json(['retry', id])).toMatchObject({ error: { message: expect.stringContaining('damaged') } });
    expect(await login.json(['rm', '--older-than', '1h', '--yes'])).toEqual([]);
    expect(await login.json(['rm', id])).toMatchObject([{ id }]);
    expect(existsSync(join(login.store, 'runs', id))).toBe(false);
  });

  test('while it runs is live, and can be cancelled', async () => {
    const login = await startLoginNode(lab);
    const { id, slurmIds } = await login.json([
      'run',
      '-d',
      '--',
      ...login.recordingJob('ran', 'touch checkpoint; sleep 600'),
    ]);
    await until(() => existsSync(join(login.store, 'runs', id, 'work/checkpoint')));
    await purgeRecords(login);
    expect(await ownRuns(login)).toMatchObject([{ id, state: 'running', done: false, slurmIds, ...damaged }]);
    expect(await login.json(['rm', id])).toMatchObject({ error: { code: 'conflict' } });
    expect((await login.sortie(['cancel', id])).code).toBe(0);
    await until(async () => (await slurmStateOf(lab, slurmIds[0])) === 'CANCELLED');
    expect(await login.json(['rm', id])).toMatchObject([{ id }]);
  });
});

describe.concurrent('a purge of single files', () => {
  test('does not hide a running job from ls or cancel', async () => {
    const login = await startLoginNode(lab);
    const { id, slurmIds } = await login.json(['run', '-d', '--', ...login.recordingJob('ran', 'sleep 600')]);
    await until(() => login.lines('ran').length > 0);
    await purge(login, `index live/* runs/${id}/queued.*`);
    expect(await ownRuns(login)).toMatchObject([{ id, state: 'running' }]);
    await login.json(['cancel', id]);
    await until(async () => (await slurmStateOf(lab, slurmIds[0])) === 'CANCELLED');
    expect(login.calls('sbatch')).toHaveLength(1);
  });

  test('does not make a failed pipeline complete', async () => {
    const login = await startLoginNode(lab);
    login.write({ 'sortie.yaml': JSON.stringify({ name: 'two', jobs: { a: { run: 'true' }, b: { run: 'false' } } }) });
    const { id, jobs } = await login.json(['run']);
    await purge(login, `runs/${id}/related`);
    expect(await login.json(['status', id])).toMatchObject([{ state: 'failed' }]);
    await lab.sh(`rm -r ${login.store}/runs/${jobs.b.id}`);
    expect(await login.json(['status', id])).toMatchObject([{ state: 'failed', ...damaged }]);
    await purge(login, `runs/${id}/run.json`);
    await until(async () => (await ownRuns(login)).every(({ done }) => done));
    expect(await login.json(['rm', id, jobs.a.id])).toHaveLength(2);
  });

  test.for([
    ['params', 'parameters are gone'],
    ['secrets', 'secrets are gone'],
    ['plan.1', 'was not started'],
    ['packs/*.sh', 'was not started'],
  ])('makes a queued sweep that has lost %s fail, and say so', async ([file, words]) => {
    const login = await startLoginNode(lab);
    const flags = ['-d', '--sbatch', 'hold', '--sweep', 'x=1,2', '--secret', 'HOME'];
    const { id, slurmIds } = await login.json(['run', ...flags, '--', ...login.recordingJob('ran')]);
    await purge(login, `runs/${id}/${file}`);
    await lab.sh(`scontrol release ${slurmIds[0]}`);
    expect(await login.json(['wait', id])).toMatchObject([
      { counts: { failed: 2 }, reason: expect.stringContaining(words) },
    ]);
    expect(login.lines('ran')).toEqual([]);
  });
});
