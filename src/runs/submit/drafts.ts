// From a resolved job to drafts of its runs: their ids, their frozen code, and the runs that they need or link to.
import { randomUUID } from 'node:crypto';
import { SortieError } from '../../core/errors.js';
import { digest, newRunId } from '../../plan/ids.js';
import { checkPacking } from '../../plan/packing.js';
import type { RunInput } from '../../plan/plan-run.js';
import {
  FORMAT,
  type FrozenCode,
  type FrozenJob,
  type RunHeader,
  type RuntimeEnvironment,
} from '../../plan/records.js';
import { tableOfJob } from '../../plan/task-table.js';
import { FileChangedError } from '../../snapshot/file-changed.js';
import { hashInputs, type Snapshot, takeSnapshot } from '../../snapshot/index.js';
import { readSecrets, type UnresolvedJob } from '../../spec/job.js';
import type { JobSpec } from '../../spec/resolved.js';
import type { SubmitOptions } from '../types.js';
import { withHereHint } from './in-place-notes.js';
import { originOf } from './job-origin.js';
import { pairTasks, withPairs } from './pairing.js';
import { type RelatedRun, resolveRelations } from './relations.js';
import type { SubmitServices } from './services.js';
import { readShellEnvironment, type ShellEnvironment } from './shell-environment.js';

const MOST_TRIES = 3;

/** A run that has not been submitted yet. */
export interface RunDraft extends RunInput {
  /** Files for the run's `attached` folder, in one pack. */
  attachment?: Snapshot;
  /** For a job with `here`. */
  shell?: ShellEnvironment;
}

/** A job's code, and whatever else it takes over from a run that it repeats. */
export interface JobCode extends Pick<RunDraft, 'attachment'> {
  snapshot: Snapshot;
  inputsHash?: string;
  inherited?: FrozenJob;
}

export interface DraftOptions extends SubmitOptions {
  /** The run that `from` names. It stands in for the job's files and for the project. */
  earlier?: {
    id: string;
    load(): Promise<{ source: UnresolvedJob; job: JobSpec }>;
    inherit(job: JobSpec, context: { dryRun?: boolean }): Promise<JobCode>;
  };
}

/** What the drafts of one submit request share. */
export interface DraftContext {
  services: SubmitServices;
  source: UnresolvedJob;
  options: DraftOptions;
  dryRun?: boolean;
  /** Set for a rebuild. All runs of the request share the builds that are made under this id. */
  rebuildId?: string;
  /** Jobs of a pipeline that ship the same files share one snapshot. */
  snapshots: Map<string, Promise<Snapshot>>;
}

/** The run first, then a pipeline's jobs, each after those that it needs. */
export async function draftRuns(context: DraftContext, job: JobSpec, extra: Partial<RunHeader>): Promise<RunDraft[]> {
  const header = headerOf(job, { from: context.options.earlier?.id, ...extra });
  if (context.options.rebuild && ![job, ...job.jobs].some((each) => each.setup || hasImage(each))) {
    context.services.note(`${job.name} has no setup and no image, so there is nothing to rebuild.`);
  }
  if (job.jobs.length === 0) return [await draftRun(context, job, header, new Map())];

  const siblings = new Map(
    job.jobs.map((each) => [each.name, { header: headerOf(each, { pipeline: header.id }), table: tableOfJob(each) }]),
  );
  header.jobs = Object.fromEntries([...siblings].map(([name, sibling]) => [name, sibling.header.id]));
  const parts = await Promise.all(
    job.jobs.map((each) => draftRun(context, each, siblings.get(each.name)?.header as RunHeader, siblings)),
  );
  const siblingIds = Object.values(header.jobs);
  // The jobs that could start at once are held until Slurm has accepted all the others.
  const startsPipeline = ({ needs }: RunDraft) => !needs.some(({ id }) => siblingIds.includes(id));
  return [
    { ...blankDraft(header, job), git: parts[0]?.git },
    ...parts.map((part) => ({ ...part, gated: startsPipeline(part) })),
  ];
}

function headerOf(job: JobSpec, extra: Partial<RunHeader>): RunHeader {
  return {
    format: FORMAT,
    id: newRunId(job.name),
    name: job.name,
    kind: kindOf(job),
    experiment: job.experiment,
    note: job.note,
    key: job.key,
    remote: job.workdir.kind === 'remote' ? job.workdir.path : undefined,
    sharedFolder: (job.folder === 'shared' && kindOf(job) === 'sweep' && job.workdir.kind !== 'remote') || undefined,
    taskId: job.sweep && job.taskId,
    ...extra,
  };
}

function kindOf(job: JobSpec): RunHeader['kind'] {
  if (job.jobs.length > 0) return 'pipeline';
  return job.sweep || job.script?.array ? 'sweep' : 'job';
}

