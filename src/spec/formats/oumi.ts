import { mergeJobs } from '../resolve/merge.js';
import type { YamlDocument } from '../text/yaml.js';
import type { Job } from '../types.js';
import { isBlank, isMap } from '../validation/plain-data.js';
import { integer, line, literal } from '../validation/scalars.js';
import { SourceLocation } from '../validation/source-location.js';
import { type Conversion, shellQuote } from './conversion.js';
import type { Line } from './directives.js';
import { keysShape } from './loose-shapes.js';
import { readMounts, readVariables, readWorkdir, redirectAbsoluteMounts } from './mounts.js';
import homeText from './oumi-home.sh';
import { scriptJob } from './sbatch.js';
import { convertResources, imageByRegion } from './sky-resources.js';
import { convertConfig, convertTask, paragraphs } from './skypilot.js';

const oumiJobShape = keysShape(
  'name user working_dir num_nodes resources envs file_mounts storage_mounts setup run'.split(' '),
);
/** On these clouds Oumi runs one script itself. It hands any other cloud to SkyPilot. */
const OWN_CLOUDS = /^(slurm|frontier|perlmutter|polaris|local)$/i;

export function convertOumi({ value, origin }: YamlDocument, conversion: Conversion): Job {
  const where = new SourceLocation(origin);
  const { user, storage_mounts: buckets, ...oumi } = oumiJobShape.read(value, where);
  if (user !== undefined) conversion.skip('user');
  if (isMap(buckets) && Object.keys(buckets).length) {
    const hint = 'Copy the data to the cluster (sortie cp) and reach it with links.';
    conversion.refuse(where.at('storage_mounts'), 'sortie cannot mount a bucket.', hint, { storage_mounts: buckets });
  }
  const cloud = isMap(oumi.resources) ? (oumi.resources.cloud ?? 'slurm') : 'slurm';
  const own = OWN_CLOUDS.test(line.read(cloud, where.at('resources', 'cloud')));
  return own ? asScript(oumi, where, conversion) : asTask(oumi, where, conversion);
}

/** Two of the resources are Oumi's own names for SkyPilot's `image_id` and `config`. */
function asTask(oumi: Record<string, unknown>, where: SourceLocation, conversion: Conversion): Job {
  const { image_id_map: images, config_overrides: overrides, ...resources } = oumi.resources as Record<string, unknown>;
  const here = where.at('resources');
  const config = convertConfig(overrides, here.at('config_overrides'), conversion, 'config_overrides');
  if (!isBlank(images) && isBlank(resources.image_id)) {
    resources.image_id = imageByRegion(images, here.at('image_id_map'), conversion, resources.region);
  } else if (!isBlank(images)) {
    conversion.note(here.at('image_id_map'), 'As in Oumi, image_id overrides this.');
  }
  return mergeJobs(config, convertTask({ ...oumi, resources }, where, conversion, 'working_dir'));
}

/** `setup` and then `run` in one shell, once, with the #SBATCH lines of both. */
function asScript(oumi: Record<string, unknown>, where: SourceLocation, conversion: Conversion): Job {
  if (oumi.run === undefined) throw where.error('The key run is missing.', 'An Oumi job needs it.');
  const { given, wanted } = readVariables(oumi.envs, where.at('envs'));
  const mounts = readMounts(oumi.file_mounts, where.at('file_mounts'), given, conversion);
  const [setup = '', run = ''] = ['setup', 'run'].map((key) => literal.read(oumi[key] ?? '', where.at(key)));
  const { texts, lines } = redirectAbsoluteMounts(mounts, [setup, run], given, conversion);
  // Oumi exports variables through the shell, and jobs rely on it for values like $SCRATCH/cache.
  const expanded = Object.entries(given).filter(([name, text]) => /^~|\$/.test(text) && !conversion.file.env?.[name]);
  const text = paragraphs(
    '#!/bin/bash',
    ...expanded.map(([name, each]) => `export ${name}="${each.replace(/^~(?=\/|$)/, '$HOME').replaceAll('"', '\\"')}"`),
    ...(mounts.inHome.length ? [homeText, ...mounts.inHome.map((path) => `mount_in_home ${shellQuote(path)}`)] : []),
    ...lines,
    ...texts.filter(Boolean),
  );
  const parts = [splitHeader(setup, where.at('setup')), splitHeader(run, where.at('run'))];
  const script = scriptJob(text, parts.flat(), conversion);

  const { cloud, region, zone, image_id, image_id_map, config_overrides, ...asked } = isMap(oumi.resources)
    ? oumi.resources
    : ({} as Record<string, unknown>);
  for (const [key, each] of Object.entries({ region, zone, image_id, image_id_map })) {
    if (!isBlank(each)) conversion.skip(key);
  }
  const overrides = where.at('resources', 'config_overrides');
  const config = convertConfig(config_overrides, overrides, conversion, 'config_overrides');
  // Oumi passes these on sbatch's command line, where they override the directives.
  const { script: batch, ...keys } = mergeJobs(mergeJobs(script, config), {
    ...convertResources(asked, where.at('resources'), conversion),
    ...(oumi.name !== undefined && { name: line.read(oumi.name, where.at('name')) }),
    ...(oumi.num_nodes !== undefined && { nodes: integer(1, 1_000_000).read(oumi.num_nodes, where.at('num_nodes')) }),
    workdir: readWorkdir(oumi.working_dir, where.at('working_dir'), given, conversion) || script.workdir || false,
    files: mounts.files,
    env: Object.fromEntries(Object.entries(given).filter(([name]) => !expanded.some(([other]) => other === name))),
    secrets: wanted.length ? wanted : undefined,
  });
  return { ...keys, script: batch };
}

/** The lines up to the last directive, which Oumi moves to the top of its script. */
function splitHeader(text: string, where: SourceLocation): Line[] {
  const position = where.origin.describe(where.path);
  const lines = text.split('\n');
  const header = lines.slice(0, lines.findLastIndex((each) => /^\s*#.{0,2}S\w+\s+-|^#SBATCH/i.test(each)) + 1);
  // A block's text starts on the line after its key.
  const at = (index: number) => position.replace(/:(\d+):\d+: \w+$/, (_, first) => `:${Number(first) + index + 1}`);
  return header.map((each, index) => ({
    text: each,
    where: new SourceLocation({ code: 'invalid_job', describe: () => at(index) }),
  }));
}
