// The `resources` of a SkyPilot task. Oumi's are a subset.

import type { Job, RetryCause } from '../types.js';
import { list, map, object, oneOrMore } from '../validation/collections.js';
import { isBlank, isMap } from '../validation/plain-data.js';
import { integer, line, literal } from '../validation/scalars.js';
import { either } from '../validation/shape.js';
import type { SourceLocation } from '../validation/source-location.js';
import type { Conversion } from './conversion.js';
import { keysShape } from './loose-shapes.js';

const CLOUD_ONLY = (
  'instance_type use_spot spot_recovery disk_size disk_tier ephemeral_storage local_disk network_tier ports labels ' +
  'autostop max_hourly_cost accelerator_args priority priority_class'
).split(' ');
const CONVERTED =
  'infra cloud region zone cpus memory accelerators image_id job_recovery volumes hooks any_of ordered'.split(' ');

const resourcesShape = keysShape([...CONVERTED, ...CLOUD_ONLY]);
const recoveryShape = object({
  strategy: line,
  max_restarts_on_errors: integer(0, 9999),
  recover_on_exit_codes: oneOrMore(integer(0, 255)),
});

export function convertResources(value: unknown, where: SourceLocation, conversion: Conversion): Job {
  if (isBlank(value)) return {};
  const { any_of, ordered, ...shared } = resourcesShape.read(value, where);
  const base = convertOne(shared, where, conversion);
  const key = ordered ? 'ordered' : 'any_of';
  if (any_of && ordered) throw where.at(key).keyError('A task has any_of or ordered, not both.', 'Keep one of them.');
  const choices = list(resourcesShape)
    .read(ordered ?? any_of ?? [], where.at(key))
    .map((choice, index) => ({ ...base, ...convertOne(choice, where.at(key, index), conversion) }));
  const [first] = choices;
  if (!first) return base;

  const job = { ...first };
  for (const name of ['gpus', 'cluster'] as const) {
    if (first[name]) job[name] = [...new Set(choices.flatMap((choice) => choice[name] ?? []))].map(String);
  }
  const differing = [...new Set(choices.flatMap((choice) => Object.keys(choice) as (keyof Job)[]))].filter(
    (name) =>
      !((name === 'gpus' || name === 'cluster') && choices.every((choice) => choice[name])) &&
      new Set(choices.map((choice) => JSON.stringify(choice[name]))).size > 1,
  );
  if (differing.length) {
    conversion.note(
      where.at(key),
      `Only GPUs and clusters can be alternatives: the first entry decides ${differing.join(', ')}.`,
    );
  }
  if (ordered && choices.length > 1) conversion.note(where.at(key), 'The alternative that can start first is taken.');
  return job;
}

function convertOne(resources: Record<string, unknown>, where: SourceLocation, conversion: Conversion): Job {
  const job: Job = placement(resources, where, conversion);
  const amount = (key: string) => line.read(resources[key], where.at(key)).replace(/ *\+$/, '');
  const set = <K extends keyof Job>(key: K, source: string, value: Job[K]) => {
    conversion.trace([key], where.at(source));
    if (value !== undefined) job[key] = value;
  };
  for (const [key, value] of Object.entries(resources)) {
    if (CLOUD_ONLY.includes(key)) conversion.skip(key);
    if (key === 'cpus') {
      const cpus = /^\d*\.\d+$/.test(amount(key)) ? Math.ceil(Number(amount(key))) : amount(key);
      set('cpus', key, integer(1, 65_533).read(cpus, where.at(key)));
    }
    if (key === 'memory') {
      const [, perCpu] = /^(\d+(?:\.\d+)?)x$/i.exec(amount(key)) ?? [];
      if (perCpu) set('sbatch', key, { 'mem-per-cpu': `${Math.ceil(Number(perCpu) * 1024)}M` });
      else set('memory', key, /\d$/.test(amount(key)) ? `${amount(key)}G` : amount(key));
    }
    if (key === 'accelerators') set('gpus', key, accelerators(value, where.at(key), conversion));
    if (key === 'image_id') set('image', key, image(value, where.at(key), conversion));
    if (key === 'job_recovery') set('retry', key, recovery(value, where.at(key)));
    if (key === 'volumes' || key === 'hooks' || key === 'any_of' || key === 'ordered') {
      const hint = key === 'volumes' ? 'Keep the data on the cluster, and reach it with links.' : 'Leave it out.';
      conversion.refuse(where.at(key), `sortie has no ${key} here.`, hint, { [key]: value });
    }
  }
  return job;
}

