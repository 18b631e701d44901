// What a client does when its evidence was read in the middle of a change.
import { expect, test } from 'vitest';
import { operations } from '../../src/protocol/operations.js';
import { feedRun } from '../../src/runs/feed.js';
import { RunReader } from '../../src/runs/reader.js';
import { Repairer } from '../../src/runs/repair.js';
import { parseReport } from '../../src/state/evidence.js';
import { Knowledge } from '../../src/state/knowledge.js';

const listing = (slurmId: string, state: string) =>
  `#queue 5 100 ok 5\n${slurmId}|${state}|0|0|1|1|1|node|cpu|a|q|None|~|/store/runs/a|~|a\n#end\n`;

const evidence = (kind: string, chunks: object[], more: string[]) =>
  [
    '#now 100\n#run a\n#folder a',
    `./a/run.json:${JSON.stringify({ format: 1, id: 'a', name: 'a', kind })}`,
    `./a/round.1:5 ${JSON.stringify({ firstAttempt: 1, chunks, needs: [], roles: [], request: {} })}`,
    './a/queued.1.0:7 1 None ;',
    ...more,
  ].join('\n');

/** A client that has heard `report`, and whose agent notes each operation. */
function clientWith(report: string, answerTo: (operation: unknown) => unknown) {
  const knowledge = new Knowledge();
  knowledge.learn(parseReport(report));
  const called = [];
  const call = async (operation: unknown) => {
    called.push(operation);
    return answerTo(operation);
  };
  return { called, knowledge, agent: { call } as never, clusterInfo: undefined, facts: undefined };
}

test.each([
  ['RUNNING', [operations.feed]],
  ['COMPLETING', []],
])('a sweep is not fed while Slurm is ending a task that has not heard of it: %s', async (state, expected) => {
  const chunks = [0, 1].map((offset) => ({ offset, indices: '0' }));
  const sweep = evidence('sweep', chunks, ['#live a', './a/tasks/0/events:start 1 1 100 7_0 0 node 1 0 ;']);
  const client = clientWith(listing('7_0', state) + sweep, () => ({ outcome: 'unchanged' }));
  await feedRun(client, client.knowledge.stateOf('a'), () => true);
  expect(client.called).toEqual(expected);
});

test('a stopping run that is finalized while Slurm is asked about it is made live again', async () => {
  const records = ['./a/events:start 1 1 100 7 0 node 1 0 ;', './a/journal:cancelled 1 100 all ;'];
  const job = (...marks: string[]) => evidence('job', [{ offset: 0, indices: '' }], [...marks, ...records]);
  const client = clientWith(listing('7', 'RUNNING') + job('#live a'), (operation) => {
    if (operation !== operations.inspect) return '';
    return client.called.includes(operations.reopen) ? job('#live a') : job();
  });
  const reader = new RunReader({ ...client, repairer: new Repairer(client) });
  expect(await reader.reconcile(['a'])).toBe(true);
  expect(client.called).toEqual([operations.lookup, operations.inspect, operations.reopen, operations.inspect]);
});
