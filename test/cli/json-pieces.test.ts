import { expect, test } from 'vitest';
import { jsonPieces } from '../../src/cli/json-pieces.js';

const long = Array.from({ length: 2500 }, (_, index) => ({
  index,
  params: { text: 'a\nb' },
  list: [],
  none: undefined,
}));

test.each([
  ['a long list', long],
  [
    'long lists deep inside',
    [{ gone: undefined, jobs: { 'a"b': { tasks: long, after: [1] } }, at: new Date(0) }, null],
  ],
])('%s comes in pieces that make the usual text', (_, value) => {
  const pieces = [...jsonPieces(value)];
  expect(pieces.join('')).toBe(JSON.stringify(value, null, 2));
  expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(pieces.join('').length / 2);
});
