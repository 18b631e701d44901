// Turns the numbers of sbatch's count options into the keys `nodes`, `ranks` and `gpus`, from which a job is planned.

import type { Job } from '../job-types.js';
import { type GpuRequest, parseGpus } from '../keys/resources.js';
import { GPU_OPTIONS, RANK_OPTIONS } from '../sbatch/count-options.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';

/** Each such option is left as `true`. A batch script starts its own steps, so its numbers go to Slurm as they are. */
export function withCountsAsKeys(stated: Job, where: SourceLocation): Job {
  if (stated.script) return stated;
  const job = { ...stated, sbatch: { ...stated.sbatch } };
  const options = [...RANK_OPTIONS.toReversed(), ...GPU_OPTIONS];
  for (const name of options.filter((each) => typeof job.sbatch[each] === 'string')) {
    const option = { name, text: String(job.sbatch[name]), where: where.at('sbatch', name) };
    if (job.groups) throw option.where.error('Each group has its own numbers.', leaveToKeys(name));
    Object.assign(job, RANK_OPTIONS.includes(name) ? readRanks(job, option) : readGpus(job, option));
    job.sbatch[name] = true;
  }
  return job;
}

interface CountOption {
  name: string;
  text: string;
  where: SourceLocation;
}

function readRanks(job: Job, option: CountOption): Job {
  const { name, text, where } = option;
  if (!/^[1-9]\d{0,5}$/.test(text)) throw where.error(`${quoted(text)} is not a number of tasks.`, leaveToKeys(name));
  const stated = statedRanks(job);
  // As for sbatch, a total and a number for each node give the number of nodes.
  const impliedNodes = name === 'ntasks' && stated && Number(text) % stated === 0 ? Number(text) / stated : 1;
  const nodes = job.nodes ?? (impliedNodes > 1 ? impliedNodes : undefined);
  const ranks = name === 'ntasks' ? perNode(Number(text), nodes, option) : Number(text);
  if (stated !== undefined && stated !== ranks) throw contradiction(option, 'ranks');
  return { nodes, ranks };
}

function readGpus(job: Job, option: CountOption): Job {
  const { type, count: given } = option.where.parse(() => parseGpus(option.text));
  let count = given;
  if (option.name === 'gpus') count = perNode(given, job.nodes, option);
  if (option.name === 'gpus-per-task') count = given * (statedRanks(job) ?? 1);
  if (job.gpus === undefined) return { gpus: type ? `${type}:${count}` : String(count) };
  const agrees = (each: GpuRequest) =>
    each.count === count && (!type || type.toLowerCase() === each.type?.toLowerCase());
  if (!statedGpus(job).every(agrees)) throw contradiction(option, 'gpus');
  return {};
}

const statedGpus = ({ gpus = [] }: Job): GpuRequest[] => [gpus].flat().map((each) => parseGpus(String(each)));

const statedRanks = (job: Job): number | undefined => (job.ranks === 'gpus' ? statedGpus(job)[0]?.count : job.ranks);

function perNode(total: number, nodes: number | undefined, { name, text, where }: CountOption): number {
  if (total % (nodes ?? 1) === 0) return total / (nodes ?? 1);
  const message = `--${name}=${text} counts for the whole job, and cannot be spread evenly over its ${nodes} nodes.`;
  throw where.error(message, `Give a multiple of ${nodes}. ${leaveToKeys(name)}`);
}

const contradiction = ({ name, text, where }: CountOption, key: string) =>
  where.error(`The sbatch option --${name}=${text} contradicts the key ${key}.`, leaveToKeys(name));

const leaveToKeys = (name: string) =>
  `With ${name}=true, sortie works the number out from the key ${RANK_OPTIONS.includes(name) ? 'ranks' : 'gpus'}.`;
