// A retry by hand: a new submission of the same run, in the same folder.
import { existsSync } from 'node:fs';
import { SortieError } from '../../core/errors.js';
import { currentFolder } from '../../core/this-machine.js';
import type { FrozenJob, RunHeader } from '../../plan/records.js';
import { operations } from '../../protocol/operations.js';
import { mergeJobs, readJob, readSecrets, resolveJob } from '../../spec/job.js';
import { findProject } from '../../spec/local-paths.js';
import type { Job } from '../../spec/types.js';
import { frozenJobOf } from '../../state/evidence.js';
import type { RunView } from '../../state/view.js';
import type { Repairer } from '../repair.js';
import type { RetryOptions } from '../types.js';
import {
  blankDraft,
  codeOf,
  type DraftContext,
  freezeCode,
  prepareRuntimeEnvironment,
  type RunDraft,
  rebuildIdFor,
  retryIfFilesChange,
} from './drafts.js';
import { fitInAllocation } from './in-allocation.js';
import { openNeeds, resolveRelations } from './relations.js';
import { sendDrafts } from './send.js';
import type { SubmitServices } from './services.js';

const FIXED_KEYS = ['name', 'cluster', 'sweep', 'jobs', 'key', 'experiment', 'workdir', 'folder'] as const;

/** What the runs that are retried together share. */
interface RetryGroup {
  ids: string[];
  pipeline?: RunView;
  snapshots: DraftContext['snapshots'];
  rebuildId?: string;
}

export async function retryRun(
  services: SubmitServices & { repairer: Repairer },
  id: string,
  options: RetryOptions,
): Promise<void> {
  const { agent, reader, repairer } = services;
  refuseFixedKeys(options.changes);
  await reader.inspect([id], 'detail', options.signal);
  const { pipeline: ownPipeline } = reader.view(id).evidence.header ?? {};
  if (ownPipeline) await reader.inspect([ownPipeline], 'detail', options.signal);
  const asked = reader.view(id);
  checkRetriable(asked);
  const top = reader.view(reader.pipelineOf(id) ?? id);
  const pipeline = top.evidence.header?.jobs ? top : undefined;
  const views = pipeline ? jobsToRetry(pipeline, asked) : [asked];
  for (const view of [top, ...views]) refuseDamaged(view);

  // Finalizing the old submission deletes the run's secrets, so it must come before the new one.
  await repairer.finalize(views, options.signal);
  // Slurm may not have cancelled the jobs that waited for the failed one yet.
  const mayBeQueued = views.filter(({ units }) => units.some(({ verdict, slurmId }) => verdict && slurmId));
  await Promise.all(
    mayBeQueued.map(({ evidence, submissionNumber }) =>
      agent.call(operations.abandon, { run: evidence.id, submission: submissionNumber, lines: '' }),
    ),
  );

  const rebuildId = rebuildIdFor(options);
  await retryIfFilesChange(async () => {
    const group: RetryGroup = {
      ids: views.map(({ evidence }) => evidence.id),
      pipeline,
      snapshots: new Map(),
      rebuildId,
    };
    const drafts: RunDraft[] = [];
    for (const view of views) {
      const changes = view === asked || asked === pipeline ? options.changes : undefined;
      drafts.push(await draftRetry(services, view, { ...options, changes }, group));
    }
    if (pipeline) drafts.unshift(draftPipelineRetry(pipeline, drafts[0] as RunDraft));
    await sendDrafts(services, drafts, options);
  });
}

function refuseFixedKeys(changes: Job | undefined): void {
  const key = FIXED_KEYS.find((each) => changes?.[each] !== undefined);
  if (!key) return;
  throw new SortieError('usage', `A retry is the same run, so it cannot change ${key}.`, {
    hint: 'Submit a new run instead.',
  });
}

function checkRetriable({ evidence: { id, header }, done, state }: RunView): void {
  if (header?.kind === 'allocation') {
    throw new SortieError('usage', `${id} is an allocation.`, { hint: `Hold nodes again: sortie up ${header.name}` });
  }
  if (!done) {
    throw new SortieError('conflict', `${id} has not ended.`, { hint: `Wait for it, or: sortie cancel ${id}` });
  }
  if (state === 'completed' && header?.kind !== 'job') {
    throw new SortieError('conflict', `All of ${id} completed, so there is nothing to retry.`, {
      hint: 'Submit a new run to do it again.',
    });
  }
}

function refuseDamaged({ evidence, submissionNumber, damage, parts }: RunView): void {
  const hasAllParts = parts.length === Object.keys(evidence.header?.jobs ?? {}).length;
  if (!damage && hasAllParts && frozenJobOf(evidence, submissionNumber)) return;
  throw new SortieError(
    'conflict',
    `${evidence.id} cannot be retried: its folder is damaged, perhaps by a purge of old files.`,
    {
      hint: `Submit a new run; --link can reach this one's files, and \`sortie pull ${evidence.id}\` fetches them.`,
    },
  );
}

