import { expect, test } from 'vitest';
import { paramsText } from '../../src/plan/params.js';
import { awkwardTexts } from '../support/awkward-texts.js';
import { newStore } from './store.js';

/** What bash makes of the last row, after it was prepared with the first. */
async function valuesOf(names: string[], rows: string[][], words: string[]) {
  const store = newStore();
  store.addRun('a', [['exec_word', words]]);
  store.write({ 'runs/a/params': paramsText([...rows.keys()], names, rows) });
  const { stdout, stderr } = await store.run(`LC_ALL=C; load_plan runs/a/plan.1; plan_list words exec_word
    mapfile -t lines <runs/a/params
    PATH=
    prepare_task_values "\${lines[0]}" "\${words[@]}"
    for line in "\${lines[@]}"; do find_task_values variables filled "$line"; done
    printf '%s\\0' "\${#variables[@]}" "\${variables[@]}" "\${filled[@]}"`);
  expect(stderr).toBe('');
  const [count, ...items] = stdout.split('\0').slice(0, -1);
  return { variables: items.slice(0, Number(count)), words: items.slice(Number(count)) };
}

const rows = [
  ['first', 'row'],
  ['0.1', '{lr} *'],
];

test.each([
  [
    ['{lr}', '--lr={lr}/{tag}{lr}', ''],
    ['0.1', '--lr=0.1/{lr} *0.1', ''],
  ],
  [
    ['out/${lr}', '${lr}{lr}', '$ {lr}'],
    ['out/${lr}', '${lr}0.1', '$ 0.1'],
  ],
  [
    ['{{lr}}', '{', '}{', '{}', '{lr', '{LR}', '{@}{*}', '{lr}{'],
    ['{0.1}', '{', '}{', '{}', '{lr', '{LR}', '{@}{*}', '0.1{'],
  ],
  [
    ['a', '{args}', 'x{args}'],
    ['a', 'lr=0.1', 'tag={lr} *', 'x{args}'],
  ],
  [[], []],
])('fills in %j', async (words, expected) => {
  expect(await valuesOf(['lr', 'tag'], rows, words)).toEqual({ variables: ['lr=0.1', 'tag={lr} *'], words: expected });
});

test('an axis that is called args is an axis like any other', async () => {
  expect((await valuesOf(['args', 'b'], rows, ['{args}'])).words).toEqual(['0.1']);
});

test("a batch script's array has no values, and keeps its words", async () => {
  expect(await valuesOf([], [[]], ['{args}', '{a}'])).toEqual({ variables: [], words: ['{args}', '{a}'] });
});

test('a name keeps its spelling in placeholders, and has _ for other characters in its variable', async () => {
  const names = ['optimizer.lr', 'Sample ID', '16S', 'Größe', '样本', 'a[$(b)]'];
  const values = names.map((_, at) => `${at}`);
  expect(await valuesOf(names, [values], [...names.map((name) => `{${name}}`), '{args}'])).toEqual({
    variables: ['optimizer_lr=0', 'Sample_ID=1', '_16S=2', 'Gr__e=3', 'a___b__=5'],
    words: [...values, ...names.map((name, at) => `${name}=${at}`)],
  });
});

test('any text stays as it is, in a value and around a placeholder', async () => {
  const texts = ['', ...awkwardTexts];
  const names = texts.map((_, at) => `v.${at}`);
  const words = texts.map((text, at) => `${text}-{v.${at}}${text}`);
  expect(await valuesOf(names, [texts], [...words, '{v.0}'])).toEqual({
    variables: texts.map((text, at) => `v_${at}=${text}`),
    words: [...texts.map((text) => `${text}-${text}${text}`), ''],
  });
});

// In quadratic time, these take minutes.
test('long words that are full of braces are filled in', async () => {
  const words = ['{'.repeat(65_000), '{"a":{b}}'.repeat(7000), '{lr}'.repeat(16_000)];
  expect((await valuesOf(['lr', 'tag'], rows, words)).words).toEqual([words[0], words[1], '0.1'.repeat(16_000)]);
});
