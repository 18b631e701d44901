import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Job } from '../../src/spec/types.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const user = await newUser(await sharedCluster());
const cluster = await user.connect();
const submit = (job: Job) => cluster.submit({ memory: '50M', ...job }, { cwd: user.project });
const paths = (files) => files.map(({ path }) => path);
const outside = (name: string) => join(user.home, name);
const paramsIn = (...folder: string[]) => JSON.parse(readFileSync(join(...folder, '.sortie-params.json'), 'utf8'));

const ODD_VALUE = 'a "b"\tc é';
const train = await submit({
  name: 'train',
  experiment: 'study',
  run: 'mkdir -p out/deep; touch eval a.pt out/{a,deep/b.pt}',
});
const evaluate = await submit({ name: 'eval', experiment: 'study', run: 'touch score' });
const grid = await submit({ name: 'grid', sweep: { n: [1, 2, 3], text: [ODD_VALUE] }, run: 'touch made' });
const packed = { sweep: { s: ['x', 'y'] }, taskId: 's', workers: 1, run: 'touch made' };
const flow = await submit({ name: 'flow', experiment: 'study', jobs: { packed } });
await Promise.all([train, evaluate, grid, flow].map((run) => run.wait()));

describe.concurrent('pull', () => {
  test('takes a later word for a path if the first run has it, and else for a run', async () => {
    expect(await user.json(['pull', 'train', 'eval', '--list'])).toEqual([{ path: 'eval', size: 0 }]);
    const to = outside('two');
    expect(await user.json(['pull', 'eval', 'train', 'score', 'out/a', '--to', to])).toEqual([
      { run: evaluate.id, directory: join(to, evaluate.id), files: [{ path: 'score', size: 0 }], unchanged: 0 },
      { run: train.id, directory: join(to, train.id), files: [{ path: 'out/a', size: 0 }], unchanged: 0 },
    ]);
    expect((await user.json(['pull', 'eval', 'typo'])).error.message).toMatch(/no file or folder typo/);
    const lacking = cluster.pull(['train', 'eval'], { to, paths: ['score', 'typo'] });
    await expect(lacking).rejects.toThrow(/None of these runs has a file or folder typo/);
  });

  test("fetches an experiment's runs, with a pipeline's jobs only once", async () => {
    const listed = await user.json(['pull', '--experiment', 'study', '--list', '--path', 'made', '--path', 'score']);
    const inFlow = ['x', 'y'].map((id) => `${flow.id}/packed/task-${id}/made`);
    expect(paths(listed).sort()).toEqual([`${evaluate.id}/score`, ...inFlow]);
    const to = outside('study');
    await cluster.pull({ experiment: 'study' }, { to });
    expect(readdirSync(to).sort()).toEqual([evaluate.id, flow.id, train.id]);
    expect(paramsIn(to, flow.id, 'packed/task-y')).toEqual({ s: 'y' });
  });

  test('goes on with the other runs when one has a conflict', async () => {
    const to = outside('conflict');
    user.write({ [join(to, train.id, 'eval')]: 'mine' });
    const message = expect.stringContaining(`${train.id}: Kept local files`);
    await expect(cluster.pull(['train', 'eval'], { to })).rejects.toMatchObject({ code: 'conflict', message });
    expect(existsSync(join(to, evaluate.id, 'score'))).toBe(true);
  });

  test('puts some tasks of a sweep into one folder, each with its values, and never through a link', async () => {
    const [slurmId] = grid.snapshot.slurmIds;
    const [{ directory, files }] = await cluster.pull([`${slurmId}_0`, `${slurmId}_2`], { to: outside('tasks') });
    expect(paths(files)).toEqual(['task-0/made', 'task-2/made']);
    expect(paramsIn(directory, 'task-2')).toEqual({ n: '3', text: ODD_VALUE });
    mkdirSync(outside('elsewhere'));
    symlinkSync(outside('elsewhere'), join(directory, 'task-1'));
    await expect(grid.pull({ to: directory })).rejects.toThrow('in the way: task-1');
    expect(readdirSync(outside('elsewhere'))).toEqual([]);
  });

  test.for([
    [['*.pt'], ['eval', 'out/a']],
    [['./*.pt'], ['eval', 'out/a', 'out/deep/b.pt']],
    [
      ['deep/', 'e?al'],
      ['a.pt', 'out/a'],
    ],
    [['out/*'], ['a.pt', 'eval']],
    [
      ['a', 'nothing'],
      ['a.pt', 'eval', 'out/deep/b.pt'],
    ],
  ])('leaves out %j', async ([exclude, left]) => {
    expect(paths(await train.files({ exclude }))).toEqual(left);
  });

  test("leaves out a task, or a path in each task's folder", async () => {
    expect(paths(await grid.files({ exclude: ['task-1'] }))).toEqual(['task-0/made', 'task-2/made']);
    expect(await grid.files({ exclude: ['/made'] })).toEqual([]);
  });

  test.for([
    [[], 'Which run?'],
    [['train', '--experiment', 'study'], 'do not go together'],
    [['train', '--watch', '--list'], 'do not go together'],
    [['train', '--watch', '--exclude', ''], 'Cannot exclude ""'],
  ] as const)('refuses %j', async ([words, message]) => {
    const { error } = await user.json(['pull', ...words]);
    expect(error).toMatchObject({ code: 'usage', message: expect.stringContaining(message) });
  });
});
