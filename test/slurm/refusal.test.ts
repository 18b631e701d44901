import { expect, test } from 'vitest';
import { parseFacts } from '../../src/slurm/facts.js';
import { whyImpossible } from '../../src/slurm/impossible.js';
import { explainRefusal } from '../../src/slurm/refusal.js';
import { facts, texts } from './recorded-cluster.js';

const HOUR = 3600;
const failed = (text, before) =>
  `${before ? `sbatch: error: ${before}\n` : ''}sbatch: error: Batch job submission failed: ${text}\n`;
const NO_NODE = 'Requested node configuration is not available';
const POLICY = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
const explain = (text, request) => explainRefusal({ text, cluster: 'lab', request, facts });
const impossible = (request, known = facts) => whyImpossible({ cluster: 'lab', request, facts: known });

test.each([
  [
    failed('Invalid partition name specified', 'invalid partition specified: nope'),
    { partition: 'nope' },
    'lab has no partition nope. Its partitions: main (default), gpu, scavenge.',
  ],
  [
    failed('Invalid account or account/partition combination specified'),
    { account: 'nope' },
    'You cannot use account nope on lab. Your accounts: speech, vision.',
  ],
  [
    "Job's account not permitted to use this partition (private allows speech not vision)",
    { partition: 'private' },
    'Account vision may not use partition private on lab, which allows speech. Your accounts: speech, vision.',
  ],
  [
    failed('Invalid qos specification'),
    { qos: 'nope' },
    'lab has no QOS nope. The cluster has normal, short, strict, part.',
  ],
  [
    failed(NO_NODE),
    { gpus: [{ type: 'h100', count: 1 }] },
    'lab has no GPU of type h100. Its GPUs: a100 (6), v100 (2).',
  ],
  [
    failed(NO_NODE),
    { gpus: [{ type: 'v100', count: 3 }] },
    'No node on lab has 3 v100 GPUs: the most on one node is 4 a100 GPUs, 2 v100 GPUs.',
  ],
  [
    failed(NO_NODE),
    { gpus: [{ type: 'v100', count: 1 }], features: ['nvlink'] },
    'No node on lab with 1 v100 GPU has the feature nvlink: they have no features.',
  ],
  [
    failed('Invalid feature specification'),
    { features: ['nope'] },
    'lab has no node with the feature nope. Its features: avx2, nvlink.',
  ],
  [
    failed(NO_NODE),
    { partition: 'gpu', features: ['avx2'] },
    'No node in partition gpu on lab has the feature avx2: they have nvlink. It would fit in partitions main, scavenge.',
  ],
  [
    failed(NO_NODE, 'CPU count per node can not be satisfied'),
    { ranks: 4, cpus: 8 },
    'No node on lab has 32 CPUs: the most is 16.',
  ],
  [
    failed(NO_NODE, 'Memory specification can not be satisfied'),
    { memoryMb: 512000 },
    'No node on lab has 500G of memory: the most is 62.5G.',
  ],
  [
    failed(NO_NODE),
    { nodes: 3, gpus: [{ count: 1 }] },
    'The job asks for 3 nodes with 1 GPU, but on lab it can get 2.',
  ],
  ['PartitionNodeLimit', { nodes: 9 }, 'The job asks for 9 nodes, but on lab it can get 4.'],
  [
    'PartitionTimeLimit',
    { timeSeconds: 30 * HOUR },
    'Partition main on lab allows 1d, not 1d6h. It would fit in partition scavenge.',
  ],
  ['PartitionTimeLimit', {}, 'lab cannot run the job without a time: partition main allows 1d.'],
  [
    'MaxMemPerLimit',
    { partition: 'private', account: 'speech', memoryMb: 10240 },
    'Partition private on lab allows 8000M, not 10G of memory per node. It would fit in partitions main, gpu, scavenge.',
  ],
  [
    failed(POLICY, 'QOSMaxWallDurationPerJobLimit'),
    { qos: 'strict', timeSeconds: HOUR },
    'lab cannot take the job: QOS strict allows 30m per job.',
  ],
  [
    failed(POLICY, 'QOSMinCpuNotSatisfied'),
    { qos: 'strict' },
    'lab cannot take the job: QOS strict requires at least 2 CPUs per job.',
  ],
  [
    failed(POLICY, 'AssocMaxSubmitJobLimit'),
    {},
    'lab cannot take the job: account vision allows 50 queued jobs per user (2 in use).',
  ],
  [
    failed('Invalid job array specification'),
    {},
    'lab refused the job array: it allows 1001 tasks in one, numbered from 0.',
  ],
  ['PartitionConfig', {}, 'The job can never start on lab: it asks for more than its partition has or allows.'],
  [failed('Requested reservation is invalid'), {}, 'Slurm on lab refused the job: Requested reservation is invalid'],
  [failed(NO_NODE), {}, `Slurm on lab refused the job: ${NO_NODE}`],
  [
    failed(NO_NODE, '\x1b[31mLarge jobs go to\x07 bigmem.'),
    { cpus: 17 },
    'No node on lab has 17 CPUs: the most is 16. Slurm says: Large jobs go to bigmem.',
  ],
])('explains %j for %j', (text, request, message) => {
  expect(explain(text, request)).toMatchObject({ code: 'refused', message, hint: expect.stringMatching(/\w/) });
});

