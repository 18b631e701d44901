// The command of a retry or an extension: the words that the user gives, or with `--sync` what the job's file says today.
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { SortieError } from '../../core/errors.js';
import { currentFolder } from '../../core/this-machine.js';
import { quoteWord } from '../../plan/command-text.js';
import { digest } from '../../plan/ids.js';
import type { FrozenJob, RunHeader } from '../../plan/records.js';
import type { ClusterFile } from '../../spec/formats/conversion.js';
import { type JobOrigin, mergeJobs, readJob } from '../../spec/job.js';
import {
  commandOf,
  hasCommand,
  haveSameCommand,
  SCRIPT_FOR_WORDS,
  withCommandOf,
  withWords,
} from '../../spec/job-command.js';
import { findProject, localPath } from '../../spec/local-paths.js';
import { literalPath } from '../../spec/resolve/in-place.js';
import type { Job } from '../../spec/types.js';
import type { RetryOptions } from '../types.js';
import { readClusterFile } from './cluster-script.js';
import { digestsOf, partOf, statedInFiles } from './job-origin.js';
import { nameOf, type Rerun } from './reruns.js';
import type { SubmitServices } from './services.js';

const MOST_KEYS_NAMED = 12;
const COMMAND_SETTING = /^(run|script\.(text|args)|groups\..*\.run)$/;

type Options = Pick<RetryOptions, 'sync' | 'file' | 'cwd' | 'signal'>;

type Described = Pick<FrozenJob, 'job' | 'origin'>;

export async function withNewCommand(
  services: SubmitServices,
  rerun: Rerun,
  stored: Described,
  options: Options,
): Promise<Described> {
  const { view, words } = rerun;
  const { sync, file, cwd = currentFolder() } = options;
  let { job, origin } = stored;
  if (file !== undefined) origin = originInFile(job, origin, file, cwd);
  const isReplaced = replacesCommand(rerun);
  if (sync && !origin && !isReplaced) {
    const { findOrigin } = await import('./find-origin.js');
    origin = await findOrigin(services, view, job, options);
  }
  if (isReplaced) origin ??= { cwd, command: 'caller' };
  if (isReplaced) origin = withCommandReplaced(origin, job);
  if (words) job = withWords(job, words);
  return sync && origin ? syncWithFile(services, rerun, { job, origin }, options) : { job, origin };
}

/** Records that the caller has replaced the command of `job`, so that `--sync` does not undo that. */
export const withCommandReplaced = (origin: JobOrigin | undefined, job: Job): JobOrigin | undefined =>
  origin?.command === 'file' ? { ...origin, command: 'retry', replaced: hashOfCommand(job) } : origin;

const replacesCommand = ({ words, changes }: Rerun): boolean => Boolean(words ?? changes?.run ?? changes?.script);

const hashOfCommand = (job: Job): string => digest(commandOf(job));

/** The arguments that the run has stay. */
function originInFile({ script }: Job, earlier: JobOrigin | undefined, file: string, cwd: string): JobOrigin {
  const ofScript = script?.text === SCRIPT_FOR_WORDS ? undefined : script?.args;
  const args = earlier && earlier.command !== 'caller' ? earlier.args : ofScript;
  return { file: localPath(cwd, file), cwd, args, command: 'file' };
}

