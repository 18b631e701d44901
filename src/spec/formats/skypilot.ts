import { mergeJobs } from '../merge.js';
import { Spot } from '../origin.js';
import { sbatchShape } from '../sbatch-key.js';
import { count, isBlank, isMap, line, literal, map, oneOrMore } from '../shape.js';
import type { Job } from '../types.js';
import type { YamlDocument } from '../yaml.js';
import { type Conversion, shellQuote } from './conversion.js';
import type { Directives } from './directives.js';
import { containerMounts, readMounts, readVariables, readWorkdir, redirect } from './mounts.js';
import { optionsAsKeys } from './sbatch.js';
import activateText from './sky-activate.sh';
import homeText from './sky-home.sh';
import { anything, convertResources, keysShape } from './sky-resources.js';
import setupText from './sky-setup.sh';

const SERVING = 'Hold nodes with `sortie up`, start the server with `sortie exec`, and reach it with `sortie forward`.';
const UNSUPPORTED: Record<string, string> = {
  service: SERVING,
  pool: 'Hold nodes with `sortie up`, and queue work in them with `sortie run --in`.',
  volumes: 'Keep the data on the cluster, and reach it with links.',
  event_callback: 'Run the callback as a job of its own, with after: {ref: NAME, on: end}.',
  api_server_access: 'Use the sortie library inside the job.',
};
const SKIPPED = ['experimental', 'inputs', 'outputs'];
const taskShape = keysShape([
  ...'name workdir num_nodes resources envs secrets file_mounts setup run config'.split(' '),
  ...Object.keys(UNSUPPORTED),
  ...SKIPPED,
]);

/** One task, or several documents as a pipeline under a header that has only a name. */
export function convertSkyPilot(documents: YamlDocument[], conversion: Conversion): Job {
  const parts = documents.map(({ value, origin }) => ({ value, spot: new Spot(origin) }));
  const [first] = parts;
  if (!first) return {};
  if (parts.length === 1) return convertTask(taskShape.read(first.value, first.spot), first.spot, conversion);

  const headerKeys = ['name', 'execution', 'primary_tasks', 'termination_delay'];
  const header =
    isMap(first.value) && Object.keys(first.value).every((key) => headerKeys.includes(key)) ? first.value : undefined;
  if (header?.execution && header.execution !== 'serial') {
    const hint = 'Describe tasks that run side by side as groups.';
    conversion.refuse(first.spot.at('execution'), 'Tasks can only follow each other.', hint, header);
  }
  const jobs: Record<string, Job> = {};
  const clusters = new Set<string>();
  let previous: string | undefined;
  for (const [index, { value, spot }] of parts.slice(header ? 1 : 0).entries()) {
    const { name: typed, cluster, ...job } = convertTask(taskShape.read(value, spot), spot, conversion);
    let name =
      (typed ?? '')
        .replace(/[^\w.-]+/g, '-')
        .replace(/^[\W_]+/, '')
        .slice(0, 56) || `task-${index + 1}`;
    while (Object.hasOwn(jobs, name)) name += `-${index + 1}`;
    jobs[name] = { ...job, run: job.run ?? 'true', after: previous };
    previous = name;
    if (cluster) clusters.add(String(cluster));
    if (cluster && clusters.size > 1) {
      conversion.refuse(spot.at('resources'), 'A pipeline runs on one cluster.', 'Name the same in every task.', {
        cluster,
      });
    }
  }
  const name = isBlank(header?.name) ? undefined : line.read(header?.name, first.spot.at('name'));
  return { name, cluster: [...clusters][0]?.split(','), workdir: false, jobs };
}

