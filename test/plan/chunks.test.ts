import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chunkTasks } from '../../src/plan/chunks.js';
import { expandRanges } from '../../src/slurm/job-rows.js';

test('every task is in exactly one array, and every array is within the limits', () => {
  const tasks = fc.uniqueArray(fc.nat(300), { maxLength: 200 }).map((numbers) => numbers.sort((a, b) => a - b));
  const holds = (numbers, maxArraySize, chunkSize) => {
    const chunks = chunkTasks(numbers, { maxArraySize, chunkSize }).map(({ offset, indices }) => ({
      offset,
      indices: expandRanges(indices),
    }));
    expect(chunks.flatMap(({ offset, indices }) => indices.map((index) => offset + index))).toEqual(numbers);
    expect(chunks.filter(({ indices }) => indices.length > chunkSize || indices.at(-1) >= maxArraySize)).toEqual([]);
  };
  fc.assert(fc.property(tasks, fc.integer({ min: 1, max: 100 }), fc.integer({ min: 1, max: 100 }), holds), { seed: 7 });
});

test("scattered tasks are split before their ranges pass Slurm's length limit", () => {
  const chunks = chunkTasks(
    Array.from({ length: 3000 }, (_, at) => 2 * at),
    { maxArraySize: 10_000, chunkSize: 10_000 },
  );
  expect(Math.max(...chunks.map(({ indices }) => indices.length))).toBeLessThan(4096);
  expect(chunks.flatMap(({ indices }) => expandRanges(indices))).toHaveLength(3000);
});
