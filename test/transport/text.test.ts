import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import planLoader from '../../remote/common/plan.sh';
import { siteOf } from '../../src/client/cluster.js';
import { planText } from '../../src/plan/plan-text.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const awkward = fc.constantFrom(
  ...'\\\'"`$ \t\n\r!*%#;é\x01\x7f',
  '\\n',
  '\\c',
  '\\0',
  '\\x41',
  '$(id)',
  '-n',
  '%s',
  '😀',
);
const unit = fc.oneof(
  awkward,
  awkward,
  fc.string({ unit: 'binary', maxLength: 2 }).filter((text) => !text.includes('\0')),
);
const texts = fc.sample(fc.string({ unit, maxLength: 12 }), { seed: 4, numRuns: 1000 });

test('any text in a plan reaches bash unchanged', () => {
  const script = `${planLoader}\nload_plan <(cat); plan_list word; printf '%s\\0' "\${list[@]}"`;
  const output = execFileSync('bash', ['--norc', '-c', script], {
    input: planText([['word', texts]]),
    env: { ...process.env, LC_ALL: 'C' },
  });
  expect(output.toString().split('\0').slice(0, -1)).toEqual(texts);
});

test('any text in a request reaches the login node unchanged', async () => {
  const { link } = siteOf(await (await newUser(await sharedCluster())).connect());
  expect((await link.request('printf', ['%s\\0', ...texts])).split('\0').slice(0, -1)).toEqual(texts);
});