test('says what each partition allows when none allows the time', () => {
  const two = parseFacts({ nodes: texts.nodes, partitions: texts.partitions.split('\n').slice(0, 2).join('\n') });
  expect(impossible({ timeSeconds: 72 * HOUR }, two)).toMatchObject({
    message: 'No partition on lab allows 3d: main allows 1d, gpu 4h.',
    hint: 'Lower --time, or add retry.on: [timeout] and checkpoint.',
  });
});

test.each([
  [{ qos: 'short', gpus: [{ count: 3 }] }, 'QOS short allows 2 GPUs per user.'],
  [{ qos: 'short', memoryMb: 51200 }, 'QOS short allows 40G of memory per job.'],
  [{ qos: 'normal', account: 'vision', nodes: 2, gpus: [{ count: 4 }] }, 'account vision allows 6 GPUs in all.'],
  [{ qos: 'normal', account: 'speech', cpus: 12 }, 'account speech allows 8 CPUs per job.'],
  [{ partition: 'gpu', timeSeconds: Infinity }, 'allows 4h, not unlimited time.'],
])('%j is impossible', (request, why) => expect(impossible(request).message).toContain(why));

test.each([
  ['nothing stated', {}],
  ['exactly the limits', { partition: 'gpu', timeSeconds: 4 * HOUR, cpus: 16, memoryMb: 64000, nodes: 2 }],
  ['a drained node is needed', { nodes: 4 }],
  ['one alternative fits', { gpus: [{ type: 'h100', count: 1 }, { count: 4 }] }],
  ['one of its partitions fits', { partition: 'gpu,scavenge', timeSeconds: 5 * HOUR }],
  ['the site may choose the partition', { timeSeconds: 30 * HOUR }],
  ['its QOS may lift the limit', { partition: 'gpu', qos: 'normal', timeSeconds: 5 * HOUR }],
  ['another account may be charged', { qos: 'normal', nodes: 2, cpus: 4, gpus: [{ count: 4 }] }],
  ['a feature expression', { features: ['ib|avx2'] }],
  ['shares', { cpus: 'share', memoryMb: 'share', ranks: 'gpus', gpus: [{ count: 4 }] }],
])('is not sure to be impossible: %s', (_, request) => expect(impossible(request)).toBeUndefined());

test('judges nothing that the site hides or does not track', () => {
  expect(
    impossible({ cpus: 999, gpus: [{ count: 9 }] }, parseFacts({ ...texts, nodes: '', limits: '' })),
  ).toBeUndefined();
  expect(impossible({ partition: 'x' }, parseFacts({ nodes: '', partitions: '' }))).toBeUndefined();
  expect(impossible({ memoryMb: 1e6 }, { ...facts, tracksMemory: false })).toBeUndefined();
});
