// `retry.grow`: the plan's lines that tell a job how far it may grow. remote/job/growth.sh does the growing.

import { SortieError } from '../core/errors.js';
import type { PlanLine } from '../protocol/plan.js';
import { type Ceiling, ceilingsFor } from '../slurm/ceilings.js';
import type { Facts } from '../slurm/facts.js';
import type { JobSpec } from '../spec/resolved.js';
import { componentsOf, isHeterogeneous } from './options.js';

export function growthLines(job: JobSpec, facts: Facts | undefined): PlanLine[] {
  const { grow } = job.retry ?? {};
  if (!grow || !facts) return [];
  if (isHeterogeneous(job) || job.script?.components?.length) {
    throw new SortieError(
      'invalid_job',
      'A heterogeneous job cannot have retry.grow: Slurm has a request for each part.',
      {
        hint: 'Leave retry.grow out, or give all groups the same resources.',
      },
    );
  }
  const percent = (factor: number | undefined) => factor !== undefined && Math.round(factor * 100);
  const [resources = job] = componentsOf(job);
  const ceilings = ceilingsFor(facts, { ...resources, account: job.account, qos: job.qos });
  return [
    ['grow_memory', facts.tracksMemory && percent(grow.memory)],
    ['grow_time', percent(grow.time)],
    ['grow_ceilings', ceilings.map(ceilingLine).join('\n')],
  ];
}

function ceilingLine({ partition, account = '*', qos = '*', memoryMb, minutes }: Ceiling): string {
  const amount = (value: number) => (Number.isFinite(value) ? value : 'none');
  return [partition, account, qos, amount(memoryMb), amount(minutes)].join(' ');
}
