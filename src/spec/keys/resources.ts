// The keys for what a job asks of its nodes. A group has the same keys, and inherits those that it leaves out.

import { SortieError } from '../../core/errors.js';
import { parseMemory } from '../units.js';
import { list, oneOrMore } from '../validation/collections.js';
import { integer, parsedBy, trueOrFalse } from '../validation/scalars.js';
import { either, refine, withType } from '../validation/shape.js';
import { quoted } from '../validation/source-location.js';
import { MAX_COUNT, slurmName } from './common-shapes.js';
import { jobKey } from './declaration.js';
import { commaSeparated, flagError } from './flag-values.js';

export interface GpuRequest {
  type?: string;
  count: number;
}

const gpuRequest = withType('number | string', parsedBy(parseGpus));

const memoryAmount = refine(
  parsedBy((value) => /^share$/i.test(value) || parseMemory(value), { type: 'string' }),
  (value) => (/^share$/i.test(value) ? 'share' : value),
);

export const RESOURCE_KEYS = {
  nodes: jobKey({
    help: 'Number of nodes.',
    shape: integer(1, MAX_COUNT),
    flags: [{ usage: '-N, --nodes <count>' }],
    sbatchOptions: { scriptOnly: ['nodes'] },
    mistakenNames: ['num_nodes', 'nnodes'],
  }),

  ranks: jobKey({
    help: 'Copies of the command per node, or "gpus" for one per GPU.',
    shape: integer(1, MAX_COUNT, 'gpus'),
    flags: [{ usage: '--ranks <count>', aliases: ['--ntasks-per-node <count>'] }],
    sbatchOptions: { scriptOnly: ['ntasks', 'ntasks-per-node', 'ntasks-per-gpu'] },
    mistakenNames: ['ntasks', 'ntasks-per-node', 'tasks-per-node'],
  }),

  cpus: jobKey({
    help: `CPUs per rank, or "share". A share is the same fraction of a node's CPUs as the job has of its GPUs.`,
    shape: integer(1, 65_533, 'share'),
    flags: [{ usage: '-c, --cpus <count>', aliases: ['--cpus-per-task <count>'] }],
    sbatchOptions: { equivalent: ['cpus-per-task'], alternative: ['cpus-per-gpu'] },
    mistakenNames: ['cpus-per-task', 'cores'],
  }),

  memory: jobKey({
    help: 'Memory per node, such as 32G, or "share". An amount needs a unit.',
    shape: memoryAmount,
    flags: [
      { usage: '--memory <size>' },
      { usage: '--mem <size>', help: 'like --memory, but a bare number is megabytes', parse: withSlurmMemoryUnit },
    ],
    resolvedName: 'memoryMb',
    resolve: (memory): number | 'share' => (memory === 'share' ? memory : parseMemory(memory)),
    sbatchOptions: { equivalent: ['mem'], alternative: ['mem-per-cpu', 'mem-per-gpu'] },
    mistakenNames: ['mem', 'ram'],
  }),

  /** Resolves to a list of alternatives that is never empty, or to nothing when no GPU is wanted. */
  gpus: jobKey({
    help: 'GPUs per node: 2, a100, a100:2, or a list of alternatives.',
    shape: either({ scalar: gpuRequest, list: list(gpuRequest) }),
    flags: [
      {
        usage: '--gpus <gpus>',
        help: 'GPUs per node: 2, a100, a100:2, or alternatives with commas between',
        aliases: ['--gpus-per-node <gpus>'],
        parse: gpusFromFlag,
      },
      { usage: '--gres <gpu:count>', hidden: true, parse: gpusFromGres },
    ],
    resolve(stated, { where }) {
      const alternatives = [stated].flat().map((each) => parseGpus(each));
      if (alternatives.length > 1 && alternatives.some(({ count }) => count === 0)) {
        throw where.error('An alternative cannot be 0 GPUs.', 'Remove it from the list.');
      }
      return alternatives.some(({ count }) => count > 0) ? alternatives : undefined;
    },
    sbatchOptions: { scriptOnly: ['gres', 'gpus', 'gpus-per-node', 'gpus-per-task', 'gpus-per-socket'] },
    mistakenNames: ['gres', 'accelerators', 'gpus-per-node'],
  }),

  partition: jobKey({
    help: 'Slurm partition, or auto for every one that can serve the job.',
    shape: slurmName,
    flags: [{ usage: '-p, --partition <name>' }],
    sbatchOptions: { equivalent: ['partition'] },
    mistakenNames: ['queue'],
  }),

  features: jobKey({
    help: 'Features that every node must have.',
    shape: oneOrMore(slurmName),
    flags: [
      { usage: '--features <names>', parseAll: commaSeparated },
      { usage: '-C, --constraint <names>', hidden: true, parse: (text) => text.split(',') },
    ],
    resolve: (features) => (features.length ? features : undefined),
    sbatchOptions: { equivalent: ['constraint'] },
    mistakenNames: ['constraint'],
  }),

  exclusive: jobKey({
    help: 'Share the nodes with no other job.',
    shape: trueOrFalse,
    flags: [{ usage: '--exclusive' }],
    sbatchOptions: { alternative: ['exclusive', 'oversubscribe'] },
  }),

  mpi: jobKey({
    help: "srun's --mpi, such as pmix.",
    shape: slurmName,
    flags: [{ usage: '--mpi <type>' }],
  }),
};

/** `2`, `a100` or `a100:2`. */
export function parseGpus(text: string): GpuRequest {
  const typed = text.trim().replace(/^gpu:/i, '');
  if (/^\d{1,3}$/.test(typed)) return { count: Number(typed) };
  const [, type, count = '1'] = /^(\w[\w.+-]*)(?: *: *(\d{1,3}))?$/.exec(typed) ?? [];
  if (!type || /^\d*\.\d+$/.test(type)) {
    throw new SortieError('usage', `${quoted(text)} is not a request for GPUs.`, {
      hint: 'Write a whole number, a type, or both: 2, a100, a100:2.',
    });
  }
  return { type, count: Number(count) };
}

function gpusFromFlag(text: string): string | string[] {
  if (text.includes(',')) return text.split(',');
  return text === 'gpu' ? '1' : text;
}

function gpusFromGres(text: string): string | string[] {
  if (/^gpu(:[^,]+)?$/.test(text)) return gpusFromFlag(text);
  throw flagError('--gres takes only GPUs.', 'Use --sbatch gres=...');
}

/** To Slurm, a bare number is megabytes. */
export function withSlurmMemoryUnit(text: string): string {
  return /^\d+$/.test(text) ? `${text}M` : text;
}
