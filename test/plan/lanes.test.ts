import { expect, test } from 'vitest';
import { shareParallel } from '../../src/plan/lanes.js';

test('arrays of one task each run side by side', () => {
  expect(shareParallel([1, 1, 1, 1, 1], 2)).toEqual(
    [[], [], [0], [1], [0, 2]].map((after) => ({ parallel: 1, after })),
  );
});

test('large arrays take all places in turn, and small ones that fit together do not wait', () => {
  expect(shareParallel([50, 50], 4)).toEqual([
    { parallel: 4, after: [] },
    { parallel: 4, after: [0] },
  ]);
  expect(shareParallel([2, 3], 10).map(({ after }) => after)).toEqual([[], []]);
});

test.for([1, 2, 3, 5, 8])('no arrays that can run together have more than %i places', (parallel) => {
  const sizes = [3, 1, 1, 7, 2, 1, 4, 1, 1, 2, 9, 1];
  const shares = shareParallel(sizes, parallel);
  const waitsFor = (late: number, early: number): boolean =>
    shares[late].after.some((each) => each === early || waitsFor(each, early));
  for (let bits = 1; bits < 2 ** sizes.length; bits++) {
    const chosen = [...sizes.keys()].filter((at) => bits & (1 << at));
    if (chosen.some((late) => chosen.some((early) => early < late && waitsFor(late, early)))) continue;
    expect(chosen.reduce((sum, at) => sum + shares[at].parallel, 0)).toBeLessThanOrEqual(parallel);
  }
  expect(Math.min(...shares.map((share) => share.parallel))).toBeGreaterThan(0);
});
