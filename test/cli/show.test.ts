import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { colors } from '../../src/cli/colors.js';
import { oneLine } from '../../src/cli/escapes.js';
import { resultCsv, shownColumns } from '../../src/cli/show/results.js';
import { describeEnd, describeRun } from '../../src/cli/show/run-report.js';
import { table } from '../../src/cli/show/table.js';
import { sortResults } from '../../src/runs/result-columns.js';

const columns = [
  { title: 'NAME', text: (row) => row[0], shrink: 1 },
  { title: 'STATE', text: (row) => row[1] },
  { title: 'DETAIL', text: (row) => row[2], shrink: 2 },
];

test('columns stay aligned with wide characters', async () => {
  const lines = await table(
    columns,
    [
      ['训练模型', '|', ''],
      ['cafe\u0301', '|', ''],
      ['🚀x', '|', ''],
    ],
    Infinity,
  );
  expect(lines[0]).toBe('NAME      STATE');
  expect(lines.slice(1).map((line) => stringWidth(line.split('|')[0]))).toEqual([10, 10, 10]);
});

test('a table fits any width, and cuts the least needed column first', async () => {
  const cell = fc.string({ unit: fc.constantFrom('a', ' ', '训', '🚀', 'é', '\n', '\x1b[31m'), maxLength: 60 });
  const fits = fc.asyncProperty(
    fc.array(fc.tuple(cell, cell, cell)),
    fc.integer({ min: 12, max: 120 }),
    async (rows, width) => {
      for (const line of await table(columns, rows, width)) expect(stringWidth(line)).toBeLessThanOrEqual(width);
    },
  );
  await fc.assert(fits, { seed: 1, numRuns: 50 });
  const [, row] = await table(columns, [['a-name-of-twenty-char', 'running', 'x'.repeat(90)]], 50);
  expect(row).toBe(`a-name-of-twenty-char  running  ${'x'.repeat(17)}…`);
});

test('text from the cluster cannot steer the terminal', () => {
  expect(oneLine('a\x1b[2J\x1b]0;title\x07b\x9b31m\r\x08c\nd\u202e\x1bc')).toBe('abc d');
});

const row = (index, params, result) => ({ index, params, result, state: 'completed', run: 'r', elapsedSeconds: 2 });

test('CSV keeps formulas as text, numbers as numbers and clashing columns apart', () => {
  const rows = [row(0, { lr: '-1e-3', state: '=1+1' }, { lr: -0.5, note: '@a,"b"', list: [1] })];
  expect(resultCsv(rows, shownColumns(rows))).toEqual([
    'index,lr,param.state,state,seconds,result.lr,note,list',
    `0,-1e-3,'=1+1,completed,2,-0.5,"'@a,""b""",[1]`,
  ]);
});

test('results sort by value, with the missing ones last', () => {
  const rows = [row(0, { n: '10' }, null), row(1, { n: '9' }, { loss: 2 }), row(2, { n: '1e-3' }, { loss: 10 })];
  const order = (key) => sortResults(rows, key).map(({ index }) => index);
  expect([order('n'), order('loss'), order('-loss')]).toEqual([
    [2, 1, 0],
    [1, 2, 0],
    [2, 1, 0],
  ]);
  expect(() => order('los')).toThrow(expect.objectContaining({ code: 'usage', hint: 'Did you mean loss?' }));
});

test('a failure shows its rank, usage, last lines and next step', () => {
  const run = {
    ...{ id: 'train-7k2m9x', name: 'train', cluster: 'lab', kind: 'job', slurmIds: ['7'], nodes: ['a', 'b'] },
    ...{ state: 'out_of_memory', done: true, exitCode: 137, reason: 'It ran out of memory.' },
    failure: { group: 'trainers', rank: 3, node: 'b' },
    usage: { cpuSeconds: 30, elapsedSeconds: 60, cpus: 2, peakMemoryBytes: 2 ** 30, memoryBytes: 2 ** 30 },
    lastLines: ['10%\r\x1b[32m90%\r'],
    hints: ['sortie retry train --memory 2G'],
  };
  expect(describeEnd(run, colors)).toEqual([
    'train-7k2m9x out of memory',
    '  Why       It ran out of memory.',
    '  Failed    rank 3 of trainers on b',
    '  CPU time  30s on 2 CPUs (25%)',
    '  Memory    1 GB at peak, of 1 GB (100%)',
    ...['', 'Last lines', '  90%', '', 'Next', '  sortie retry train --memory 2G'],
  ]);
  expect(describeRun(run, colors)).toContain('  Cluster   lab, Slurm job 7');
});
