// Reads a job from its files and flags, and then resolves it for one cluster.
import { existsSync, realpathSync } from 'node:fs';
import { basename, relative, resolve } from 'node:path';
import { SortieError } from '../core/errors.js';
import type { ClusterFile } from './formats/conversion.js';
import { readJobFile } from './formats/job-file.js';
import { hasCommand } from './job-command.js';
import { keysWith } from './keys/index.js';
import { findProject, localPath } from './local-paths.js';
import { jobFromArguments } from './resolve/arguments.js';
import { placeInFolder, withSbatchVariables } from './resolve/in-place.js';
import { type Layer, layeredOrigin, readLayer } from './resolve/layers.js';
import { mergeJobs, withoutKeys } from './resolve/merge.js';
import { pinJob } from './resolve/pin.js';
import { resolvePipeline } from './resolve/pipeline.js';
import { withScriptFlags } from './resolve/script-flags.js';
import { resolveSingleJob } from './resolve/single-job.js';
import { checkSamplesHaveSweep } from './resolve/sweep.js';
import type { ClusterSpec, JobSpec } from './resolved.js';
import { withoutClustersOption } from './sbatch/clusters-option.js';
import { withSampleSeed } from './sweep/draw.js';
import { readDotenv } from './text/dotenv.js';
import type { Job } from './types.js';
import { objectOrigin, SourceLocation } from './validation/source-location.js';

export { mergeJobs };

export interface JobInput {
  file?: string;
  format?: string;
  /** Set if `file` is CLUSTER:PATH. The local project then has no say. */
  onCluster?: ClusterFile;
  /** The words after `--`: the command, or the file's arguments. */
  args?: readonly string[];
  flags?: Job;
  /** For a batch script: options as on sbatch's command line. */
  sbatchArgs?: readonly string[];
  dotenv?: readonly string[];
  cwd: string;
  /** Whether the project's sortie.yaml supplies defaults. Default true. */
  project?: boolean;
  /** The job was submitted before: its local files are neither read nor checked, and its sweep is left out. */
  frozen?: boolean;
  /** Sets `sync` of a remote workdir, wherever that is stated. */
  sync?: boolean;
  onNote?(text: string): void;
}

/** Where a job came from, so that `--sync` can read it again. */
export interface JobOrigin {
  /** Absolute. Absent for the project's sortie.yaml when it was not named, and for a job without a file. */
  file?: string;
  /** The file lies on the cluster. */
  onCluster?: true;
  format?: string;
  /** The file's arguments. */
  args?: readonly string[];
  cwd: string;
  /** Who gave the command: the file, the caller at submission, or the caller of a retry. */
  command: 'file' | 'caller' | 'retry';
  /** With `retry`: a hash of the file's command that was replaced. Once the file has another, `--sync` takes that. */
  replaced?: string;
  /** A hash of each setting that the files stated at submission. */
  stated?: Record<string, string>;
}

/** A job that has been read. The cluster's defaults are applied later, once the cluster is chosen. */
export interface UnresolvedJob {
  clusters: string[];
  /** Everything in the dotenv files. The values that `secrets` does not name become `env`. */
  secretValues: Record<string, string>;
  /** Values that a SkyPilot task gives to its own secrets. */
  fileSecrets?: Record<string, string>;
  /** Lowest priority first. The flags override them all. */
  files: Layer[];
  flags: Layer;
  cwd: string;
  /** The project's folder. */
  root: string;
  /** The job file's name, from which the run gets its default name. */
  fileName?: string;
  origin: JobOrigin;
  frozen: boolean;
  /** It is frozen, but makes a new run, so its sweep is expanded. */
  isRepetition?: boolean;
  sync?: boolean;
  onNote?(text: string): void;
}

