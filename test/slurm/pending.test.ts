import { expect, test } from 'vitest';
import { explainPending, needsFigures, neverStarts } from '../../src/slurm/pending.js';
import { facts } from './recorded-cluster.js';

const short = { qos: 'short' };

test.each([
  ['Priority', {}, 'Waiting behind jobs with higher priority.'],
  ['(Resources)', {}, 'Waiting for resources to become free.'],
  ['JobHeldUser', {}, 'until you release it'],
  ['launch_failed_requeued_held', {}, 'Held (launch failed requeued held)'],
  ['PartitionDown', {}, 'until an administrator'],
  ['InvalidAccount', {}, 'if this lasts'],
  ['ReqNodeNotAvail, UnavailableNodes:cpu02', {}, 'drained, reserved or kept for other jobs (cpu02).'],
  ['ReqNodeNotAvail, Reserved for maintenance', {}, 'maintenance (2026-12-27 06:01 to 2026-12-27 08:01 UTC)'],
  ['QOSMaxJobsPerUserLimit', short, 'QOS short allows 3 running jobs per user (1 in use); it can start when other'],
  ['QOSGrpCpuLimit', short, 'QOS short allows 40 CPUs in all (2 in use)'],
  ['AssocGrpGRES', {}, 'account vision allows 6 GPUs in all (1 in use)'],
  ['AssocMaxJobsLimit', {}, 'account vision allows 10 running jobs per user (2 in use)'],
  ['AssocGrpCPUMinutesLimit', {}, 'allows 100000 CPU-minutes in all; it cannot start until that allowance is renewed'],
  ['MaxGRESPerAccount', {}, 'its QOS limits GPUs per account'],
  ['MaxCpuRunMinsPerUser', {}, 'its QOS limits CPU-minutes of running jobs per user'],
  ['constructor', {}, 'Slurm gives the reason "constructor"'],
])('%s may yet start', (reason, job, words) => {
  expect(explainPending(reason, facts, job)).toContain(words);
  expect(neverStarts(reason)).toBe(false);
});

test.each([
  ['PartitionTimeLimit', { partition: 'gpu' }, '(gpu allows 4h)'],
  ['PartitionNodeLimit', {}, '(main allows 4 nodes)'],
  ['DependencyNeverSatisfied', {}, 'a job it depends on'],
  ['QOSMaxWallDurationPerJobLimit', short, 'QOS short allows 1h per job'],
  ['QOSMaxMemoryPerJob', short, 'QOS short allows 40G of memory per job'],
  ['QOSMaxCpuPerNode', short, 'QOS short allows 14 CPUs per node'],
  ['AssocMaxCpuPerJobLimit', { account: 'speech' }, 'account speech allows 8 CPUs per job'],
  ['AssocMaxWallDurationPerJobLimit', {}, 'account vision allows 2d per job'],
  ['QOSMinGRES', {}, 'its QOS sets a minimum of GPUs per job'],
  ["Job's account not permitted to use this partition (private allows speech not vision)", {}, 'allows speech'],
  ['Reservation night was deleted', {}, 'its reservation was deleted'],
])('%s never starts', (reason, job, words) => {
  expect(explainPending(reason, facts, job)).toContain(words);
  expect(explainPending(reason)).toMatch(/^It can never start: /);
  expect(neverStarts(reason)).toBe(true);
});

test('a job that alone exceeds a shared limit never starts', () => {
  const explain = (count) => explainPending('QOSMaxGRESPerUser', facts, { ...short, gpus: [{ count }] });
  expect(explain(3)).toBe('It can never start: QOS short allows 2 GPUs per user.');
  expect(explain(2)).toMatch(/^Waiting because/);
});

test('asks for figures only where they add something', () => {
  const reasons = ['Priority', 'Resources', 'AssocGrpGRES', 'PartitionTimeLimit', 'MaxPoweredUpNodes'];
  expect(reasons.filter(needsFigures)).toEqual(['AssocGrpGRES', 'PartitionTimeLimit']);
});

test.each(['PartitionTimeLimit', 'PartitionConfig', 'QOSMaxWallDurationPerJobLimit', 'PartitionDown'])(
  '%s does not rule out a job that is queued in several partitions',
  (reason) => {
    expect(explainPending(reason, undefined, { partition: 'gpu' })).toMatch(/never|will not start/);
    expect(explainPending(reason, undefined, { partition: 'main,gpu' })).toMatch(
      /^Waiting in the partitions main, gpu/,
    );
  },
);
