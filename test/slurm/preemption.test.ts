import { expect, test } from 'vitest';
import { preemptiblePartitions } from '../../src/slurm/preemption.js';
import { countWaiting, hidesOthersJobs } from '../../src/slurm/waiting.js';

const text = (...partitions: string[]) =>
  partitions
    .map((each) => each.split(' '))
    .map(([name, tier, mode]) => `PartitionName=${name} PriorityTier=${tier} PreemptMode=${mode} State=UP`)
    .join('\n');
const nodes = [{ partitions: ['high', 'low'] }, { partitions: ['apart'] }];

test.each([
  ['preempt/partition_prio', text('high 2 REQUEUE', 'low 1 REQUEUE', 'apart 1 REQUEUE'), ['low']],
  ['preempt/partition_prio', text('high 2 OFF', 'low 1 GANG,SUSPEND'), ['low']],
  ['preempt/partition_prio', text('high 2 OFF', 'low 1 OFF'), []],
  ['preempt/none', text('high 2 GANG', 'low 1 CANCEL'), []],
  ['preempt/qos', text('high 1 REQUEUE', 'low 1 REQUEUE'), []],
  ['preempt/qos', text('high 1 OFF', 'apart 1 CANCEL'), ['apart']],
])('under %s, the partitions\n%s\nhave the preemptible ones %j', (type, partitions, expected) => {
  expect(preemptiblePartitions(partitions, nodes, type)).toEqual(expected);
});

test('waiting jobs are counted by task, in each of their partitions', () => {
  expect(Object.fromEntries(countWaiting('a|N/A\na,b|0-8:4,11%2\nb|7\n'))).toEqual({ a: 5, b: 5 });
  const configs = ['PrivateData             = accounts,jobs', 'PrivateData             = none'];
  expect(configs.map(hidesOthersJobs)).toEqual([true, false]);
});
