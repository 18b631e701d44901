// A new submission of runs that exist, in the same folders. That is how both `retry` and `extend` work.
import { existsSync } from 'node:fs';
import { hasCode, SortieError } from '../../core/errors.js';
import { currentFolder } from '../../core/this-machine.js';
import { checkPacking } from '../../plan/packing.js';
import type { Dependency, FrozenJob, RunHeader } from '../../plan/records.js';
import { sweepOf } from '../../plan/task-table.js';
import { operations } from '../../protocol/operations.js';
import { mergeJobs, readJob, readSecrets, resolveJob } from '../../spec/job.js';
import { haveSameCommand, withCommandOf } from '../../spec/job-command.js';
import { findProject } from '../../spec/local-paths.js';
import { checkUses } from '../../spec/sweep/check-uses.js';
import type { Job } from '../../spec/types.js';
import { mapValues } from '../../spec/validation/plain-data.js';
import { objectOrigin, SourceLocation } from '../../spec/validation/source-location.js';
import { isPerTask } from '../../state/dependencies.js';
import { tableOfRun } from '../../state/tasks.js';
import { type RunView, slurmUnitsOf } from '../../state/view.js';
import type { Repairer } from '../repair.js';
import type { RetryOptions } from '../types.js';
import { listLiveRuns, renewDependencies } from '../waiters.js';
import {
  blankDraft,
  codeOf,
  type DraftContext,
  freezeCode,
  prepareRuntimeEnvironment,
  type RunDraft,
  rebuildIdFor,
  retryIfFilesChange,
  withShell,
} from './drafts.js';
import { fitInAllocation } from './in-allocation.js';
import { partOf } from './job-origin.js';
import { withNewCommand } from './new-command.js';
import { type NeededSweep, pairTasks, withPairs } from './pairing.js';
import { openNeeds, resolveRelations } from './relations.js';
import { cancelReplaced, successionOf } from './replaced.js';
import { firstNeeds, lastFrozenJob, nameOf, type Rerun, tableOf } from './reruns.js';
import { sendDrafts } from './send.js';
import type { SubmitServices } from './services.js';
import { noteOnOtherShell } from './shell-environment.js';

export type ResubmitServices = SubmitServices & { repairer: Repairer };
type ResubmitOptions = Omit<RetryOptions, 'changes' | 'task' | 'words'>;

export interface Resubmission {
  pipeline?: RunView;
  /** Each after those that it needs. */
  reruns: Rerun[];
  /** The units have new values or inputs. Otherwise they go on with what they had. */
  isExtension: boolean;
}

/** What the drafts of one try share. */
interface Group extends Resubmission, Pick<DraftContext, 'snapshots' | 'rebuildId'> {}

export async function resubmit(
  services: ResubmitServices,
  request: Resubmission,
  options: ResubmitOptions,
): Promise<void> {
  const { agent, reader, repairer } = services;
  const { pipeline, reruns } = request;
  const views = reruns.map(({ view }) => view);
  // Finalizing the old submission deletes the run's secrets, so it must come before the new one.
  await repairer.finalize(pipeline ? [pipeline, ...views] : views, options.signal);
  await Promise.all(views.map((view) => abandonUnmet(services, view)));

  const rebuildId = rebuildIdFor(options);
  await retryIfFilesChange(async () => {
    const group: Group = { ...request, snapshots: new Map(), rebuildId };
    const drafts: RunDraft[] = [];
    for (const rerun of reruns) drafts.push(withNewShell(services, await draftRerun(services, rerun, options, group)));
    if (pipeline) drafts.unshift(draftPipeline(pipeline, drafts));
    await sendDrafts(services, drafts, options);
  });

  const liveIds = views.filter(({ done }) => !done).map(({ evidence }) => evidence.id);
  if (liveIds.length === 0) return;
  const isResubmitted = ({ evidence }: RunView) => views.some((view) => view.evidence.id === evidence.id);
  const others = (await listLiveRuns(reader)).filter((view) => !isResubmitted(view));
  // First, or Slurm would drop the other runs that wait for what is cancelled here.
  await renewDependencies(agent, others, liveIds).catch((error) => {
    if (!hasCode(error, 'slurm_unavailable')) throw error;
    services.note(`${error.message} That run may be cancelled, and \`sortie retry\` then runs it.`);
  });
  await cancelReplaced(agent, reruns);
}

