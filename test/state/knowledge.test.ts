import { expect, test } from 'vitest';
import { parseReport } from '../../src/state/evidence.js';
import { Knowledge } from '../../src/state/knowledge.js';

test('a listing that arrives just after a detailed answer takes nothing away from it', () => {
  const brief = '#run a\n#folder a\n./a/run.json:{"format":1,"id":"a","name":"a","kind":"job"}\n';
  const knowledge = new Knowledge();
  for (const text of [`${brief}./a/job.1.json:{}\n./a/attempt.1/usage.0.0.n:1 2 3 4`, brief])
    knowledge.learn(parseReport(text));
  expect([...knowledge.evidenceOf('a').files.keys()].sort()).toEqual([
    'attempt.1/usage.0.0.n',
    'job.1.json',
    'run.json',
  ]);
});
