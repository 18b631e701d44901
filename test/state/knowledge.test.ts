import { expect, test } from 'vitest';
import { parseReport } from '../../src/state/evidence.js';
import { Knowledge } from '../../src/state/knowledge.js';
import { WatchedRuns } from '../../src/state/watched-runs.js';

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

test("a task's new events leave the other tasks as they were worked out, and a cancel does not", () => {
  const knowledge = new Knowledge();
  const watched = new WatchedRuns();
  const unitsAfter = (...records: string[]) => {
    knowledge.learn(watched.read(Buffer.from([...records, 'run a 100 live', ''].join('\0'))).report);
    return knowledge.stateOf('a').units;
  };
  const first = unitsAfter(
    'fresh a',
    'file a/run.json\n{"format":1,"id":"a","name":"a","kind":"sweep"}',
    'file a/round.1\n5 {"firstAttempt":1,"chunks":[{"offset":0,"indices":"0-2"}],"needs":[],"roles":[],"request":{}}',
    'file a/queued.1.0\n7 1 None ;',
  );
  const second = unitsAfter('more a/tasks/1/events\nstart 1 1 100 7_1 0 node 1 0 ;\nexit 1 100 0 exited final 1 ;\n');
  expect(second.map(({ state }) => state)).toEqual(['pending', 'completed', 'pending']);
  expect(second.map((unit, at) => unit === first[at])).toEqual([true, false, true]);
  const third = unitsAfter('more a/journal\ncancelled 1 100 all ;\n');
  expect(third.map(({ state }) => state)).toEqual(['cancelled', 'completed', 'cancelled']);
});

test('a listing about one run says nothing of another', () => {
  const knowledge = new Knowledge();
  const row = (run: string) => `7|RUNNING|0|0|1|1|1|node|cpu|a|q|None|~|/store/runs/${run}|~|name`;
  knowledge.learn(parseReport(`#queue 5 100 ok 5\n${row('a')}\n#end`));
  knowledge.learn(parseReport('#queue 6 110 ok 6\n#scope b\n#end'));
  const answer = () => knowledge.slurmAnswerFor({ run: 'a', chunk: '1.0', slurmId: '7' }, 1, false);
  expect(answer()).toMatchObject({ row: { state: 'RUNNING' } });
  knowledge.learn(parseReport('#queue 6 110 ok 6\n#scope a\n#end'));
  expect(answer()).toMatchObject({ missing: true });
});