/** The environment that `here` took is secret, and was not kept. So it is taken from this shell again. */
function withNewShell({ note }: SubmitServices, draft: RunDraft): RunDraft {
  const { header, job, frozen } = draft;
  if (job.here && !header.remote) {
    throw new SortieError('usage', `${header.id} works in a copy of the project, and a run stays where it was.`, {
      hint: 'Submit a new run with --here.',
    });
  }
  const renewed = withShell(draft);
  const difference = frozen.shell && renewed.shell && noteOnOtherShell(header.id, frozen.shell, renewed.shell.summary);
  if (difference) note(difference);
  return renewed;
}

/** Slurm may not have cancelled the jobs that waited for a failed one yet. */
async function abandonUnmet({ agent }: SubmitServices, view: RunView): Promise<void> {
  const { evidence, units } = view;
  const unmet = slurmUnitsOf(view).filter(({ verdict, slurmId, done }) => verdict && slurmId && done);
  const submissions = new Set(unmet.map(({ submissionNumber }) => submissionNumber));
  for (const { submissionNumber, done } of units) if (!done) submissions.delete(submissionNumber);
  for (const submission of submissions) {
    await agent.call(operations.abandon, { run: evidence.id, submission, lines: '' });
  }
}

/** The pipeline's own run, which queues nothing. */
function draftPipeline(pipeline: RunView, jobs: readonly RunDraft[]): RunDraft {
  const frozen = lastFrozenJob(pipeline);
  const withTodaysCommand = (job: Job, name: string) => {
    const rerun = jobs.find(({ header }) => header.name === name)?.frozen.job;
    const inherited = partOf(frozen.job, name) ?? job;
    return rerun && !haveSameCommand(inherited, rerun) ? withCommandOf(job, rerun) : job;
  };
  return {
    ...blankDraft(pipeline.evidence.header as RunHeader, (jobs[0] as RunDraft).job),
    submissionNumber: pipeline.submissionNumber + 1,
    frozen: { ...frozen, job: { ...frozen.job, jobs: mapValues(frozen.job.jobs ?? {}, withTodaysCommand) } },
    git: pipeline.submission.git,
  };
}

