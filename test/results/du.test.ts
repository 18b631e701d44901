import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runExamples } from '../support/doc-examples.js';
import { must } from '../support/package.js';
import { diskUser } from './disk-user.js';

const lab = await sharedCluster();
const MB = 2 ** 20;
const megabytes = ({ bytes }) => Math.floor(bytes / MB);

test.concurrent('du counts each file once, for the run or the shared thing that holds it', async () => {
  const { cluster, submit, write, json, sortie, store, root } = await diskUser(lab);
  expect((await cluster.du()).filter(({ kind }) => kind !== 'other')).toEqual([]);
  write({ 'data.bin': randomBytes(MB), lock: '', [`${root}/outside`]: randomBytes(8 * MB) });
  const setup = { inputs: ['lock'], run: 'head -c 3M /dev/urandom >"$SORTIE_ENV/library"' };
  // One after the other, or each might upload a copy of its own.
  const [job, flow] = [
    await submit({
      setup,
      links: { outside: `${root}/outside` },
      run: 'head -c 4M /dev/urandom >a.pt; ln a.pt b.pt; ln "$SORTIE_ENV/library" .; mkdir many; touch many/{1..3000}',
    }),
    await submit({ jobs: { a: { run: 'true' }, b: { run: 'true' } } }),
  ];
  await Promise.all([job.wait(), flow.wait()]);
  mkdirSync(`${store}/images/${'a'.repeat(24)}/1`, { recursive: true });
  writeFileSync(`${store}/images/${'a'.repeat(24)}/1/image`, randomBytes(6 * MB));

  const progress = [];
  const rows = await cluster.du(undefined, { onProgress: ({ files }) => progress.push(files) });
  const { files, bytes } = rows.find(({ id }) => id === job.id);
  const envs = rows.filter(({ kind }) => kind === 'environment');
  expect(envs.map(({ id }) => id)).toEqual([expect.stringMatching(/^envs\//)]);
  expect(megabytes(envs[0])).toBeGreaterThanOrEqual(3);
  expect(rows.filter(({ kind }) => kind !== 'environment').map((row) => [row.id, row.kind, megabytes(row)])).toEqual([
    [`images/${'a'.repeat(24)}`, 'image', 6],
    [job.id, 'job', 5],
    [flow.id, 'pipeline', 2],
    ['uploads', 'uploads', 1],
    ['other', 'other', 0],
  ]);
  expect(Math.floor(files / 100)).toBe(30);
  expect(progress.at(-1)).toBe(rows.reduce((sum, row) => sum + row.files, 0));
  const [byDu] = (await must('du', ['-sB1', store])).split('\t');
  expect(Math.abs(rows.reduce((sum, row) => sum + row.bytes, 0) - Number(byDu))).toBeLessThan(MB / 4);

  // Alone, the run's link to the environment's file is the first that is seen.
  const [named, shown] = await Promise.all([json(['du', job.id]), sortie(['du'])]);
  expect(named).toMatchObject([{ id: job.id, kind: 'job', cluster: 'lab' }]);
  expect(Math.round((named[0].bytes - bytes) / MB)).toBe(3);
  expect(shown.stdout).toMatch(new RegExp(`^${job.id} +job +5(\\.\\d)? MB +3,0\\d\\d$`, 'm'));
  expect(shown.stderr).toMatch(/In all: \d+(\.\d)? MB in 3,\d+ files/);

  chmodSync(`${job.snapshot.directory}/many`, 0);
  const closed = await cluster.du([job.id, flow.id]).finally(() => chmodSync(`${job.snapshot.directory}/many`, 0o700));
  expect(closed.map(({ partial }) => partial)).toEqual([true, undefined]);
});

test.concurrent('the examples of docs/disk.md work', () => runExamples(lab, 'disk'));
