// What `sortie results` makes of rows. No cluster is needed.
import { expect, test } from 'vitest';
import { describeMixedCode } from '../../src/cli/show/commits.js';
import { resultCsv, resultTable, shownColumns } from '../../src/cli/show/results.js';
import { sortResults } from '../../src/runs/result-columns.js';
import { groupResults } from '../../src/runs/result-groups.js';
import type { ResultRow } from '../../src/state/types.js';

const rowsOf = (...parts: Partial<ResultRow>[]): ResultRow[] =>
  parts.map((part, index) => ({
    ...{ index, run: 'r', state: 'completed', params: {}, result: null },
    ...{ elapsedSeconds: 2, peakMemoryBytes: null, commit: null },
    ...part,
  }));
const csvOf = (rows: ResultRow[], options = {}) => resultCsv(rows, shownColumns(rows, options));

async function lastCells(rows: ResultRow[]) {
  const [, ...lines] = await resultTable(rows, shownColumns(rows));
  return lines.map((line) => line.split(' ').at(-1));
}

test('nested results have dotted keys, which sort, and which keep apart from keys with dots', () => {
  const rows = rowsOf(
    { result: { val: { loss: 10, top: [1, 5] } } },
    { result: { val: { loss: 9 }, 'val.loss': 'own' } },
    { result: { val: 'skipped' } },
  );
  expect(csvOf(rows)).toEqual([
    'index,state,seconds,val.loss,val.top,result.val.loss,val',
    '0,completed,2,10,"[1,5]",,',
    '1,completed,2,9,,own,',
    '2,completed,2,,,,skipped',
  ]);
  const order = (key: string) => sortResults(rows, key).map(({ index }) => index);
  expect([order('val.loss'), order('-val.loss')]).toEqual([
    [1, 0, 2],
    [0, 1, 2],
  ]);
});

test.each([
  { values: [12345.6, 12348.6], shown: ['12345.6', '12348.6'] },
  { values: [0.99999989, 0.99999994, 1], shown: ['0.99999989', '0.99999994', '1'] },
  { values: [1234567.4, 7654321.6], shown: ['1234567', '7654322'] },
  { values: [1234567.4, 1234567.2], shown: ['1234567.4', '1234567.2'] },
  { values: [0.3, 0.1 + 0.2], shown: ['0.3', '0.30000000000000004'] },
  { values: [1 / 3, 1 / 3, 2e-9 / 3], shown: ['0.333333', '0.333333', '6.66667e-10'] },
])('the table shows $values as $shown', async ({ values, shown }) => {
  expect(await lastCells(rowsOf(...values.map((x) => ({ result: { x } }))))).toEqual(shown);
});

test('a narrow terminal cuts no number, also in a column with NaN', async () => {
  const rows = rowsOf(...[1.2345671e-10, 1.2345672e-11, 'NaN'].map((x) => ({ result: { text: 'x'.repeat(50), x } })));
  process.env.COLUMNS = '20';
  const cells = await lastCells(rows).finally(() => delete process.env.COLUMNS);
  expect(cells).toEqual(['1.23457e-10', '1.23457e-11', 'NaN']);
});

test("peak memory is shown on request, and leaves the names of the user's columns alone", async () => {
  const rows = rowsOf(
    { peakMemoryBytes: 2 ** 31, commit: 'a'.repeat(40), result: { commit: 'mine' } },
    { peakMemoryBytes: 2 ** 20, commit: 'b'.repeat(40), dirty: true },
  );
  expect(csvOf(rows)[0]).toBe('index,state,seconds,commit,sortie.commit');
  expect(sortResults(rows, 'memory').map(({ index }) => index)).toEqual([1, 0]);
  const lines = await resultTable(rows, shownColumns(rows, { usage: true }));
  expect(lines.map((line) => line.trim().split(/ {2,}/))).toEqual([
    ['index', 'state', 'time', 'commit', 'peak memory', 'sortie.commit'],
    ['0', 'completed', '2s', 'mine', '2 GB', 'aaaaaaaaaa'],
    ['1', 'completed', '2s', '1 MB', 'bbbbbbbbbb-dirty'],
  ]);
  expect(describeMixedCode(rows)).toEqual(['These results mix 2 commits: aaaaaaaaaa,bbbbbbbbbb.']);
});

test('groups have the statistics of completed tasks, and count what they leave out', () => {
  const task = (lr: string, loss: unknown, state: ResultRow['state'] = 'completed') => ({
    ...{ params: { lr }, state },
    result: { val: { loss }, note: 'text' },
  });
  const rows = rowsOf(
    ...[2, 4, 9].map((loss) => task('big', loss)),
    ...[task('big', 1000, 'failed'), task('small', 1), task('small', 'NaN'), task('none', 5, 'running')],
    ...[0.1, 0.1, 0.1].map((loss) => task('same', loss)),
  );
  const { groups, columns } = groupResults(rows, { by: 'lr', sort: '-val.loss' });
  expect(resultCsv(groups, columns)).toEqual([
    'lr,count,incomplete,val.loss.mean,val.loss.std,val.loss.count',
    'big,3,1,5,3.60555127546,3',
    'small,2,0,1,,1',
    'same,3,0,0.1,0,3',
    'none,0,1,,,0',
  ]);
  expect(groupResults(rows, { by: ['lr,state'] }).groups).toHaveLength(5);
  expect(groupResults(rows, { by: 'lr', usage: true }).groups[0].statistics.seconds.mean).toBe(2);
  expect(() => groupResults(rows, { by: 'lrr' })).toThrow(expect.objectContaining({ hint: 'Did you mean lr?' }));
  expect(() => groupResults(rows, { by: [] })).toThrow('no column to group by');
  expect(() => groupResults(rows, { by: 'lr', sort: 'seed' })).toThrow('There is no column "seed"');
});

test('groups with the same spread have the same standard deviation', () => {
  const losses = { a: [0.11, 0.21], b: [0.12, 0.22] };
  const tasks = Object.entries(losses).flatMap(([lr, each]) =>
    each.map((loss) => ({ params: { lr }, result: { loss } })),
  );
  const [a, b] = groupResults(rowsOf(...tasks), { by: 'lr' }).groups;
  expect(a.statistics.loss.std).toBe(b.statistics.loss.std);
});
