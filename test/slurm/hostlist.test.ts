import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expandHostlist } from '../../src/slurm/hostlist.js';
import { sharedCluster } from '../support/cluster.js';

test.each([
  ['a,b', 'a b'],
  ['n[001-2,7],login\n', 'n001 n002 n7 login'],
  ['r[1-2]n[09-10]', 'r1n09 r1n10 r2n09 r2n10'],
  ['n[9-10]-ib', 'n9-ib n10-ib'],
])('expands %j', (text, names) => expect(expandHostlist(text).join(' ')).toBe(names));

test.each(['', '(null)', 'None assigned'])('%j is no nodes', (text) => expect(expandHostlist(text)).toEqual([]));

test.each(['n[1-', 'n1]', 'n[]', 'n[3-1]', 'n[a-b]', 'n[1-99999999999]'])('refuses %j', (text) => {
  expect(() => expandHostlist(text)).toThrow('is not a list of nodes');
});

test('agrees with scontrol', async () => {
  const lab = await sharedCluster();
  const range = fc
    .tuple(fc.nat(120), fc.nat(4), fc.nat(4))
    .map(([low, more, width]) => String(low).padStart(width, '0') + (more ? `-${low + more}` : ''));
  const bracket = fc.array(range, { minLength: 1, maxLength: 3 }).map((ranges) => `[${ranges}]`);
  const part = fc.tuple(fc.constantFrom('n', 'gpu-a', 'x.y_'), bracket).map((pair) => pair.join(''));
  const pattern = fc.oneof(
    fc.constantFrom('login', 'cn007'),
    fc.array(part, { minLength: 1, maxLength: 2 }).map((parts) => parts.join('')),
  );
  const property = fc.asyncProperty(fc.array(pattern, { minLength: 1, maxLength: 3 }), async (patterns) => {
    const { stdout: printed } = await lab.sh('scontrol show hostnames "$(cat)"', { input: patterns.join() });
    expect(expandHostlist(patterns.join())).toEqual(printed.trim().split('\n'));
  });
  await fc.assert(property, { seed: 3, numRuns: 60 });
});
