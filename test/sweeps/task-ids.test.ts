import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const field = (tasks, name: string) => tasks.map((task) => task[name]);
const each = (ref: string) => ({ after: { ref, on: 'each' }, links: { in: { run: ref } } });

describe.concurrent('taskId', () => {
  test('names tasks in JSON, --task, pull and links, and pairs two sheets in different order', async () => {
    const user = await newUser(lab);
    const jobs = {
      align: { sweep: 'a.csv', run: 'echo "$sample" > out; echo "ran $sample"' },
      call: { sweep: 'b.csv', ...each('align'), run: 'echo "$sample:$(cat in/out)" > out' },
      merge: {
        after: 'call',
        links: { all: { run: 'call' }, one: { run: 'align', path: 'task-é 2/out' } },
        run: 'grep . all/*/out one',
      },
    };
    user.write({
      'a.csv': 'sample\ns1\né 2\ns3\n',
      'b.csv': 'sample\ns3\ns1\n',
      'sortie.yaml': JSON.stringify({ name: 'flow', taskId: 'sample', jobs }),
    });
    expect(await user.sortie(['run'])).toMatchObject({ code: 0 });
    expect((await user.sortie(['logs', 'merge'])).stdout).toBe(
      'all/task-s1/out:s1:s1\nall/task-s3/out:s3:s3\none:é 2\n',
    );
    const [align] = await user.json(['status', 'align']);
    expect(align.tasks).toMatchObject(['s1', 'é 2', 's3'].map((id, index) => ({ id, index, pruned: false })));
    expect((await user.sortie(['logs', 'align', '--task', 's3'])).stdout).toBe('ran s3\n');
    const chosen = await user.json(['status', 'align', '--task', 's3,0', '--task', 's1']);
    expect(chosen.map(({ tasks }) => tasks[0].id)).toEqual(['s1', 's3']);
    expect(await user.sortie(['wait', 'align', '--task', 's4'])).toMatchObject({ code: 2 });

    await user.sortie(['pull', 'flow', '--to', 'pulled']);
    expect(readFileSync(join(user.project, 'pulled/align/task-é 2/out'), 'utf8')).toBe('é 2\n');
    expect(field(await user.json(['pull', '--list', 'call', 'task-s3']), 'path')).toEqual(['task-s3/out']);

    expect(await user.sortie(['retry', 'align', '--task', 's3', '-d'])).toMatchObject({ code: 0 });
    expect(await user.sortie(['wait', 'flow'])).toMatchObject({ code: 0 });
    const [{ jobs: after }] = await user.json(['status', 'flow']);
    expect([field(after.align.tasks, 'attempt'), field(after.call.tasks, 'attempt')]).toEqual([
      [1, 1, 2],
      [2, 1],
    ]);
    expect(after.merge.attempt).toBe(2);
    expect((await user.sortie(['logs', 'merge'])).stdout).toContain('all/task-s3/out:s3:s3\n');
  });

  test('a task whose partner has failed is cancelled, and names that partner', async () => {
    const user = await newUser(lab);
    const jobs = {
      make: { sweep: { n: ['a', 'b'] }, run: '[ $n = b ]' },
      use: { sweep: { n: ['b', 'a'] }, ...each('make'), run: 'true' },
    };
    user.write({ 'sortie.yaml': JSON.stringify({ name: 'flow', taskId: 'n', jobs }) });
    await user.sortie(['run']);
    expect((await user.json(['status', 'use']))[0].tasks).toMatchObject([
      { id: 'b', state: 'completed' },
      { id: 'a', state: 'cancelled', reason: expect.stringContaining('task 0 of `make`') },
    ]);
  });
});

describe.concurrent('cancel --prune', () => {
  test.for([{}, { workers: 1 }])(
    'does not fail the sweep, prunes the paired task, and lets the gathering job run: %j',
    async (keys) => {
      const user = await newUser(lab);
      const jobs = {
        train: { ...keys, sweep: { n: ['good', 'slow'] }, run: 'echo $n > out; [ $n = good ] || sleep 600' },
        score: { ...keys, sweep: { n: ['good', 'slow'] }, ...each('train'), run: 'cp in/out out' },
        best: { after: ['score', 'train'], links: { all: { run: 'train' } }, run: 'ls all/' },
      };
      user.write({ 'sortie.yaml': JSON.stringify({ name: 'flow', taskId: 'n', jobs }) });
      await user.sortie(['run', '-d']);
      expect(await user.sortie(['cancel', 'train', '--prune'])).toMatchObject({ code: 2 });
      expect(await user.sortie(['cancel', 'train', '--task', 'slow', '--prune'])).toMatchObject({ code: 0 });
      expect(await user.sortie(['wait', 'flow'])).toMatchObject({ code: 0 });
      const [{ jobs: ended }] = await user.json(['status', 'flow']);
      for (const { tasks } of [ended.train, ended.score]) {
        expect(tasks).toMatchObject([
          { state: 'completed', pruned: false },
          { state: 'cancelled', pruned: true },
        ]);
      }
      expect((await user.sortie(['logs', 'best'])).stdout).toBe('task-good\n');
      expect((await user.json(['retry', 'train'])).error.code).toBe('conflict');

      const later = ['run', '--after', 'train:each', '--sweep', 'n=slow,good', '--', 'echo', '{n}'];
      expect(await user.sortie(later)).toMatchObject({ code: 0, stdout: '[task 1] good\n' });
    },
  );

  test('takes a task that has failed, which a retry then leaves out', async () => {
    const user = await newUser(lab);
    const fixed = `${user.root}.fixed`;
    const client = await user.connect();
    const job = { sweep: { n: ['a', 'b', 'c'] }, taskId: 'n', run: `[ $n = a ] || [ -e ${fixed} ]` };
    const run = await client.submit(job, { cwd: user.project });
    expect((await run.wait()).state).toBe('failed');
    expect((await run.cancel({ task: ['a', 'b'], prune: true })).state).toBe('failed');
    writeFileSync(fixed, '');
    expect(await (await run.retry({ cwd: user.project })).wait()).toMatchObject({ state: 'completed', exitCode: 0 });
    expect((await run.status()).tasks).toMatchObject([
      { state: 'completed', pruned: false, attempt: 1 },
      { state: 'failed', pruned: true, attempt: 1 },
      { state: 'completed', pruned: false, attempt: 2 },
    ]);
    await (await run.retry({ task: 'b', cwd: user.project })).wait();
    expect((await run.status()).tasks?.[1]).toMatchObject({ state: 'completed', pruned: false, attempt: 2 });
  });
});
