import { mergeJobs } from '../resolve/merge.js';
import { sbatchShape } from '../sbatch/option-shape.js';
import type { YamlDocument } from '../text/yaml.js';
import type { Job } from '../types.js';
import { list, map, object, oneOrMore } from '../validation/collections.js';
import { isBlank, isMap } from '../validation/plain-data.js';
import { integer, line, literal } from '../validation/scalars.js';
import { SourceLocation } from '../validation/source-location.js';
import { type Conversion, shellQuote } from './conversion.js';
import type { Directives } from './directives.js';
import { anything, keysShape } from './loose-shapes.js';
import { absoluteMounts, readMounts, readVariables, readWorkdir, redirectAbsoluteMounts } from './mounts.js';
import { optionsAsKeys } from './sbatch.js';
import activateText from './sky-activate.sh';
import homeText from './sky-home.sh';
import { convertResources } from './sky-resources.js';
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
  ...'name workdir num_nodes resources envs secrets managed_secrets file_mounts setup run config'.split(' '),
  ...Object.keys(UNSUPPORTED),
  ...SKIPPED,
]);

/** One task, or several documents as a pipeline under a header that has only a name. */
export function convertSkyPilot(documents: YamlDocument[], conversion: Conversion): Job {
  const parts = documents.map(({ value, origin }) => ({ value, where: new SourceLocation(origin) }));
  const [first] = parts;
  if (!first) return {};
  if (parts.length === 1) return convertTask(taskShape.read(first.value, first.where), first.where, conversion);

  const headerKeys = ['name', 'execution', 'primary_tasks', 'termination_delay'];
  const header =
    isMap(first.value) && Object.keys(first.value).every((key) => headerKeys.includes(key)) ? first.value : undefined;
  if (header?.execution && header.execution !== 'serial') {
    const hint = 'Describe tasks that run side by side as groups.';
    conversion.refuse(first.where.at('execution'), 'Tasks can only follow each other.', hint, header);
  }
  const jobs: Record<string, Job> = {};
  const clusters = new Set<string>();
  let previous: string | undefined;
  for (const [index, { value, where }] of parts.slice(header ? 1 : 0).entries()) {
    const { name: typed, cluster, ...job } = convertTask(taskShape.read(value, where), where, conversion);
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
      conversion.refuse(where.at('resources'), 'A pipeline runs on one cluster.', 'Name the same in every task.', {
        cluster,
      });
    }
  }
  const name = isBlank(header?.name) ? undefined : line.read(header?.name, first.where.at('name'));
  return { name, cluster: [...clusters][0]?.split(','), workdir: false, jobs };
}

export function convertTask(
  task: Record<string, unknown>,
  where: SourceLocation,
  conversion: Conversion,
  workdirKey = 'workdir',
): Job {
  for (const [key, value] of Object.entries(task)) {
    const hint = UNSUPPORTED[key];
    if (hint) conversion.refuse(where.at(key), `sortie has no ${key}.`, hint, { [key]: value });
    if (SKIPPED.includes(key)) conversion.skip(key);
  }
  if (isMap(task.workdir)) {
    const hint = 'Clone the repository, and name its folder as workdir.';
    conversion.refuse(where.at('workdir'), 'sortie ships a local folder, not a URL.', hint, {
      workdir: task.workdir,
    });
  }
  const { given: env, wanted } = readVariables(task.envs, where.at('envs'));
  const secrets = [
    ...new Set([
      ...wanted,
      ...readSecrets(task.secrets, where.at('secrets'), conversion),
      ...readManagedSecrets(task.managed_secrets, where.at('managed_secrets'), conversion),
    ]),
  ];
  const resources = mergeJobs(
    convertConfig(task.config, where.at('config'), conversion),
    convertResources(task.resources, where.at('resources'), conversion),
  );
  const mounts = readMounts(task.file_mounts, where.at('file_mounts'), env, conversion);
  const typed = ['setup', 'run'].map((key) => literal.read(task[key] ?? '', where.at(key)));
  const { texts, lines } = resources.image
    ? { texts: typed, lines: [] }
    : redirectAbsoluteMounts(mounts, typed, env, conversion);
  const [setup = '', run = ''] = texts;
  conversion.trace(['run'], where.at('run'));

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
    ...(task.name !== undefined && { name: line.read(task.name, where.at('name')) }),
    ...(task.num_nodes !== undefined && { nodes: integer(1, 1_000_000).read(task.num_nodes, where.at('num_nodes')) }),
    ranks: 1,
    workdir: readWorkdir(isMap(task.workdir) ? undefined : task[workdirKey], where.at(workdirKey), env, conversion),
    files: mounts.files,
    mounts: resources.image ? absoluteMounts(mounts) : {},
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

function readSecrets(value: unknown, where: SourceLocation, conversion: Conversion): string[] {
  if (Array.isArray(value)) return oneOrMore(line).read(value, where).map(secretName);
  const named = isMap(value) && Object.entries(value).map(([name, each]) => [secretName(name), each]);
  const { given, wanted } = readVariables(named ? Object.fromEntries(named) : value, where);
  Object.assign(conversion.secretValues, given);
  return [...Object.keys(given), ...wanted];
}

/** SkyPilot takes these from its server's store. Here their values come from the user, as any secret's do. */
function readManagedSecrets(value: unknown, where: SourceLocation, conversion: Conversion): string[] {
  if (isBlank(value)) return [];
  const entries = list(anything).read(value, where);
  const names = entries.flatMap((entry, index) => {
    if (!isMap(entry)) return [line.read(entry, where.at(index))];
    return Object.entries(entry).flatMap(([name, options]) => {
      const here = where.at(index, name);
      if (isBlank(options) || !object({ mount_path: line }).read(options, here).mount_path) return [name];
      const hint = 'List its name alone, and write the variable to a file in `run`.';
      conversion.refuse(here, 'sortie cannot mount a secret as a file.', hint, { managed_secrets: [entry] });
      return [];
    });
  });
  if (names.length > 0)
    conversion.note(where, 'Their values come from your environment or --dotenv, not from SkyPilot.');
  return names.map(secretName);
}

/** Without the prefix and the scope, as in `secrets:workspace.HF_TOKEN`. */
const secretName = (reference: string) => reference.replace(/^(secrets:)?(\w+\.)?/, '');

/** `key` is what the file calls these settings. */
export function convertConfig(value: unknown, where: SourceLocation, conversion: Conversion, key = 'config'): Job {
  const entries = (section: unknown, here: SourceLocation) =>
    isBlank(section) ? {} : map(anything).read(section, here);
  const { slurm, hooks, ...clouds } = entries(value, where);
  const { sbatch_options: typed, ...others } = entries(slurm, where.at('slurm'));
  for (const name of [...Object.keys(clouds), ...Object.keys(others).map((each) => `slurm.${each}`)])
    conversion.skip(`${key}.${name}`);
  if (hooks) conversion.refuse(where.at('hooks'), 'sortie has no hooks.', 'Use trap in run.', { [key]: { hooks } });
  const here = where.at('slurm', 'sbatch_options');
  const stated = Object.entries(entries(typed, here)).filter(([, each]) => !isBlank(each));
  const options: Directives = new Map();
  for (const [name, each] of Object.entries(sbatchShape.read(Object.fromEntries(stated), here))) {
    if (each !== false) options.set(name, { value: each, where: here.at(name) });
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

/** Joins pieces of bash, each ending in exactly one line break. */
export const paragraphs = (...texts: string[]): string =>
  texts.map((text) => `${text.replace(/^\n+|\n+$/g, '')}\n`).join('');
