import { mergeJobs } from '../merge.js';
import { Spot } from '../origin.js';
import { count, isMap, line, literal } from '../shape.js';
import type { Job } from '../types.js';
import type { YamlDocument } from '../yaml.js';
import { type Conversion, shellQuote } from './conversion.js';
import type { Line } from './directives.js';
import { readMounts, readVariables, readWorkdir, redirect } from './mounts.js';
import homeText from './oumi-home.sh';
import { scriptJob } from './sbatch.js';
import { convertResources, keysShape } from './sky-resources.js';
import { convertTask, paragraphs } from './skypilot.js';

const jobShape = keysShape(
  'name user working_dir num_nodes resources envs file_mounts storage_mounts setup run'.split(' '),
);
/** For these Oumi runs one script itself. Any other cloud it hands to SkyPilot. */
const OWN_CLOUDS = /^(slurm|frontier|perlmutter|polaris|local)$/i;

export function convertOumi({ value, origin }: YamlDocument, conversion: Conversion): Job {
  const spot = new Spot(origin);
  const { user, storage_mounts: buckets, ...oumi } = jobShape.read(value, spot);
  if (user !== undefined) conversion.skip('user');
  if (isMap(buckets) && Object.keys(buckets).length) {
    const hint = 'Copy the data to the cluster (sortie cp) and reach it with links.';
    conversion.refuse(spot.at('storage_mounts'), 'sortie cannot mount a bucket.', hint, { storage_mounts: buckets });
  }
  const cloud = isMap(oumi.resources) ? (oumi.resources.cloud ?? 'slurm') : 'slurm';
  const own = OWN_CLOUDS.test(line.read(cloud, spot.at('resources', 'cloud')));
  return own ? asScript(oumi, spot, conversion) : convertTask(oumi, spot, conversion, 'working_dir');
}

/** `setup` and then `run` in one shell, once, with the #SBATCH lines of both. */
function asScript(oumi: Record<string, unknown>, spot: Spot, conversion: Conversion): Job {
  if (oumi.run === undefined) throw spot.error('The key run is missing.', 'An Oumi job needs it.');
  const { given, wanted } = readVariables(oumi.envs, spot.at('envs'));
  const mounts = readMounts(oumi.file_mounts, spot.at('file_mounts'), given, conversion);
  const [setup = '', run = ''] = ['setup', 'run'].map((key) => literal.read(oumi[key] ?? '', spot.at(key)));
  const { texts, lines } = redirect(mounts, [setup, run], given, conversion);
  // Oumi exports variables through the shell, and jobs rely on it for values like $SCRATCH/cache.
  const expanded = Object.entries(given).filter(([name, text]) => /^~|\$/.test(text) && !conversion.file.env?.[name]);
  const text = paragraphs(
    '#!/bin/bash',
    ...expanded.map(([name, each]) => `export ${name}="${each.replace(/^~(?=\/|$)/, '$HOME').replaceAll('"', '\\"')}"`),
    ...(mounts.inHome.length ? [homeText, ...mounts.inHome.map((path) => `mount_in_home ${shellQuote(path)}`)] : []),
    ...lines,
    ...texts.filter(Boolean),
  );
  const parts = [splitHeader(setup, spot.at('setup')), splitHeader(run, spot.at('run'))];
  const script = scriptJob(text, parts.flat(), conversion);

  const { cloud, region, zone, image_id, ...asked } = isMap(oumi.resources)
    ? oumi.resources
    : ({} as Record<string, unknown>);
  for (const [key, each] of Object.entries({ region, zone, image_id })) if (each !== undefined) conversion.skip(key);
  // Oumi passes these on sbatch's command line, where they beat the directives.
  const { script: batch, ...keys } = mergeJobs(script, {
    ...convertResources(asked, spot.at('resources'), conversion),
    ...(oumi.name !== undefined && { name: line.read(oumi.name, spot.at('name')) }),
    ...(oumi.num_nodes !== undefined && { nodes: count(1, 1_000_000).read(oumi.num_nodes, spot.at('num_nodes')) }),
    workdir: readWorkdir(oumi.working_dir, spot.at('working_dir'), given, conversion) || script.workdir || false,
    files: mounts.files,
    env: Object.fromEntries(Object.entries(given).filter(([name]) => !expanded.some(([other]) => other === name))),
    secrets: wanted.length ? wanted : undefined,
  });
  return { ...keys, script: batch };
}

/** The lines up to the last directive, which Oumi moves to the top of its script. */
function splitHeader(text: string, spot: Spot): Line[] {
  const place = spot.origin.place(spot.path);
  const lines = text.split('\n');
  const header = lines.slice(0, lines.findLastIndex((each) => /^\s*#.{0,2}S\w+\s+-|^#SBATCH/i.test(each)) + 1);
  // A block's text starts on the line after its key.
  const at = (index: number) => place.replace(/:(\d+):\d+: \w+$/, (_, first) => `:${Number(first) + index + 1}`);
  return header.map((each, index) => ({ text: each, spot: new Spot({ code: 'invalid_job', place: () => at(index) }) }));
}