/** Takes today's command if the run's is from a file, and notes the other settings that have changed there. */
async function syncWithFile(
  { agent, note }: SubmitServices,
  rerun: Rerun,
  { job, origin }: Required<Described>,
  { file: givenFile, cwd = currentFolder(), signal }: Options,
): Promise<Described> {
  const header = rerun.view.evidence.header as RunHeader;
  const name = nameOf(rerun.view);
  const isFromFile = origin.command === 'file';
  const path = origin.file ?? findProject(origin.cwd).file;
  const onCluster = origin.onCluster && path ? await readClusterFile(agent, literalPath(path), signal) : undefined;
  const label = givenFile ?? onCluster?.path ?? (path ? relative(cwd, path) : 'sortie.yaml');
  const keepCommand = (why: string): Described => {
    if (givenFile !== undefined) throw new SortieError('usage', `${why}.`, { hint: `Name the file of ${name}.` });
    const advice = `To take it from another file: sortie retry ${header.id} FILE`;
    if (isFromFile && hasCommand(job)) note(`${why}, so ${name} keeps its command. ${advice}`);
    return { job, origin };
  };
  if (givenFile === undefined && !onCluster) {
    if (path?.startsWith('/dev/')) return keepCommand('The job was read from a pipe');
    if (!path || !existsSync(path)) return keepCommand(`${label} is not there any more`);
  }

  const today = await readToday(origin, job, header.pipeline && header.name, onCluster).catch((error) => {
    // A file that does not hold the command must not stand in the way of the retry.
    if (isFromFile || !(error instanceof SortieError)) throw error;
    return note(`${label} was not compared with ${name}. ${error.message}`);
  });
  if (!today) return keepCommand(header.pipeline ? `${label} has no job ${header.name}` : `${label} is a pipeline`);

  // Of the words of an earlier retry and an edit to the file's command, the later one counts.
  const todaysHash = hashOfCommand(today.withArguments);
  const isEdited = origin.command === 'retry' && (origin.replaced ?? todaysHash) !== todaysHash;
  let renewed: Described = { job, origin };
  if (isEdited && replacesCommand(rerun)) {
    renewed.origin = { ...origin, replaced: todaysHash };
  } else if ((isFromFile || isEdited) && !haveSameCommand(job, today.withArguments)) {
    const obstacle = whyCommandDoesNotFit(job, today.withArguments);
    if (obstacle) return keepCommand(`${label} ${obstacle}`);
    renewed = { job: withCommandOf(job, today.withArguments), origin: { ...origin, command: 'file' } };
    note(`${name} takes today's ${renewed.job.script ? 'batch script' : 'command'} from ${label}.`);
  } else if (origin.command === 'retry' && !replacesCommand(rerun)) {
    note(
      `${name} keeps the command that you gave it. For that of ${label}: sortie retry ${header.id} ${quoteWord(label)}`,
    );
  }

  const changed = changedSettings(origin, today.stated, mergeJobs(renewed.job, rerun.changes ?? {}));
  const others = changed.filter((setting) => origin.command === 'caller' || !COMMAND_SETTING.test(setting));
  if (others.length > 0) note(describeOtherChanges(label, name, others));
  return renewed;
}

/** Reads the files as the submission did. Undefined if they no longer describe that job. */
async function readToday(
  { file, format, args, cwd, command }: JobOrigin,
  { env }: Job,
  jobName: string | undefined,
  onCluster?: ClusterFile,
) {
  // A command of the caller's hides some keys of sortie.yaml. A SkyPilot task may need the variables that it was given.
  const flags = command === 'caller' ? { env, run: 'true' } : { env };
  const source = await readJob({ file: file && (relative(cwd, file) || file), onCluster, format, args, cwd, flags });
  const whole = statedInFiles(source);
  const stated = partOf(whole, jobName);
  const { run, script } = source.flags.job;
  return stated && { stated, withArguments: mergeJobs(stated, { run, script }) };
}

function whyCommandDoesNotFit(job: Job, today: Job): string | undefined {
  const groupsOf = ({ groups = {} }: Job) => Object.keys(groups).sort().join();
  if (!hasCommand(today)) return 'has no command';
  if (groupsOf(job) !== groupsOf(today)) return 'has other groups';
  const needsScript = job.script?.array !== undefined || job.script?.components?.length;
  return needsScript && !today.script ? 'has no batch script' : undefined;
}

/** Those that have changed in the files since the first submission, and in which the job differs from them. */
function changedSettings({ stated }: JobOrigin, today: Job, job: Job): string[] {
  const [now, own] = [today, job].map((each) => digestsOf(each, job.secrets ?? [])) as [Digests, Digests];
  // The job has these in another form, so only the files can be compared.
  const pinned = ['workdir', 'image', 'name'].map((name): [string, string | undefined] => [name, now.get(name)]);
  const then = new Map(stated ? Object.entries(stated) : pinned);
  return [...new Set([...now.keys(), ...then.keys()])].filter(
    (name) => now.get(name) !== then.get(name) && now.get(name) !== own.get(name),
  );
}

type Digests = ReturnType<typeof digestsOf>;

function describeOtherChanges(label: string, name: string, settings: readonly string[]): string {
  const more = settings.length > MOST_KEYS_NAMED ? ` and ${settings.length - MOST_KEYS_NAMED} more` : '';
  const listed = settings.slice(0, MOST_KEYS_NAMED).join(', ') + more;
  return (
    `${label} now differs from ${name} in ${listed}. The run keeps its own settings. ` +
    'To change them, give `sortie retry` job flags, or submit a new run.'
  );
}