async function draftRerun(
  services: SubmitServices,
  rerun: Rerun,
  options: ResubmitOptions,
  group: Group,
): Promise<RunDraft> {
  const { reader, cluster, note } = services;
  const { view, tasks, changes = {} } = rerun;
  const { sync, dotenv, cwd = currentFolder() } = options;
  const header = view.evidence.header as RunHeader;
  const before = lastFrozenJob(view);
  const stored = sync ? withLocalPaths({ ...before, workdir: before.job.workdir }, cwd) : before;
  const { job: described, origin } = await withNewCommand(services, rerun, stored, options);
  const flags = { ...mergeJobs(described, changes) };
  // Two grids would otherwise be merged axis by axis.
  if (changes.sweep) flags.sweep = changes.sweep;
  const source = await readJob({ flags, dotenv, cwd, project: false, frozen: true, onNote: note });
  const table = tableOf(rerun);
  const resolved = await resolveJob(source, { ...cluster, defaults: [] }, 'run');
  const job = tasks ? { ...resolved, sweep: sweepOf(table, tasks) } : resolved;
  const context: DraftContext = { services, source, options, snapshots: group.snapshots, rebuildId: group.rebuildId };

  if (job.sweep && !haveSameCommand(job.source, stored.job)) {
    checkUses(job.source, job.sweep, new SourceLocation(objectOrigin('invalid_job', nameOf(view))), note);
  }
  checkPacking({ header, job, tasks }, note);
  if (header.allocation) {
    const allocation = reader.knowledge.stateOf(header.allocation);
    if (!allocation || allocation.done) throw allocationEndedError(header);
    await fitInAllocation(services, header.allocation, job);
  }

  const changedLinks = Object.entries(job.links).filter(([path]) => path in (changes.links ?? {}));
  const changed = { ...job, after: changes.after ? job.after : [], links: Object.fromEntries(changedLinks) };
  const added = await resolveRelations(reader, changed, tasks !== undefined, new Map());
  const keptNeeds = await needsToKeep(services, view, group, options.signal);
  const kept = openNeeds(
    reader,
    keptNeeds,
    group.reruns.map((each) => each.view.evidence.id),
  );
  const links = { ...before.links, ...added.links };
  const keptLinkedRuns = Object.entries(before.linkedRuns ?? {}).filter(([path]) => !Object.hasOwn(added.links, path));
  const partnerIds = pairedRunIds(keptNeeds, links).filter((id) => !added.partners.some((each) => each.id === id));
  const partners = [...(await readPartners(services, partnerIds, group, options.signal)), ...added.partners];
  const isNew = group.isExtension || added.partners.length > 0;
  const pairing = pairTasks(services, { table, tasks: tasks ?? [], isNew }, partners);

  const code = sync || changes.files ? await freezeCode(context, job) : undefined;
  const changesFolder = (code && code.snapshot.id !== before.code.id) || changedLinks.length > 0;
  if (header.sharedFolder && changesFolder) refuseWhileOthersLive(view, tasks);
  const hasNewImages = changes.image || changes.groups || (sync && typeof job.source.image === 'object');
  const frozen: FrozenJob = {
    ...before,
    ...(code && { code: codeOf(code.snapshot), inputsHash: code.inputsHash }),
    surroundings: await prepareRuntimeEnvironment(context, job, hasNewImages ? undefined : before.surroundings),
    job: job.source,
    origin,
    links,
    linkedRuns: { ...Object.fromEntries(keptLinkedRuns), ...added.linkedRuns },
  };
  const needsOtherRerun = keptNeeds.some(({ id }) => group.reruns.some((each) => each.view.evidence.id === id));
  return {
    header,
    job,
    frozen,
    tasks,
    ...pairing,
    ...successionOf(rerun, group.isExtension),
    rebuildId: group.rebuildId,
    submissionNumber: view.submissionNumber + 1,
    secrets: readSecrets(job.secrets, source),
    firstAttempt: tasks ? 1 : nextAttempt(view),
    nextAttempts: new Map(view.units.map(({ task, attempt, record }) => [task, record?.start ? attempt + 1 : attempt])),
    needs: withPairs([...kept.needs, ...added.needs], pairing),
    unmet: kept.unmet ?? added.unmet,
    // Nothing may start before Slurm has accepted the jobs that follow it.
    gated: group.reruns.length > 1 && !needsOtherRerun,
    snapshot: code?.snapshot,
    git: code ? (code.snapshot.git ?? undefined) : view.submission.git,
  };
}

/** Their code was frozen when they were submitted, and in a shared folder it would change under them. */
function refuseWhileOthersLive({ evidence: { id }, units }: RunView, tasks: readonly number[] | undefined): void {
  const resubmitted = new Set(tasks);
  if (units.every(({ done, task }) => done || resubmitted.has(task))) return;
  throw new SortieError('conflict', `The tasks of ${id} share one folder, and some of them still need it as it is.`, {
    hint: `Bring new code or links after \`sortie wait ${id}\`, or go on without them.`,
  });
}

/** A job that is replaced while it waits in the queue has not used its attempt. */
function nextAttempt({ units: [unit] }: RunView): number {
  return unit?.state === 'pending' ? unit.attempt : (unit?.attempt ?? 0) + 1;
}

