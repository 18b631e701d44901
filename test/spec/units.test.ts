import fc from 'fast-check';
import { expect, test } from 'vitest';
import { closest } from '../../src/spec/suggest.js';
import * as units from '../../src/spec/units.js';

const seeded = { seed: 20, numRuns: 300 };

test('a formatted duration reads back as the same seconds', () => {
  const property = fc.property(
    fc.nat(1e9),
    (seconds) => units.parseDuration(units.formatDuration(seconds)) === seconds,
  );
  fc.assert(property, seeded);
});

test("Slurm's six forms of a time limit keep Slurm's meaning", () => {
  const part = fc.integer({ min: 1, max: 59 });
  const property = fc.property(part, part, part, part, (d, h, m, s) => {
    const forms = [`${m}`, `${m}:${s}`, `${h}:${m}:${s}`, `${d}-${h}`, `${d}-${h}:${m}`, `${d}-${h}:${m}:${s}`];
    const spelt = [`${m}m`, `${m}m${s}s`, `${h}h${m}m${s}s`, `${d}d${h}h`, `${d}d${h}h${m}m`, `${d}d${h}h${m}m${s}s`];
    expect(forms.map(units.parseTimeLimit)).toEqual(spelt.map(units.parseDuration));
  });
  fc.assert(property, seeded);
});

test('every spelling of a memory unit is a power of 1024', () => {
  const unit = fc.constantFrom(['M', 1], ['G', 1024], ['T', 1024 ** 2]);
  const ending = fc.constantFrom('', 'B', 'iB', 'i');
  const property = fc.property(fc.integer({ min: 1, max: 4096 }), unit, ending, (amount, [letter, size], end) => {
    expect(units.parseMemory(`${amount}${letter}${end}`)).toBe(amount * size);
    expect(units.parseMemory(`${amount} ${letter}${end}`.toLowerCase())).toBe(amount * size);
  });
  fc.assert(property, seeded);
});

test('any text gives a number or an error with a hint', () => {
  const text = fc.string({ unit: fc.constantFrom(...'0159.,:- dhmsGMe') });
  const parser = fc.constantFrom(units.parseDuration, units.parseTimeLimit, units.parseMemory);
  const property = fc.property(text, parser, (typed, parse) => {
    try {
      return parse(typed) >= 0;
    } catch (error) {
      return error.code === 'usage' && error.hint.length > 0;
    }
  });
  fc.assert(property, { ...seeded, numRuns: 2000 });
});

test('single values', () => {
  expect(['1h30m', '1.5 Hours', '2D'].map(units.parseDuration)).toEqual([5400, 5400, 172_800]);
  expect(['0', 'UNLIMITED', '-1'].map(units.parseTimeLimit)).toEqual([Infinity, Infinity, Infinity]);
  expect(['0.5G', '1K'].map(units.parseMemory)).toEqual([512, 1]);
  expect(['usr1', 'SIGTERM', '9', '12'].map(units.parseSignal)).toEqual(['USR1', 'TERM', 'KILL', 'USR2']);
  expect([0, 1023, 1536, 2 ** 30].map(units.formatBytes)).toEqual(['0 B', '1023 B', '1.5 KB', '1 GB']);
  expect(['memroy', 'gpu', 'banana'].map((word) => closest(word, ['cpus', 'gpus', 'memory']))).toEqual([
    'memory',
    'gpus',
    undefined,
  ]);
  expect(() => units.parseDuration('30')).toThrow('no unit');
  expect(() => units.parseTimeLimit('0s')).toThrow('no time');
  expect(() => units.parseMemory('1,5G')).toThrow('decimal comma');
});
