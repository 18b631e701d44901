import { expect, test } from 'vitest';
import { gpuTotals, parseFacts, submitLimit } from '../../src/slurm/facts.js';
import { shareOfNode, siteFeature, siteGpuType } from '../../src/slurm/fit.js';
import { facts, nodeLine, texts } from './recorded-cluster.js';

const MB = 1024 ** 2;
const withNodes = (...nodes) => parseFacts({ ...texts, nodes: nodes.map(nodeLine).join('\n') });

test('reads nodes', () => {
  expect(facts.nodes[3]).toEqual({
    name: 'gpu02',
    state: 'mixed',
    cpus: 16,
    freeCpus: 12,
    memoryBytes: 64000 * MB,
    freeMemoryBytes: (64000 - 8192) * MB,
    gpus: [
      { type: 'a100', total: 2, free: 2 },
      { type: 'v100', total: 2, free: 1 },
    ],
    features: [],
    partitions: ['main', 'gpu', 'scavenge'],
    reason: null,
  });
  expect(facts.nodes[1]).toMatchObject({ state: 'drained', freeCpus: 0, reason: 'bad disk, see Ticket=12' });
  expect(gpuTotals(facts.nodes)).toEqual([
    { type: 'a100', total: 6, free: 6 },
    { type: 'v100', total: 2, free: 1 },
  ]);
});

test.each([
  ['IDLE+CLOUD+POWERED_DOWN', 'idle', 4],
  ['MIXED+PLANNED', 'mixed', 4],
  ['IDLE+DYNAMIC_NORM+A_NEW_FLAG', 'idle', 4],
  ['MIXED+DRAIN', 'draining', 0],
  ['IDLE+COMPLETING+DRAIN', 'draining', 0],
  ['DOWN+DRAIN+NOT_RESPONDING', 'down', 0],
  ['IDLE*', 'not responding', 0],
  ['IDLE+RESERVED', 'reserved', 0],
  ['IDLE+MAINTENANCE+RESERVED', 'maintenance', 0],
  ['IDLE+BLOCKED', 'blocked', 0],
  ['NOVEL', 'novel', 0],
])('a node in state %s is %s', (State, state, free) => {
  expect(withNodes({ State }).nodes).toMatchObject([{ state, gpus: [{ total: 4, free }] }]);
});

test('leaves out future nodes, what the system keeps, and what no open partition offers', () => {
  expect(withNodes({ State: 'FUTURE' }).nodes).toEqual([]);
  const kept = { CPUEfctv: undefined, CoreSpecCount: 2, ThreadsPerCore: 2, MemSpecLimit: 4000 };
  expect(withNodes(kept).nodes).toMatchObject([{ cpus: 12, memoryBytes: 60000 * MB }]);
  expect(withNodes({ Partitions: 'closed' }).nodes).toMatchObject([{ freeCpus: 0, gpus: [{ free: 0 }] }]);
});

test('reads partitions', () => {
  expect(facts.partitions).toMatchObject([
    { name: 'main', default: true, maxTimeSeconds: 86400, nodes: 4, freeNodes: 1, cpus: 64, freeCpus: 42 },
    { name: 'gpu', default: false, maxTimeSeconds: 14400, defaultTimeSeconds: null, gpus: [{ total: 6 }, { free: 1 }] },
    { name: 'scavenge', maxTimeSeconds: null, allowedAccounts: null },
    { name: 'private', hidden: true, defaultTimeSeconds: 1800, maxNodes: 1, qos: 'part', allowedAccounts: ['speech'] },
    { name: 'closed', state: 'down' },
  ]);
});

test('reads the config and the limits', () => {
  expect(facts).toMatchObject({ version: '22.05.8', accounting: true, tracksMemory: true, maxArraySize: 1001 });
  expect(facts.accounts.map((account) => [account.name, account.default])).toEqual([
    ['speech', false],
    ['vision', true],
  ]);
  expect([facts.maxSubmitJobs, submitLimit(facts, { qos: 'short' })]).toEqual([50, 20]);
  expect(submitLimit(facts, { account: 'speech' })).toBeUndefined();

  const config = texts.config
    .replace('CR_CORE_MEMORY', 'CR_CORE')
    .replace('accounting_storage/slurmdbd', '(null)')
    .replace('associations,limits,qos', 'none')
    .replace('bf_interval=2', 'max_array_tasks=100');
  const bare = parseFacts({ ...texts, config });
  expect(bare).toMatchObject({ accounting: false, tracksMemory: false, maxArraySize: 100 });
  expect(bare.maxSubmitJobs).toBeUndefined();
  expect(parseFacts({ nodes: '', partitions: 'No partitions in the system' }).partitions).toEqual([]);
});

test("takes use of a per-user limit only from the user's own figures, in old and new spelling", () => {
  const perUser = (who) =>
    parseFacts({ ...texts, limits: texts.limits.replaceAll(' 2345={', ` ${who}={`) })
      .qos.find(({ name }) => name === 'short')
      .limits.find(({ name }) => name === 'MaxJobsPU');
  expect(['2345', 'ada(2345)', '77'].map(perUser)).toMatchObject([
    { value: 3, used: 1 },
    { value: 3, used: 1 },
    { value: 3, used: undefined },
  ]);
});

test("names become the site's", () => {
  expect(siteGpuType(facts, 'A100')).toBe('a100');
  expect(() => siteGpuType(facts, 'h100')).toThrow('no GPU of type h100. Its GPUs: a100 (6), v100 (2).');
  expect(() => siteGpuType(withNodes({ Gres: 'gpu:4' }), 'gpu')).toThrow('Its GPUs: untyped (4).');
  expect(() => siteGpuType(withNodes({ Gres: '(null)' }), 'a100')).toThrow('has no GPUs');
  expect(siteFeature(facts, '[NVLink*2|AVX2]')).toBe('[nvlink*2|avx2]');
  expect(() => siteFeature(facts, 'ib')).toThrow('feature ib. Its features: avx2, nvlink.');
  expect([siteGpuType(withNodes(), 'H100'), siteFeature(withNodes(), 'ib')]).toEqual(['H100', 'ib']);
});

test("a share is the GPUs' fraction of the nodes that can serve", () => {
  expect(shareOfNode(facts, { gpus: { count: 1 } })).toEqual({ cpus: 4, memoryMb: 16000 });
  expect(shareOfNode(facts, { gpus: { type: 'v100', count: 2 } })).toEqual({ cpus: 8, memoryMb: 32000 });
  const unequal = withNodes(
    { CPUEfctv: 64 },
    { Gres: 'gpu:a100:8', CPUEfctv: 30, RealMemory: 256000, AvailableFeatures: 'ib', Partitions: 'main' },
  );
  const gpus = { count: 1 };
  expect(shareOfNode(unequal, { gpus })).toEqual({ cpus: 3, memoryMb: 16000 });
  expect(shareOfNode(unequal, { gpus, partition: 'gpu' })).toEqual({ cpus: 16, memoryMb: 16000 });
  expect(shareOfNode(unequal, { gpus, features: ['ib'] })).toEqual({ cpus: 3, memoryMb: 32000 });
  expect(() => shareOfNode(facts, { gpus: { count: 5 } })).toThrow('No node has 5 GPUs');
});
