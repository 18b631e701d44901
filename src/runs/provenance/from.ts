// `run --from`: a new run with the frozen code and the settings of an earlier one.
import { attempt } from '../../core/batch.js';
import { SortieError } from '../../core/errors.js';
import { currentFolder } from '../../core/this-machine.js';
import { digest } from '../../plan/ids.js';
import { columnsOf } from '../../plan/task-table.js';
import { isUnderAny } from '../../snapshot/folder-scanner.js';
import type { Snapshot } from '../../snapshot/index.js';
import { readJob, readSecrets, resolveJob, type UnresolvedJob } from '../../spec/job.js';
import { haveSameCommand, withWords } from '../../spec/job-command.js';
import { readLayer } from '../../spec/resolve/layers.js';
import { pinImages } from '../../spec/resolve/pin.js';
import { withScriptFlags } from '../../spec/resolve/script-flags.js';
import type { JobSpec } from '../../spec/resolved.js';
import type { After, Job } from '../../spec/types.js';
import { objectOrigin } from '../../spec/validation/source-location.js';
import { frozenJobOf } from '../../state/evidence.js';
import { tableOfRun } from '../../state/tasks.js';
import { findRun } from '../refs.js';
import type { DraftOptions, JobCode } from '../submit/drafts.js';
import { withCommandReplaced } from '../submit/new-command.js';
import { checkWords } from '../submit/retry.js';
import type { SubmitServices } from '../submit/services.js';
import type { SubmitOptions } from '../types.js';
import { type CodeReader, withCodeReader } from './code-reader.js';
import { readSnapshot, unreadSnapshot } from './inherited-code.js';
import { settingsOf, shippedPathOf, wholeJob } from './settings.js';
import { describeTaskNumbers, describeVersion, type Part, type Provenance, readProvenance } from './versions.js';

/** Calls `submit` with options under which it drafts from the run `options.from`. */
export async function withEarlierRun<T>(
  services: SubmitServices,
  given: Job,
  options: SubmitOptions,
  submit: (options: DraftOptions) => Promise<T>,
): Promise<T> {
  refuseOtherCode(given, options);
  const { id, task } = await findRun(services.reader, options.from, 'full');
  const run = await readProvenance({ services, id, task: options.task ?? task }, options.signal);
  for (const part of run.parts) refuseRemoteFolder(part);
  const source = await readSource(run, given, options);
  for (const text of notesOn(run, source.flags.job, options)) services.note(text);

  async function load() {
    // The description has the cluster's defaults as they were then.
    const job = await resolveJob(source, { ...services.cluster, defaults: [] }, 'run');
    requireSecrets(id, job, source);
    for (const part of run.parts) noteLostColumns(run, part, job);
    return { source, job };
  }
  return withCodeReader(options, (reader) =>
    submit({ ...options, earlier: { id, load, inherit: inheritor(reader, run, source.flags.job, options) } }),
  );
}

function refuseOtherCode({ workdir, here, jobs }: Job, { file, format, sync, from }: SubmitOptions): void {
  const others = { 'a file': file ?? format, workdir, here: here || undefined, sync: sync || undefined, jobs };
  const [other] = Object.entries(others).find(([, value]) => value !== undefined) ?? [];
  if (from === '') throw new SortieError('usage', '--from needs a run.', { hint: '`sortie ls` lists runs.' });
  if (!other) return;
  throw new SortieError('usage', `--from takes the code and the job of ${from}, so it does not go with ${other}.`, {
    hint: 'Change settings with flags, a file with --file PATH=LOCAL, and the command with words after --.',
  });
}

function refuseRemoteFolder({ view: { evidence } }: Part): void {
  const { id, header } = evidence;
  if (header?.remote === undefined) return;
  throw new SortieError('usage', `${id} ran in ${header.remote} on the cluster, which may have changed since.`, {
    hint: `\`sortie retry ${id}\` runs it there again.`,
  });
}

async function readSource(run: Provenance, given: Job, options: SubmitOptions): Promise<UnresolvedJob> {
  const { args = [], dotenv, cwd = currentFolder() } = options;
  const { header, services } = run;
  const stored = await wholeJob(run, async (part) => withOpenNeeds(run, part, await settingsOf(run, part)));
  if (args.length > 0) checkWords(run.view, args, { changes: given }, `sortie run --from ${header.id}`);
  const job = args.length > 0 ? withWords(stored, args) : stored;
  const source = await readJob({
    flags: given,
    dotenv,
    cwd,
    project: false,
    frozen: true,
    onNote: services.note,
  });
  const layers = {
    files: [readLayer(job, objectOrigin('invalid_job', header.id), cwd)],
    flags: { ...source.flags, job: pinImages(source.flags.job, cwd) },
  };
  const changed = await withScriptFlags(layers, {
    flags: given,
    sbatchArgs: options.sbatchArgs,
    cwd,
    onNote: services.note,
  });
  // sbatch's --chdir is a workdir too.
  refuseOtherCode(changed.flags.job, options);
  return { ...source, ...changed, isRepetition: true };
}

/** The runs outside it that the earlier one was submitted to wait for. */
function outsideNeeds({ header }: Provenance, { view }: Part) {
  const siblingIds = Object.values(header.jobs ?? {});
  return (view.evidence.submissions.get(1)?.needs ?? []).filter(({ id }) => !siblingIds.includes(id));
}