/** `slurm/CLUSTER/PARTITION`, or the same as cloud, region and zone. */
function placement(resources: Record<string, unknown>, where: SourceLocation, conversion: Conversion): Job {
  const stated = ['infra', 'cloud', 'region', 'zone'].filter((key) => key in resources);
  const read = (key: string) => (key in resources ? line.read(resources[key], where.at(key)) : undefined);
  const [cloud, ...site] = read('infra')?.split('/') ?? [read('cloud'), read('region'), read('zone')];
  if (cloud?.toLowerCase() !== 'slurm') {
    for (const key of stated) conversion.skip(key);
    return {};
  }
  const [cluster, partition] = site.map((each) => (each === '*' ? undefined : each));
  return { ...(cluster && { cluster }), ...(partition && { partition }) };
}

function accelerators(value: unknown, where: SourceLocation, conversion: Conversion): Job['gpus'] {
  // YAML reads the set {A100:1, V100:1} as keys without values.
  const typed = isMap(value)
    ? Object.entries(map(literal).read(value, where)).map(([type, n]) =>
        /^[\d.]+\+?$/.test(n) ? `${type}:${n}` : type,
      )
    : oneOrMore(line).read(value, where);
  const gpus = typed.map((each) => each.replace(/^:|(?<=\d)(\.0+)?\+?$/g, ''));
  const unsupported = gpus.find((each) => /^tpu-|(^|:)\d*\.\d+$|(^|:)\d+ ?[GMT]B\+?(:|$)/i.test(each));
  if (unsupported) {
    const hint = 'Name a type that `sortie gpus` lists, and a whole number.';
    conversion.refuse(where, `Slurm cannot be asked for ${unsupported}.`, hint, { accelerators: value });
    return undefined;
  }
  return gpus.length > 1 ? gpus : gpus[0];
}

/** Oumi's `image_id_map`, from regions to images. Slurm has no regions, so the containers in it must agree. */
export function imageByRegion(value: unknown, where: SourceLocation, conversion: Conversion, region: unknown) {
  const images = map(line).read(value, where);
  const own = typeof region === 'string' && images[region];
  const containers = new Set((own ? [own] : Object.values(images)).filter((id) => id.startsWith('docker:')));
  if (containers.size > 1) {
    const hint = 'Name the one to use as image_id.';
    conversion.refuse(where, 'The regions have different containers.', hint, { image_id_map: value });
    return undefined;
  }
  const [container] = containers;
  if (!container) conversion.skip('image_id_map');
  return container;
}

function image(value: unknown, where: SourceLocation, conversion: Conversion): string | undefined {
  const read = either({ scalar: line, map: map(line) }).read(value, where);
  const ids =
    typeof read === 'string'
      ? [read]
      : Object.entries(read).map(([key, id]) => (key === 'docker' ? `docker:${id}` : id));
  const container = ids.find((id) => id.startsWith('docker:'))?.replace(/^(docker:(\/\/)?)+/, '');
  if (container) return /^[/~]/.test(container) ? container : `docker://${container}`;
  conversion.skip('image_id');
  return undefined;
}

function recovery(value: unknown, where: SourceLocation): Job['retry'] {
  const read = either({ scalar: line, map: recoveryShape }).read(value, where);
  if (typeof read === 'string') return /^none$/i.test(read) ? undefined : { on: ['preempted', 'node_failed'] };
  const { max_restarts_on_errors: restarts, recover_on_exit_codes: codes = [] } = read;
  const on: RetryCause[] = [
    'preempted',
    'node_failed',
    ...(restarts ? ['failed' as const] : []),
    ...codes.filter(Boolean),
  ];
  return { ...(restarts && { attempts: restarts + 1 }), on };
}
