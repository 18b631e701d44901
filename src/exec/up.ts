// Holding nodes. An allocation's name is claimed like a key, so the same `up` from anywhere finds the same one.

import { resolve } from 'node:path';
import { SortieError } from '../core/errors.js';
import { digest } from '../plan/ids.js';
import { detailedStatuses } from '../runs/details.js';
import { isSlurmId } from '../runs/reader.js';
import { draftRuns, type RunDraft, retryIfFilesChange } from '../runs/submit/drafts.js';
import { loadJob } from '../runs/submit/prepare.js';
import { sendDrafts } from '../runs/submit/send.js';
import type { SubmitServices } from '../runs/submit/services.js';
import type { Job } from '../spec/types.js';
import { formatDuration, parseDuration } from '../spec/units.js';
import { refuseOtherShape, shapeOf } from './allocation-shape.js';
import type { TargetServices } from './find-target.js';
import { targetOfRun } from './find-target.js';
import { projectIdentity } from './project.js';
import type { RequestServices } from './request.js';
import type { UpOptions } from './types.js';

const DEFAULT_IDLE = '1h';
const COMPLETING_MS = 60_000;

type UpServices = SubmitServices & TargetServices & Pick<RequestServices, 'upFolders'>;

/** Resolves to the allocation's id. */
export async function holdNodes(services: UpServices, given: Job, options: UpOptions): Promise<string> {
  const { id, draft } = await retryIfFilesChange(async () => {
    const draft = await draftAllocation(services, given, options);
    return { id: await submitOrFind(services, draft, options), draft };
  });
  services.upFolders.set(id, resolve(options.cwd ?? '.'));
  if (options.detach) return id;
  await untilReady(services, id, options);
  // This caches the target, so that the first exec need not ask for it.
  if (id === draft.header.id) targetOfRun(services, id, { submitted: draft.frozen });
  return id;
}

async function draftAllocation(services: SubmitServices, given: Job, options: UpOptions): Promise<RunDraft> {
  const { idle = DEFAULT_IDLE } = options;
  const idleSeconds = idle === 'never' ? null : Math.ceil(parseDuration(idle));
  const { context, job: loaded } = await loadJob(services, given, options, 'up');
  const job = { ...loaded, key: undefined, retry: undefined, script: undefined };
  if (isSlurmId(job.name)) {
    throw new SortieError('invalid_job', `The name ${job.name} would be taken for a Slurm id.`, {
      hint: `Add a letter: a${job.name}.`,
    });
  }
  const shipsFiles = job.workdir.kind === 'ship' || Object.keys(job.files).length > 0;
  const project = shipsFiles ? await projectIdentity(context.source.root) : undefined;
  const [draft] = (await draftRuns(context, job, { kind: 'allocation', idleSeconds, project })) as [RunDraft];
  const { inputsHash, links, surroundings: environment, code } = draft.frozen;
  const settings = digest(job.env, job.secrets, job.setup?.run, inputsHash, job.activate, links, environment?.identity);
  draft.header.fingerprints = { job: settings, code: code.id };
  return { ...draft, shape: shapeOf(job) };
}

/** Resolves to the id of the new allocation, or of the live one that has its name. */
async function submitOrFind(services: UpServices, draft: RunDraft, options: UpOptions): Promise<string> {
  const { reader, watcher, note } = services;
  const { name, id, fingerprints } = draft.header;
  let replaces: string | undefined;
  for (;;) {
    const holder = await sendDrafts(services, [draft], options, { hash: digest('allocation', name), replaces });
    if (!holder) return id;
    await reader.inspect([holder], 'full', options.signal);
    const view = reader.knowledge.stateOf(holder);
    if (view && !view.done) {
      const isStopping = view.cancelled || view.units[0]?.awaitsSlurm;
      if (!isStopping) {
        refuseOtherShape(name, view.submission.shape, draft.shape);
        if (view.evidence.header?.fingerprints?.job !== fingerprints?.job) note(keepsOldSettings(name));
        if (options.rebuild) note(keepsOldBuild(name));
        return holder;
      }
      note(`Waiting up to ${formatDuration(COMPLETING_MS / 1000)} for the old ${name} to stop.`);
      await watcher.untilDone(holder, AbortSignal.timeout(COMPLETING_MS));
    }
    replaces = holder;
  }
}

const keepsOldSettings = (name: string) =>
  `${name} keeps the env, setup, links and image that it started with; today's differ. To change them: sortie down ${name}`;

const keepsOldBuild = (name: string) =>
  `${name} is up already, and keeps its environment. For a new one: sortie down ${name}, and then up with --rebuild.`;

async function untilReady(services: UpServices, id: string, { signal, onStatus }: UpOptions): Promise<void> {
  const { reader, watcher } = services;
  for await (const status of watcher.statuses(id, signal)) {
    if (!status.done) onStatus?.(status);
    if (status.ready) return;
  }
  await reader.inspect([id], 'detail');
  const [{ reason, lastLines = [], hints = [] } = {}] = await detailedStatuses(services, [{ id }]);
  const summary = `${id} ended before it was ready, and its nodes are released. ${reason ?? ''}`.trim();
  const cause = reader.view(id).units[0]?.record?.exit?.cause;
  throw new SortieError(cause === 'setup' ? 'setup_failed' : 'ended', [summary, ...lastLines].join('\n'), {
    hint: [...hints, `Its whole log: sortie logs ${id}`].join('\n'),
  });
}
