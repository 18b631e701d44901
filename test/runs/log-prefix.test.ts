import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Prefixer } from '../../src/runs/logs/prefix.js';

test("two ranks' lines stay whole and prefixed, wherever their logs are cut", () => {
  const logs = { a: Buffer.from('één\n\ntwo\nlast'), b: Buffer.from('1\n22\n') };
  const holds = (steps) => {
    const [prefixer, read] = [new Prefixer(), { a: 0, b: 0 }];
    const output = [...steps, ['a', 99], ['b', 99]].map(([name, size]) => {
      read[name] += size;
      return prefixer.push(logs[name], `[${name}] `, logs[name].subarray(read[name] - size, read[name]));
    });
    const lines = Buffer.concat([...output, prefixer.flush(true)])
      .toString()
      .split('\n');
    expect(lines.filter((line) => !line.startsWith('[b]'))).toEqual(['[a] één', '[a] ', '[a] two', '[a] last', '']);
    expect(lines.filter((line) => line.startsWith('[b]'))).toEqual(['[b] 1', '[b] 22']);
  };
  fc.assert(fc.property(fc.array(fc.tuple(fc.constantFrom('a', 'b'), fc.nat(4))), holds), { seed: 3 });
});

test('a progress bar keeps its prefix each time it is redrawn', () => {
  const [prefixer, source] = [new Prefixer(), {}];
  const output = ['1%\r', '2%\r3%\r', '\n'].map((text) => prefixer.push(source, '[0] ', Buffer.from(text)));
  expect(output.join('')).toBe('[0] 1%\r[0] 2%\r[0] 3%\r\n');
});
