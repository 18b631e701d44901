import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseYaml } from '../../src/spec/text/yaml.js';
import { folderWith, refusal, specOf } from './folder.js';

const upTo = (count) => [...Array(count).keys()];
const sweepOf = (sweep, run = ['x']) => specOf({ cwd: folderWith(), flags: { sweep, run } });

test.each([
  [{ a: 'range(0,90000)', text: ['x'.repeat(20_000)] }, ['x'], /90,000 tasks.*limit of 64 MB.*text has 19.5 KB/],
  [{ a: 'range(0,90000)', ['n'.repeat(1000)]: [1] }, ['x'], /limit of 64 MB/],
  [{ text: ['a', 'é'.repeat(70_000)] }, ['x'], /In task 1, text has 137 KB/],
  [{ text: ['a', 'x'.repeat(1000)] }, ['x', '{text}'.repeat(200)], /In task 1, the word .* has 195 KB/],
])('a sweep that could not be sent or started is refused (%#)', async (sweep, run, expected) => {
  const message = await refusal(sweepOf(sweep, run));
  expect(message).toMatch(/^too_large/);
  expect(message).toMatch(expected);
});

const read = (text) => parseYaml(text, 'f', 'invalid_job')[0];
const long = (item, between) => upTo(1000).map(item).join(between);

test.each([
  `a: [${long((n) => n, ', ')}]`,
  `a: [\n  ${long((n) => `"v ${n}" # c\n `, ' , ')},\n ]\nb: 1`,
  `a: [${long((n) => (n % 2 ? `{k: ${n}}` : `k: [${n}]`), ', ')}]`,
  `a:\n${long((n) => `- k: ${n}\n  # c\n  t: |\n    x`, '\n')}\nb: 1`,
  `- - [${long((n) => n, ', ')}]\n${long((n) => `  - ${n}`, '\n')}\n${long((n) => `- ${n}`, '\n')}`,
  `a: &all [${long((n) => (n === 500 ? '&x five' : n === 900 ? '*x' : n), ', ')}]\nb: *all`,
])('a long YAML list is read in batches as it would be read whole (%#)', (text) => {
  expect(read(text).value).toEqual(parse(text, { schema: 'failsafe' }));
});

test('an item of a long list keeps its line, also in a syntax error', () => {
  const text = `a:\n${long((n) => `- k: ${n}`, '\n')}`;
  expect(read(text).origin.describe(['a', 300, 'k'])).toBe('f:302:6: a[300].k');
  expect(() => read(text.replace('k: 300', 'k: "a" b'))).toThrow(/^f:302:/);
  expect(() => read(`a: [\n ${long((n) => (n === 300 ? '' : n), ',\n ')}]`)).toThrow(/^f:30[12]:/);
});
