import { expect, test } from 'vitest';
import { TEXT_SEPARATOR } from '../../src/protocol/slurm-text.js';
import { clipHoldings, mostWasteful, totalsBy } from '../../src/runs/usage/totals.js';
import { parseFairShares, parseMeasures, parseUsageRows } from '../../src/slurm/usage-rows.js';

const parse = (...lines: string[]) => parseUsageRows(lines.map((line) => line.replaceAll('|', TEXT_SEPARATOR)));

test('a job has the peak of its steps, and its GPUs count once', () => {
  expect(
    parse(
      '7|100|200|100|60|2||cpu=8,gres/gpu=4,gres/gpu:a100=4,mem=8192M,node=2|1-02:03:04||lab|/home/a|my job',
      '7.batch|100|200|100||1|1|cpu=4|00:01.500|2048K|lab||batch',
      '7.0|100|200|100||2|4|cpu=8|1-02:03:02|1048576|lab||python',
    ),
  ).toMatchObject([
    { id: '7', cpus: 8, gpus: 4, memoryBytes: 4 * 1024 ** 3, peakMemoryBytes: 2 * 1024 ** 2, cpuSeconds: 93_784 },
  ]);
});

test('a job that never ran has no row, and one that runs has no CPU time yet', () => {
  expect(
    parse(
      '8|100|100|0|60|1|||00:00:00||lab|/home/a|cancelled',
      '9_[1-5]|Unknown|Unknown|0|60|1|||00:00:00||lab|/home/a|waiting',
      '9_0|100|Unknown|50|UNLIMITED|1||cpu=1,gres/gpu:v100=2|00:00:00||lab|/home/a|running',
      'sacct: a word from a wrapper',
    ),
  ).toMatchObject([{ id: '9_0', gpus: 2, cpuSeconds: undefined, timeLimitSeconds: undefined }]);
});

test('what a site does not measure is not taken for zero', () => {
  const config = 'AccountingStorageTRES = cpu,gres/gpumem\nJobAcctGatherType = (null)\nPriorityType = priority/basic';
  expect(parseMeasures(config)).toEqual({ gpus: false, cpuTime: false, fairShare: false });
  expect([...parseFairShares('CLUSTER: far\n lab|0.250000\nlab|0.5\nother|\n')]).toEqual([['lab', 0.25]]);
});

test('only the part within the period counts, and idle GPUs rank before idle CPUs', () => {
  const job = { name: '', slurmId: '1', start: 0, seconds: 7200 };
  const holdings = clipHoldings(
    [
      { ...job, owner: 'wide', cpus: 64, gpus: 0, cpuSeconds: 7200 },
      { ...job, owner: 'gpu', cpus: 1, gpus: 2, cpuSeconds: 7200 },
      { ...job, owner: 'busy', cpus: 1, gpus: 0, cpuSeconds: 7200 },
      { ...job, owner: 'old', seconds: 60, cpus: 99, gpus: 0, cpuSeconds: 0 },
    ],
    3600,
  );
  const totals = totalsBy(holdings, ({ owner }) => owner);
  expect(mostWasteful(totals, new Map([['gpu', 0.25]]), true)).toMatchObject([
    { id: 'gpu', gpuHours: 2, idleGpuHours: 1.5, idleCpuHours: 0 },
    { id: 'wide', cpuHours: 64, idleCpuHours: 63 },
  ]);
});
