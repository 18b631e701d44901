import { expect, test } from 'vitest';
import { ceilingsFor } from '../../src/slurm/ceilings.js';
import { type Facts, parseFacts } from '../../src/slurm/facts.js';
import { nodeLine, texts } from './recorded-cluster.js';

const nodes = [
  { NodeName: 'big', RealMemory: 9000, MemSpecLimit: 1000, Gres: '(null)', AvailableFeatures: 'x' },
  { NodeName: 'gpu', RealMemory: 4000, AvailableFeatures: 'x' },
  { NodeName: 'small', RealMemory: 2000, Gres: '(null)', AvailableFeatures: 'y' },
].map((fields) => nodeLine({ Partitions: 'p', CPUEfctv: 4, ...fields }));

const site = (partition = '', config = '', more: Partial<Facts> = {}): Facts => ({
  ...parseFacts({
    nodes: nodes.join('\n'),
    partitions: `PartitionName=p State=UP MaxTime=02:00:00 ${partition}`,
    config,
  }),
  ...more,
});
const limit = (owner: string, name: string, value: number, resource?: string) => ({
  owner,
  name,
  value,
  resource,
  used: 0,
});

test.for([
  [{}, '', '', 8000],
  [{ gpus: [{ count: 1 }] }, '', '', 4000],
  [{ features: ['y'] }, '', '', 2000],
  [{ nodes: 2 }, '', '', 4000],
  [{}, 'MaxMemPerNode=3000', '', 3000],
  [{}, 'MaxMemPerCPU=500', '', 2000],
  [{}, 'MaxMemPerNode=UNLIMITED', 'MaxMemPerCPU = 600', 2400],
  [{}, 'MaxMemPerNode=UNLIMITED', 'MaxMemPerNode = 700', 700],
] as const)(
  '%j in a partition with %j, where the config has %j, can have %i MB',
  ([request, partition, config, memoryMb]) => {
    expect(ceilingsFor(site(partition, config), request)).toEqual([{ partition: 'p', memoryMb, minutes: 120 }]);
  },
);

test("each QOS that the job might get has its own ceiling, which replaces the account's", () => {
  const accounts = [{ name: 'a', default: true, partition: null, limits: [limit('account a', 'MaxWallPJ', 30)] }];
  const qos = [
    { name: 'normal', limits: [] },
    { name: 'long', limits: [limit('QOS long', 'MaxWallPJ', 90), limit('QOS long', 'MaxTRESPJ', 3000, 'mem')] },
  ];
  const facts = site('', '', { accounts, qos });
  expect(ceilingsFor(facts, { nodes: 2 })).toEqual([
    { partition: 'p', memoryMb: 4000, minutes: 30 },
    { partition: 'p', account: 'a', qos: 'long', memoryMb: 1500, minutes: 90 },
  ]);
  expect(ceilingsFor(facts, { qos: 'long' })).toEqual([{ partition: 'p', memoryMb: 3000, minutes: 90 }]);
});

test.for([
  ['JobAcctGatherParams = OverMemoryKill', true],
  ['TaskPluginParam = OOMKillStep', true],
  ['JobAcctGatherParams = NoOverMemoryKill', undefined],
  [texts.config, undefined],
] as const)('a site kills whole steps or not: %#', ([config, kills]) => {
  expect(site('', config).killsWholeStep).toBe(kills);
});