export async function readJob(input: JobInput): Promise<UnresolvedJob> {
  const { args = [], format, onCluster, onNote } = input;
  const cwd = resolve(input.cwd);
  const project = findProject(cwd);
  const path = input.file === undefined ? undefined : (onCluster?.path ?? localPath(cwd, input.file));
  if (format && !path) throw new SortieError('usage', '--format needs a FILE.', { hint: 'Name the file to read.' });
  const env = input.flags?.env;
  const source = path ? { path, label: input.file ?? path, cwd, env, onCluster, onNote } : undefined;
  const file = source && (await readJobFile(source, format));
  const given = args.length ? { ...input.flags, ...jobFromArguments(file?.job, args, input) } : (input.flags ?? {});
  const flags = readLayer(given, objectOrigin('invalid_job'), cwd);

  const files: Layer[] = file ? [file] : [];
  const isProjectFile = path && project.file && existsSync(path) && realpathSync(path) === realpathSync(project.file);
  if (project.file && input.project !== false && !onCluster && !isProjectFile) {
    const layer = await readJobFile({ path: project.file, label: relative(cwd, project.file), cwd }, 'sortie');
    const isCommandReplaced = hasCommand(layer.job) && (hasCommand(file?.job) || hasCommand(flags.job));
    files.unshift(isCommandReplaced ? { ...layer, job: withoutCommand(layer.job) } : layer);
  }

  const isFilesCommand = !hasCommand(input.flags) && (args.length === 0 || hasCommand(file?.job));
  const dotenv = (input.dotenv ?? []).map((each) => readDotenv(localPath(cwd, each), each));
  const cluster = [...files, flags].findLast(({ job }) => job.cluster)?.job.cluster ?? [];
  return {
    clusters: [...new Set([cluster].flat())],
    secretValues: Object.assign({}, ...dotenv),
    fileSecrets: file?.secretValues,
    ...(await withScriptFlags({ files, flags }, { ...input, cwd })),
    cwd,
    root: project.root,
    fileName: path && !isProjectFile && !path.startsWith('/dev/') ? basename(path) : undefined,
    origin: {
      file: path,
      onCluster: onCluster && true,
      format,
      cwd,
      ...(isFilesCommand ? { command: 'file', args } : { command: 'caller' }),
    },
    frozen: input.frozen ?? false,
    sync: input.sync,
    onNote,
  };
}

/** Applies the cluster's defaults under the job, and checks the result. */
export async function resolveJob(
  unresolved: UnresolvedJob,
  cluster: ClusterSpec,
  purpose: 'run' | 'up',
): Promise<JobSpec> {
  if (cluster.presetNote) unresolved.onNote?.(cluster.presetNote);
  const origin = objectOrigin('invalid_config', `The defaults of ${cluster.name}`);
  const stated = [...cluster.defaults.map((job) => ({ job, origin })), ...unresolved.files];
  const below = withSbatchVariables(stated, unresolved);
  const layers = [...below, dotenvLayer(unresolved, [...below, unresolved.flags]), unresolved.flags];
  const where = new SourceLocation(layeredOrigin(layers));
  const merged = layers.map((layer) => layer.job).reduce(mergeJobs, {});
  const pinned = pinJob(withSampleSeed(withoutClustersOption(merged, cluster, where)), unresolved);
  const job = placeInFolder(pinned, unresolved, cluster, where);
  const needsOneCluster = (['key', 'after'] as const).find((key) => job[key]?.toString());
  if (unresolved.clusters.length > 1 && needsOneCluster) {
    throw where
      .at(needsOneCluster)
      .error('This needs one cluster, but the job names several.', 'Choose one with --on.');
  }
  const hasNewTasks = !unresolved.frozen || unresolved.isRepetition;
  const context = {
    purpose,
    frozen: unresolved.frozen,
    hasNewTasks,
    clusters: unresolved.clusters,
    onNote: withoutRepeats(unresolved.onNote),
  };
  if (hasNewTasks) checkSamplesHaveSweep(job, where, context.onNote);
  return job.jobs ? resolvePipeline(job, where, context) : resolveSingleJob(job, where, context);
}

/** The jobs of a pipeline often share a sweep, and so its notes. */
function withoutRepeats(onNote?: (text: string) => void): (text: string) => void {
  const said = new Set<string>();
  return (text) => {
    if (!said.has(text)) onNote?.(text);
    said.add(text);
  };
}

/** The values of secrets: from the environment, else from the dotenv files. */
export function readSecrets(
  names: readonly string[],
  unresolved?: Pick<UnresolvedJob, 'secretValues' | 'fileSecrets'>,
): Record<string, string> {
  const entries = names.map((name) => {
    const value = [process.env[name], unresolved?.secretValues[name], unresolved?.fileSecrets?.[name]].find(
      (each) => typeof each === 'string',
    );
    if (value !== undefined) return [name, value];
    throw new SortieError('invalid_job', `The secret ${name} is not set.`, {
      hint: `Export ${name} in this shell, or put it in a file and pass --dotenv FILE.`,
    });
  });
  return Object.fromEntries(entries);
}

/** What is left of a sortie.yaml when the caller gives another command. */
function withoutCommand(job: Job): Job {
  const dropped = keysWith('belongsToCommand');
  // With groups, `nodes` is only their sum.
  return withoutKeys(job, job.groups ? [...dropped, 'nodes'] : dropped);
}

/** The variables of the dotenv files that no layer names as a secret. */
function dotenvLayer(unresolved: UnresolvedJob, layers: Layer[]): Layer {
  const jobs = layers.flatMap(({ job }) => [job, ...Object.values(job.jobs ?? {})]);
  const secrets = jobs.flatMap((job) => job.secrets ?? []);
  const env = Object.entries(unresolved.secretValues).filter(([name]) => !secrets.includes(name));
  return { job: env.length ? { env: Object.fromEntries(env) } : {}, origin: objectOrigin('usage', '--dotenv') };
}
