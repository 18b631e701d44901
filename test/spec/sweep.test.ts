import { expect, test } from 'vitest';
import { refusal, savedForms, specOfText } from './folder.js';

const table = async (content) => (await specOfText('run: x\nsweep: table', { files: { table: content } })).sweep;
const clean = 'lr,tag\n1e-3,007\n1.10,no\n';

test('a grid changes its last name fastest', async () => {
  const { sweep } = await specOfText('run: [x, "{a}"]\nsweep: {a: [1e-3, no], b: [007, 2]}');
  expect(sweep).toEqual({
    names: ['a', 'b'],
    rows: [
      ['1e-3', '007'],
      ['1e-3', '2'],
      ['no', '007'],
      ['no', '2'],
    ],
  });
});

test.each(
  [
    clean,
    ...savedForms(clean),
    clean.replaceAll(',', ';'),
    clean.replaceAll(',', '\t'),
    `sep=;\n${clean.replaceAll(',', ';')}`,
    ' lr , tag \n\n"1e-3", "007"\n,\n1.10,no\n,\n\n',
    `Learning rates, second try\n\n${clean}`,
    `Sweep,\n,\n${clean}`,
    ',lr,tag,\n,1e-3,007,\n,1.10,no,\n',
    '{"lr": 1e-3, "tag": "007"}\n\n{"tag": "no", "lr": 1.10}\n',
    '[{"lr": 1e-3, "tag": "007"},\n {"lr": 1.10, "tag": "no"}]',
  ].map((form, index) => [index, form]),
)('a table gives its values as typed (form %i)', async (_, form) => {
  expect(await table(form)).toEqual({
    names: ['lr', 'tag'],
    rows: [
      ['1e-3', '007'],
      ['1.10', 'no'],
    ],
  });
});

test('quotes keep separators, and one column is a table too', async () => {
  expect((await table('a;b\n"1,5";"x;\n""y"""\n')).rows).toEqual([['1,5', 'x;\n"y"']]);
  expect(await table('prompt\nred fox\nblue\n')).toEqual({ names: ['prompt'], rows: [['red fox'], ['blue']] });
});

test.each([
  ['a,b\n1,2\n3\n', /table:3: This row has 1 values/],
  ['a,b\n0,5,2\n', /table:2: .*decimal comma/],
  ['a;b\n1;2\n0,5;2\n', /table:3: 0,5 seems to have a decimal comma/],
  ['Model,,Data\na,b,c\n1,2,3\n', /table:1: Column 2 has no name/],
  ['a,a\n1,2\n', /table:1: Duplicate column a/],
  ['a,b\n1,"2\n', /table:2: A quote is not closed/],
  ['a,b\n', /no tasks/],
  ['a,b\n-,(s)\n1,2\n', /table:2: This row holds units/],
  ['```csv\na,b\n1,2\n```\n', /Markdown/],
  ['// rows\n{"a": NaN}\n', /table:2: .*NaN/],
  ['{"a": 1}\n{"b": 1}\n', /table:2: This row lacks a/],
  ['{"a": 1, "a": 2}\n', /table:1: Duplicate key/],
  ['{"a": [1]}\n', /not a single value/],
])('refuses %j', async (content, expected) => expect(await refusal(table(content))).toMatch(expected));

test('refuses a table of more than 100,000 rows', async () => {
  expect(await refusal(table(`a\n${'1\n'.repeat(100_001)}`))).toMatch(/^too_large .*100,001 tasks/);
  expect(await refusal(table('1\n'.repeat(5_000_000)))).toMatch(/^too_large .*5000000 lines/);
});