export function blankDraft(header: RunHeader, job: JobSpec): RunDraft {
  const frozen = { job: job.source, code: { id: 'none', packs: [], dead: [] }, links: {} };
  return { header, submissionNumber: 1, firstAttempt: 1, job, frozen, needs: [], secrets: {} };
}

async function draftRun(
  context: DraftContext,
  job: JobSpec,
  header: RunHeader,
  siblings: Map<string, RelatedRun>,
): Promise<RunDraft> {
  if (job.workdir.kind === 'remote' && Object.keys(job.files).length > 0) {
    const subject = job.here ? 'here' : 'a remote workdir';
    throw new SortieError('invalid_job', `A job with ${subject} has no folder of its own, so it cannot have files.`, {
      hint: job.here ? 'Use links, or --no-here.' : 'Copy them there with `sortie cp`.',
    });
  }
  const secrets = readSecrets(job.secrets, context.source);
  const table = siblings.get(job.name)?.table ?? tableOfJob(job);
  const tasks = table && [...table.rows.keys()];
  checkPacking({ header, job, tasks }, context.services.note);
  const [{ links, linkedRuns, needs, unmet, partners }, { snapshot, inputsHash, attachment, inherited }] =
    await Promise.all([
      resolveRelations(context.services.reader, job, tasks !== undefined, siblings),
      context.options.earlier?.inherit(job, context) ?? freezeCode(context, job),
    ]);
  const ownTable = { rows: new Map(), ...table, name: job.name };
  const pairing = pairTasks(context.services, { table: ownTable, tasks: tasks ?? [], isNew: true }, partners);
  const relations = { ...pairing, needs: withPairs(needs, pairing), unmet };
  const pairedWith = partners.length > 0 ? partners.map(({ id }) => id) : undefined;
  const environment = await prepareRuntimeEnvironment(context, job, inherited?.surroundings);
  const origin = inherited ? inherited.origin : originOf(context.source, header.pipeline && job.name, job.secrets);
  const frozen = {
    ...inherited,
    job: job.source,
    origin,
    code: codeOf(snapshot),
    inputsHash,
    links,
    linkedRuns,
    pairedWith,
    surroundings: environment,
  };
  const { rebuildId } = context;
  const git = snapshot.git ?? undefined;
  return withShell({
    ...blankDraft(header, job),
    ...relations,
    frozen,
    tasks,
    secrets,
    snapshot,
    attachment,
    git,
    rebuildId,
  });
}

/** Adds the caller's environment, if the job takes it. */
export function withShell(draft: RunDraft): RunDraft {
  const shell = draft.job.here ? readShellEnvironment() : undefined;
  return { ...draft, shell, frozen: { ...draft.frozen, shell: shell?.summary } };
}

export async function freezeCode({ services, options, snapshots }: DraftContext, job: JobSpec): Promise<JobCode> {
  const root = job.workdir.kind === 'none' ? undefined : job.workdir.root;
  const choice = { root, files: job.files, exclude: Object.keys(job.links) };
  const { cacheKey, note } = services;
  const take = async () => {
    const { maxUploadBytes: maxBytes, signal } = options;
    const taken = await takeSnapshot({ ...choice, cacheKey, maxBytes, onNote: note, signal }).catch((error) => {
      throw withHereHint(error, services.cluster);
    });
    for (const warning of taken.warnings()) note(warning);
    return taken;
  };
  const taking = snapshots.get(digest(choice)) ?? take();
  snapshots.set(digest(choice), taking);
  const inputs = job.setup?.inputs;
  const [snapshot, inputsHash] = await Promise.all([taking, inputs && hashInputs(inputs, root ?? '/')]);
  return { snapshot, inputsHash };
}

export const codeOf = ({ id, packs, dead, folders }: Snapshot): FrozenCode => ({
  id,
  packs: packs.map((pack) => pack.id),
  dead,
  ...(folders.length > 0 && { folders }),
});

const hasImage = (job: JobSpec) => [job, ...job.groups].some(({ image }) => image);

/** Undefined for a job with no container and no proxy. */
export async function prepareRuntimeEnvironment(
  { services, options, dryRun, rebuildId }: DraftContext,
  job: JobSpec,
  kept?: RuntimeEnvironment,
): Promise<RuntimeEnvironment | undefined> {
  if (!hasImage(job) && !services.cluster.proxy) return undefined;
  const preparer = await services.loadImagePreparer();
  return preparer.prepare(job, { ...options, dryRun, ...(rebuildId ? { rebuildId } : { kept }) });
}

/** A file that changes while it is packed would give the run a mix of two versions, so the work then starts again. */
export async function retryIfFilesChange<T>(submit: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await submit();
    } catch (error) {
      if (tries === MOST_TRIES || !(error instanceof FileChangedError)) throw error;
    }
  }
}

export const rebuildIdFor = ({ rebuild }: { rebuild?: boolean }): string | undefined =>
  rebuild ? randomUUID() : undefined;