/** For a whole pipeline, every job that did not complete. For one job, that job and those after it that did not. */
function jobsToRetry(pipeline: RunView, asked: RunView): RunView[] {
  const chosen: RunView[] = [];
  for (const [, part] of pipeline.parts) {
    const neededIds = [...part.evidence.submissions.values()].flatMap(({ needs }) => needs.map(({ id }) => id));
    const followsChosen = chosen.some(({ evidence }) => neededIds.includes(evidence.id));
    const isIncomplete = part.done && part.state !== 'completed';
    if (part === asked || (isIncomplete && (asked === pipeline || followsChosen))) chosen.push(part);
  }
  return chosen;
}

const lastFrozenJob = ({ evidence, submissionNumber }: RunView) => frozenJobOf(evidence, submissionNumber) as FrozenJob;

/** The pipeline's own run, which queues nothing. */
function draftPipelineRetry(pipeline: RunView, firstJob: RunDraft): RunDraft {
  return {
    ...blankDraft(pipeline.evidence.header as RunHeader, firstJob.job),
    submissionNumber: pipeline.submissionNumber + 1,
    frozen: lastFrozenJob(pipeline),
    git: pipeline.submission.git,
  };
}

async function draftRetry(
  services: SubmitServices,
  view: RunView,
  options: RetryOptions,
  group: RetryGroup,
): Promise<RunDraft> {
  const { reader, cluster, note } = services;
  const { changes = {}, sync, dotenv, cwd = currentFolder() } = options;
  const header = view.evidence.header as RunHeader;
  const before = lastFrozenJob(view);
  const flags = mergeJobs(sync ? withLocalPaths(before.job, cwd) : before.job, changes);
  const source = await readJob({ flags, dotenv, cwd, project: false, frozen: true, onNote: note });
  const job = await resolveJob(source, { ...cluster, defaults: [] }, 'run');
  const context: DraftContext = { services, source, options, snapshots: group.snapshots, rebuildId: group.rebuildId };

  if (header.allocation) {
    const allocation = reader.knowledge.stateOf(header.allocation);
    if (!allocation || allocation.done) throw allocationEndedError(header);
    await fitInAllocation(services, header.allocation, job);
  }

  const incomplete = view.units.filter(({ state }) => state !== 'completed');
  const tasks = header.kind === 'sweep' ? incomplete.map(({ task }) => task) : undefined;
  const changedLinks = Object.entries(job.links).filter(([path]) => path in (changes.links ?? {}));
  const changed = { ...job, after: changes.after ? job.after : [], links: Object.fromEntries(changedLinks) };
  const added = await resolveRelations(reader, changed, tasks, new Map());
  // The order within a pipeline still holds. Other dependencies are dropped, since a retry is meant to run now.
  const siblingIds = Object.values(group.pipeline?.evidence.header?.jobs ?? {});
  const onSiblings = (view.evidence.submissions.get(1)?.needs ?? []).filter(({ id }) => siblingIds.includes(id));
  const kept = openNeeds(reader, onSiblings, group.ids);

  const code = sync || changes.files ? await freezeCode(context, job) : undefined;
  const hasNewImages = changes.image || changes.groups || (sync && typeof job.source.image === 'object');
  const frozen: FrozenJob = {
    ...before,
    ...(code && { code: codeOf(code.snapshot), inputsHash: code.inputsHash }),
    surroundings: await prepareRuntimeEnvironment(context, job, hasNewImages ? undefined : before.surroundings),
    job: job.source,
    links: { ...before.links, ...added.links },
  };
  return {
    header,
    job,
    frozen,
    tasks,
    rebuildId: group.rebuildId,
    submissionNumber: view.submissionNumber + 1,
    secrets: readSecrets(job.secrets, source),
    firstAttempt: tasks ? 1 : (view.units[0]?.attempt ?? 0) + 1,
    needs: [...kept.needs, ...added.needs],
    unmet: kept.unmet ?? added.unmet,
    snapshot: code?.snapshot,
    git: code ? (code.snapshot.git ?? undefined) : view.submission.git,
  };
}

const allocationEndedError = ({ id, allocation }: RunHeader) =>
  new SortieError('ended', `${id} ran inside ${allocation}, which has ended, and a retry stays where the run was.`, {
    hint: "Submit a new run; --link can reach this one's files.",
  });

/** The run may have come from another laptop, where the project lay elsewhere. Its paths then move to this project. */
function withLocalPaths(job: Job, cwd: string): Job {
  const { workdir } = job;
  if (typeof workdir !== 'object' || !('local' in workdir) || existsSync(workdir.local)) return job;
  const { root } = findProject(cwd);
  return JSON.parse(JSON.stringify(job), (_, value) => {
    const isInProject = typeof value === 'string' && `${value}/`.startsWith(`${workdir.local}/`);
    return isInProject ? root + value.slice(workdir.local.length) : value;
  });
}