/** What the earlier run is still waiting for, the new one waits for too. */
function withOpenNeeds(run: Provenance, part: Part, job: Job): Job {
  const stated = [job.after ?? []].flat();
  const isStated = (id: string) => stated.some((each) => typeof each === 'object' && each.ref === id);
  const open = outsideNeeds(run, part)
    .filter(({ id }) => run.services.reader.knowledge.stateOf(id)?.done === false && !isStated(id))
    .map(({ id, on }): After => ({ ref: id, on }));
  return open.length > 0 ? { ...job, after: [...stated, ...open] } : job;
}

/** Where the new run differs from the earlier one without the user having asked for it. */
function notesOn(run: Provenance, flags: Job, { args = [], rebuild, in: allocation }: SubmitOptions): string[] {
  const { header, parts, services } = run;
  const notes = parts.flatMap((part) => {
    const { view, versions, newest, tasks = [] } = part;
    const { job } = newest.frozen;
    const { id } = view.evidence;
    const unawaited = outsideNeeds(run, part).filter((need) => {
      const needed = services.reader.knowledge.stateOf(need.id);
      return !needed || (needed.done && needed.state !== 'completed');
    });
    const isRenumbered = !job.script?.array && !flags.sweep && tasks.some((task, at) => task !== at);
    return [
      versions.length > 1 &&
        `The tasks of ${id} did not all have the same code and settings. The new run takes the newest, those of ` +
          `${describeVersion(newest)}. For the others: --from ${id} --${describeOlderTasks(part)}`,
      isRenumbered && `The new run numbers its tasks from 0, so $SORTIE_TASK is not what it was in ${id}.`,
      unawaited.length > 0 &&
        !flags.after &&
        `The new run does not wait for ${unawaited.map((need) => need.id.replace('#', 'job ')).join(', ')}, as ${id} did.`,
      job.script && args.length > 0 && `The words after -- run in place of the batch script of ${id}.`,
      rebuild && typeof job.image === 'object' && `The image is built from today's ${job.image.dockerfile}.`,
    ];
  });
  const { notifier } = frozenJobOf(run.view.evidence, run.view.submissionNumber) ?? {};
  const lacksText = notifier?.hasText && !flags.notify?.run;
  notes.push(lacksText && `The notify.run of ${header.id} is secret, so the new run lacks it. Add --notify-run.`);
  const isQueuedNow = header.allocation && !allocation;
  notes.push(isQueuedNow && `${header.id} ran inside ${header.allocation}. The new run is queued by itself.`);
  return notes.filter((text) => typeof text === 'string');
}

const describeOlderTasks = ({ versions }: Part) =>
  describeTaskNumbers(versions[0]?.tasks ?? []).replace(/^tasks/, 'task');

/** Bash text would read a variable that is gone as empty. */
function noteLostColumns({ services }: Provenance, { view, job: name }: Part, whole: JobSpec): void {
  const { sweep } = whole.jobs.find((each) => each.name === name) ?? whole;
  const lost = columnsOf(tableOfRun(view)).filter((column) => !sweep?.names.includes(column));
  if (lost.length > 0)
    services.note(`The new sweep replaces that of ${view.evidence.id}, so it has no ${lost.join(', ')}.`);
}

function requireSecrets(id: string, { secrets }: JobSpec, source: UnresolvedJob): void {
  const unset = secrets.filter((name) => attempt(() => readSecrets([name], source)) instanceof Error);
  if (unset.length === 0) return;
  const subject = `${unset.length === 1 ? 'secret' : 'secrets'} ${unset.join(', ')}`;
  throw new SortieError('invalid_job', `The new run needs the ${subject}. ${id} did not keep the values of secrets.`, {
    hint: `Export ${unset.join(', ')} in this shell, or use a file and pass --dotenv FILE.`,
  });
}

function inheritor(reader: CodeReader, { header, parts }: Provenance, flags: Job, options: SubmitOptions) {
  const { files = {}, links = {}, key, setup, image, groups } = flags;
  const hasChanges = Object.keys({ ...files, ...links }).length > 0;
  const snapshots = new Map<string, Promise<Snapshot>>();

  return async (job: JobSpec, { dryRun }: { dryRun?: boolean }): Promise<JobCode> => {
    const { newest } = parts.find((part) => !header.jobs || part.job === job.name) as Part;
    const { frozen, code, git = null } = newest;
    const changes = { files, exclude: Object.keys(job.links), maxBytes: options.maxUploadBytes };
    const take = async () =>
      hasChanges || dryRun || key !== undefined
        ? readSnapshot(reader, newest, git, changes, options.signal)
        : unreadSnapshot(reader, newest, code.id, git);
    const identity = digest(code.id, git, changes);
    if (!snapshots.has(identity)) snapshots.set(identity, take());
    const snapshot = await (snapshots.get(identity) as Promise<Snapshot>);

    const inputs = (job.setup?.inputs ?? []).flatMap((input) => shippedPathOf(frozen.job, input) ?? []);
    const isInput = (path: string) =>
      inputs.some((input) => !input || isUnderAny(path, [input]) || isUnderAny(input, [path]));
    const hasOtherInputs = (typeof setup === 'object' && setup.inputs) || Object.keys(files).some(isInput);
    const isSameCommand = haveSameCommand(job.source, frozen.job);
    const origin = isSameCommand ? frozen.origin : withCommandReplaced(frozen.origin, frozen.job);
    const attached = frozen.attached && { ...newest, code: { packs: [frozen.attached], dead: [] } };
    return {
      snapshot,
      inputsHash: hasOtherInputs ? digest(frozen.inputsHash, inputs, snapshot.id) : frozen.inputsHash,
      attachment: attached ? unreadSnapshot(reader, attached, frozen.attached as string, null) : undefined,
      inherited: {
        ...frozen,
        origin,
        surroundings: image || groups ? undefined : frozen.surroundings,
      },
    };
  };
}
