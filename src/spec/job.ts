import { existsSync, realpathSync } from 'node:fs';
import { basename, relative, resolve } from 'node:path';
import { SortieError } from '../errors.js';
import { readDotenv } from './dotenv.js';
import { readJobFile } from './job-file.js';
import { type Layer, layeredOrigin, readLayer } from './layers.js';
import { findProject, localPath } from './local-paths.js';
import { mergeJobs, without } from './merge.js';
import { objectOrigin, Spot } from './origin.js';
import { pinJob } from './pin.js';
import { resolvePipeline } from './pipeline.js';
import { resolveSingle } from './resolve.js';
import type { ClusterSpec, JobSpec } from './resolved.js';
import type { Job } from './types.js';

export { mergeJobs };

export interface JobInput {
  file?: string;
  format?: string;
  /** The words after `--`: the command, or the file's arguments. */
  args?: readonly string[];
  flags?: Job;
  dotenv?: readonly string[];
  cwd: string;
  /** Whether the project's sortie.yaml lies under the job. Default true. */
  project?: boolean;
  /** The job was submitted before: its local files are neither read nor checked, and its sweep is left out. */
  frozen?: boolean;
  onNote?(text: string): void;
}

/** A job that has been read, but has not met a cluster's defaults yet. */
export interface JobDraft {
  clusters: string[];
  /** Everything in the dotenv files. Those values that no `secrets` names become `env`. */
  secretValues: Record<string, string>;
  /** Values that a SkyPilot task gives to its own secrets. */
  fileSecrets?: Record<string, string>;
  /** Lowest priority first. The flags lie above them all. */
  files: Layer[];
  flags: Layer;
  cwd: string;
  root: string;
  fileName?: string;
  frozen: boolean;
}

/** What describes one piece of work, rather than the project. */
const WORK_KEYS = ['run', 'script', 'once', 'jobs', 'groups', 'sweep', 'parallel', 'key', 'after'];
const hasWork = (job: Job = {}) => Boolean(job.run ?? job.script ?? job.jobs ?? job.groups);

export async function readJob(input: JobInput): Promise<JobDraft> {
  const { args = [], format, onNote } = input;
  const cwd = resolve(input.cwd);
  const project = findProject(cwd);
  const path = input.file === undefined ? undefined : localPath(cwd, input.file);
  if (format && !path) throw new SortieError('usage', '--format needs a FILE.', { hint: 'Name the file to read.' });
  const env = input.flags?.env;
  const file = path ? await readJobFile({ path, label: input.file ?? path, cwd, env, onNote }, format) : undefined;
  const given = args.length ? { ...input.flags, ...withArguments(file?.job, args, input) } : (input.flags ?? {});
  const flags = readLayer(given, objectOrigin('invalid_job'), cwd);

  const files: Layer[] = file ? [file] : [];
  const isProjectFile = path && project.file && existsSync(path) && realpathSync(path) === realpathSync(project.file);
  if (project.file && input.project !== false && !isProjectFile) {
    const layer = await readJobFile({ path: project.file, label: relative(cwd, project.file), cwd }, 'sortie');
    const replaced = hasWork(layer.job) && (hasWork(file?.job) || hasWork(flags.job));
    const job = replaced ? without(layer.job, [...WORK_KEYS, ...(layer.job.groups ? ['nodes'] : [])]) : layer.job;
    files.unshift({ ...layer, job });
  }

  const dotenv = (input.dotenv ?? []).map((each) => readDotenv(localPath(cwd, each), each));
  const cluster = [...files, flags].findLast(({ job }) => job.cluster)?.job.cluster ?? [];
  return {
    clusters: [...new Set([cluster].flat())],
    secretValues: Object.assign({}, ...dotenv),
    fileSecrets: file?.secretValues,
    files,
    flags,
    cwd,
    root: project.root,
    fileName: path && !isProjectFile && !path.startsWith('/dev/') ? basename(path) : undefined,
    frozen: input.frozen ?? false,
  };
}

/** Lays the draft over the cluster's defaults, and checks the whole. */
export async function resolveJob(draft: JobDraft, cluster: ClusterSpec, purpose: 'run' | 'up'): Promise<JobSpec> {
  const origin = objectOrigin('invalid_config', `The defaults of ${cluster.name}`);
  const below = [...cluster.defaults.map((job) => ({ job, origin })), ...draft.files];
  const layers = [...below, dotenvLayer(draft, [...below, draft.flags]), draft.flags];
  const job = pinJob(layers.map((layer) => layer.job).reduce(mergeJobs, {}), draft);
  const spot = new Spot(layeredOrigin(layers));
  const single = (['key', 'after'] as const).find((key) => job[key]?.toString());
  if (draft.clusters.length > 1 && single) {
    throw spot.at(single).error('This needs one cluster, but the job names several.', 'Choose one with --on.');
  }
  const context = { purpose, frozen: draft.frozen, clusters: draft.clusters };
  return job.jobs ? resolvePipeline(job, spot, context) : resolveSingle(job, spot, context);
}

/** The values of secrets: from the environment, else from the dotenv files. */
export function readSecrets(
  names: readonly string[],
  draft?: Pick<JobDraft, 'secretValues' | 'fileSecrets'>,
): Record<string, string> {
  const entries = names.map((name) => {
    const value = [process.env[name], draft?.secretValues[name], draft?.fileSecrets?.[name]].find(
      (each) => typeof each === 'string',
    );
    if (value !== undefined) return [name, value];
    throw new SortieError('invalid_job', `The secret ${name} is not set.`, {
      hint: `Export ${name} in this shell, or put it in a file and pass --dotenv FILE.`,
    });
  });
  return Object.fromEntries(entries);
}

function dotenvLayer(draft: JobDraft, layers: Layer[]): Layer {
  const jobs = layers.flatMap(({ job }) => [job, ...Object.values(job.jobs ?? {})]);
  const secrets = jobs.flatMap((job) => job.secrets ?? []);
  const env = Object.entries(draft.secretValues).filter(([name]) => !secrets.includes(name));
  return { job: env.length ? { env: Object.fromEntries(env) } : {}, origin: objectOrigin('usage', '--dotenv') };
}

/** What the words after `--` change. */
function withArguments(file: Job | undefined, args: readonly string[], { file: label, onNote }: JobInput): Job {
  const { script, run, jobs } = file ?? {};
  if (script) return { script: { ...script, args: [...(script.args ?? []), ...args] } };
  if (jobs) {
    throw new SortieError('usage', `${label} is a pipeline, which takes no words after --.`, {
      hint: 'Pass values to its jobs with -e NAME=VALUE.',
    });
  }
  if (run === undefined) return { run: args };
  if (typeof run !== 'string') return { run: [...run, ...args] };
  if (/\$\{?[@*1-9]/.test(run)) return { run: ['bash', '-e', '-c', run, 'bash', ...args] };
  if (args[0]?.startsWith('-')) {
    throw new SortieError('usage', `The run of ${label} does not use its arguments, so they would be lost.`, {
      hint: 'Put "$@" in it where they belong, or give run as a list of words.',
    });
  }
  onNote?.(`The run of ${label} takes no arguments ("$@"), so the words after -- run in its place.`);
  return { run: args };
}
