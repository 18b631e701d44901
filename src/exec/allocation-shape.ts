// An allocation's resources as the user stated them, to tell whether a repeated `up` asks for the same.
import { SortieError } from '../core/errors.js';
import { digest } from '../plan/ids.js';
import type { GroupSpec, JobSpec, ResourceSpec } from '../spec/resolved.js';
import { formatBytes, formatDuration } from '../spec/units.js';

type Shape = Record<string, string>;

/** It is stored with the submission, so its keys and the form of its values must stay. */
export function shapeOf(job: JobSpec): Shape {
  const time = job.timeSeconds && (Number.isFinite(job.timeSeconds) ? formatDuration(job.timeSeconds) : 'unlimited');
  const entries = [
    ...Object.entries({ ...resourcesOf(job), time, account: job.account, qos: job.qos }),
    ...job.groups.flatMap((group) => withPrefix(`groups.${group.name}`, settingsOf(group))),
    ...withPrefix('sbatch', job.sbatch),
  ];
  return Object.fromEntries(
    entries.filter(([, value]) => value !== undefined).map(([key, value]) => [key, String(value)]),
  );
}

function resourcesOf({ nodes = 1, ranks = 1, cpus, memoryMb, gpus, partition, features, exclusive }: ResourceSpec) {
  return {
    nodes,
    ranks,
    cpus,
    partition,
    features: features?.join() || undefined,
    exclusive: exclusive || undefined,
    memory: typeof memoryMb === 'number' ? formatBytes(memoryMb * 1024 ** 2) : memoryMb,
    gpus: gpus?.map(({ type, count }) => (type ? `${type.toLowerCase()}:${count}` : count)).join(),
  };
}

function settingsOf(group: GroupSpec) {
  const shortDigest = (value: object = {}) => (Object.keys(value).length > 0 ? digest(value).slice(0, 8) : undefined);
  return {
    ...resourcesOf(group),
    port: group.port,
    bind: group.bind,
    run: group.run && ('text' in group.run ? group.run.text : group.run.words.join(' ')),
    env: shortDigest(group.env),
    image: shortDigest(group.image),
  };
}

const withPrefix = (prefix: string, values: object): [string, unknown][] =>
  Object.entries(values).map(([key, value]) => [`${prefix}.${key}`, value]);

export function refuseOtherShape(name: string, held: Shape = {}, wanted: Shape = {}): void {
  const differences = Object.keys({ ...held, ...wanted })
    .filter((key) => held[key] !== wanted[key])
    .map((key) => `${key} ${held[key] ?? 'not stated'} (now asked: ${wanted[key] ?? 'not stated'})`);
  if (differences.length === 0) return;
  const message = `The allocation ${name} is already there with other resources: ${differences.join('; ')}.`;
  throw new SortieError('conflict', message, {
    hint: `It was left alone. Release it with \`sortie down ${name}\`, or choose another name.`,
  });
}
