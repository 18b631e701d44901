import { expect, test } from 'vitest';
import { countGpus, parseGres } from '../../src/slurm/gres.js';

test.each([
  ['no GPUs', '(null)', 'gpu:0', ''],
  ['untyped', 'gpu:4', 'gpu:(null):1(IDX:2)', 'gpu 3/4'],
  ['untyped, newer', 'gpu:4(S:0-1)', 'gpu:2(IDX:0,3)', 'gpu 2/4'],
  ['mixed', 'gpu:a100:2(S:0,1),gpu:v100:2', 'gpu:a100:0(IDX:N/A),gpu:v100:2(IDX:2-3)', 'a100 2/2, v100 0/2'],
  ['a type listed per socket', 'gpu:a100:2(S:0),gpu:a100:2(S:1)', 'gpu:a100:3(IDX:0-2)', 'a100 1/4'],
  ['typed on one side only', 'gpu:a100:4', 'gpu:3', 'a100 1/4'],
  ['a number as type', 'gpu:2080:4', 'gpu:2080:1(IDX:0)', '2080 3/4'],
  ['MIG', 'gpu:a100:1,gpu:1g.10gb:7', 'gpu:a100:0(IDX:N/A),gpu:1g.10gb:2(IDX:1,4)', 'a100 1/1, 1g.10gb 5/7'],
  ['other resources', 'gpu:no_consume:2,gpumem:16G,tmp:1T', 'gpu:0,gpumem:8G', 'gpu 2/2'],
  ['idle shards', 'gpu:t4:2,shard:t4:8', 'gpu:t4:0(IDX:N/A),shard:t4:0(0/4,0/4)', 't4 2/2'],
  ['shards by GPU', 'gpu:t4:3,shard:t4:12', 'gpu:t4:0(IDX:N/A),shard:t4:2(1/4,0/4,1/4)', 't4 1/3'],
  ['shards by index', 'gpu:t4:4,shard:16', 'gpu:t4:1(IDX:0),shard:(null):2(IDX:1-2)', 't4 1/4'],
  ['shards as a sum', 'gpu:t4:4,shard:16', 'gpu:t4:0(IDX:N/A),shard:5', 't4 2/4'],
])('counts GPUs: %s', (_, configured, used, expected) => {
  const counts = countGpus(configured, used).map(({ type, free, total }) => `${type} ${free}/${total}`);
  expect(counts.join(', ')).toBe(expected);
});

test.each([
  ['gres:gpu:a100:2', [{ name: 'gpu', type: 'a100', count: 2 }]],
  ['gres/gpu:a100:2', [{ name: 'gpu', type: 'a100', count: 2 }]],
  ['gres/gpu:a100=2', [{ name: 'gpu', type: 'a100', count: 2 }]],
  ['gres:gpu', [{ name: 'gpu', type: undefined, count: 1 }]],
  ['tmp:2K', [{ name: 'tmp', count: 2048 }]],
  ['N/A', []],
])('reads %s', (text, expected) => expect(parseGres(text)).toMatchObject(expected));