export function convertTask(
  task: Record<string, unknown>,
  spot: Spot,
  conversion: Conversion,
  workdirKey = 'workdir',
): Job {
  for (const [key, value] of Object.entries(task)) {
    const hint = UNSUPPORTED[key];
    if (hint) conversion.refuse(spot.at(key), `sortie has no ${key}.`, hint, { [key]: value });
    if (SKIPPED.includes(key)) conversion.skip(key);
  }
  if (isMap(task.workdir)) {
    const hint = 'Clone the repository, and name its folder as workdir.';
    conversion.refuse(spot.at('workdir'), 'sortie ships a local folder, not a URL.', hint, { workdir: task.workdir });
  }
  const { given: env, wanted } = readVariables(task.envs, spot.at('envs'));
  const secrets = [...wanted, ...readSecrets(task.secrets, spot.at('secrets'), conversion)];
  const resources = mergeJobs(
    convertConfig(task.config, spot.at('config'), conversion),
    convertResources(task.resources, spot.at('resources'), conversion),
  );
  const mounts = readMounts(task.file_mounts, spot.at('file_mounts'), env, conversion);
  const typed = ['setup', 'run'].map((key) => literal.read(task[key] ?? '', spot.at(key)));
  const { texts, lines } = resources.image ? { texts: typed, lines: [] } : redirect(mounts, typed, env, conversion);
  const [setup = '', run = ''] = texts;
  conversion.trace(['run'], spot.at('run'));

  const links = [
    '[ -L ~/sky_workdir ] || ln -sT "$SORTIE_PROJECT" ~/sky_workdir 2>/dev/null || true',
    ...mounts.inHome.map((path) => homeLink(shellQuote(path))),
    ...lines,
  ];
  const conda = /\bconda activate\b/.test(setup + run)
    ? ['! command -v conda >/dev/null || eval "$(conda shell.bash hook)"']
    : [];
  const profile = [...conda, 'source ~/.bashrc || true'];
  return {
    ...resources,
    ...(task.name !== undefined && { name: line.read(task.name, spot.at('name')) }),
    ...(task.num_nodes !== undefined && { nodes: count(1, 1_000_000).read(task.num_nodes, spot.at('num_nodes')) }),
    ranks: 1,
    workdir: readWorkdir(isMap(task.workdir) ? undefined : task[workdirKey], spot.at(workdirKey), env, conversion),
    files: mounts.files,
    mounts: resources.image ? containerMounts(mounts) : {},
    env,
    secrets: secrets.length ? secrets : undefined,
    setup: setup.trim()
      ? paragraphs(homeText, ...links, hereDocument(paragraphs(...profile, setup)), setupText)
      : undefined,
    activate: paragraphs(homeText, activateText, ...links, ...profile),
    // SkyPilot carries on after a failing line.
    run: run.trim() ? `set +e\n${run}` : setup.trim() ? 'true' : undefined,
  };
}

function readSecrets(value: unknown, spot: Spot, conversion: Conversion): string[] {
  if (Array.isArray(value))
    return oneOrMore(line)
      .read(value, spot)
      .map((name) => name.replace(/^secrets:(\w+\.)?/, ''));
  const { given, wanted } = readVariables(value, spot);
  Object.assign(conversion.secretValues, given);
  return [...Object.keys(given), ...wanted];
}

function convertConfig(value: unknown, spot: Spot, conversion: Conversion): Job {
  const entries = (section: unknown, here: Spot) => (isBlank(section) ? {} : map(anything).read(section, here));
  const { slurm, hooks, ...clouds } = entries(value, spot);
  const { sbatch_options: typed, ...others } = entries(slurm, spot.at('slurm'));
  for (const key of [...Object.keys(clouds), ...Object.keys(others).map((each) => `slurm.${each}`)])
    conversion.skip(`config.${key}`);
  if (hooks) conversion.refuse(spot.at('hooks'), 'sortie has no hooks.', 'Use trap in run.', { config: { hooks } });
  const here = spot.at('slurm', 'sbatch_options');
  const stated = Object.entries(entries(typed, here)).filter(([, each]) => !isBlank(each));
  const options: Directives = new Map();
  for (const [name, each] of Object.entries(sbatchShape.read(Object.fromEntries(stated), here))) {
    if (each !== false) options.set(name, { value: each, spot: here.at(name) });
  }
  return optionsAsKeys(options, conversion);
}

const homeLink = (path: string) =>
  `[ -L ~/${path} ] || { mkdir -p "$(dirname ~/${path})" && ln -sfT "$SORTIE_PROJECT"/.mounts/home/${path} ~/${path}; } || [ -L ~/${path} ]`;

function hereDocument(text: string): string {
  let end = 'END_OF_SETUP';
  while (text.includes(end)) end += '_';
  return `cat >~/.sky_setup <<'${end}'\n${text}${end}`;
}

export const paragraphs = (...texts: string[]): string =>
  texts.map((text) => `${text.replace(/^\n+|\n+$/g, '')}\n`).join('');