/** The order within a pipeline always holds. A retry drops its other dependencies, since it is meant to run now. */
async function needsToKeep(
  { reader }: SubmitServices,
  view: RunView,
  { pipeline, isExtension }: Group,
  signal: AbortSignal | undefined,
): Promise<Dependency[]> {
  const siblingIds = Object.values(pipeline?.evidence.header?.jobs ?? {});
  const onSiblings = firstNeeds(view).filter(({ id }) => siblingIds.includes(id));
  if (!isExtension) return onSiblings;

  const outside = view.submission.needs.filter(({ id }) => !siblingIds.includes(id));
  // Once a task has started, what all tasks had to wait for has happened.
  const isMet = view.units.some(({ record }) => record?.start);
  const forAll = isMet ? [] : outside.filter(({ on }) => !isPerTask(on));
  const refs = forAll.map(({ id }) => (id.startsWith('#') ? `slurm:${id.slice(1)}` : `id:${id}`));
  if (refs.length > 0) await reader.inspectRefs(refs, 'full', signal);
  const externalIds = forAll.flatMap(({ id }) => (id.startsWith('#') ? id.slice(1) : []));
  if (externalIds.length > 0) await reader.lookUp(externalIds);
  const { links, pairedWith = [] } = lastFrozenJob(view);
  const partners = new Set([...pairedWith, ...pairedRunIds(firstNeeds(view), links)]);
  const perTask = [...partners].filter((id) => !siblingIds.includes(id));
  if (perTask.length > 0) await reader.inspect(perTask, 'detail', signal);
  return [...onSiblings, ...forAll, ...perTask.map((id): Dependency => ({ id, on: 'each' }))];
}

/** The sweeps whose tasks are paired with this run's, by a dependency or by a link. */
function pairedRunIds(needs: readonly Dependency[], links: FrozenJob['links']): string[] {
  const linked = Object.values(links).flatMap((target) => /^task:([^/]+)/.exec(target)?.[1] ?? []);
  return [...new Set([...needs.filter(({ on }) => isPerTask(on)).map(({ id }) => id), ...linked])];
}

/** One that has been removed is left out. The job's link to it then says so. */
async function readPartners(
  { reader }: SubmitServices,
  ids: readonly string[],
  { reruns, pipeline }: Group,
  signal: AbortSignal | undefined,
): Promise<NeededSweep[]> {
  const siblingIds = Object.values(pipeline?.evidence.header?.jobs ?? {});
  const unread = ids.filter((id) => !siblingIds.includes(id));
  if (unread.length > 0) await reader.inspect(unread, 'detail', signal);
  return ids.flatMap((id) => {
    const rerun = reruns.find(({ view }) => view.evidence.id === id);
    if (rerun) return { id, table: tableOf(rerun), submitted: rerun.tasks };
    const view = reader.knowledge.stateOf(id);
    return view ? { id, table: { ...tableOfRun(view), name: nameOf(view) } } : [];
  });
}

const allocationEndedError = ({ id, allocation }: RunHeader) =>
  new SortieError('ended', `${id} ran inside ${allocation}, which has ended, and a run stays where it was.`, {
    hint: "Submit a new run; --link can reach this one's files.",
  });

/** The run may have come from another laptop, where the project lay elsewhere. Its paths then move to this project. */
export function withLocalPaths<T extends Pick<Job, 'workdir'>>(job: T, cwd: string): T {
  const { workdir } = job;
  if (typeof workdir !== 'object' || !workdir.local || existsSync(workdir.local)) return job;
  const { local } = workdir;
  const { root } = findProject(cwd);
  return JSON.parse(JSON.stringify(job), (_, value) => {
    const isInProject = typeof value === 'string' && `${value}/`.startsWith(`${local}/`);
    return isInProject ? root + value.slice(local.length) : value;
  });
}
