// `cluster check --job`: one tiny run, which is submitted like any other and removed afterwards.
import { text } from 'node:stream/consumers';
import { LONGEST_TIMEOUT_MS, sleep, throwIfAborted } from '../core/abort.js';
import { hasCode, SortieError } from '../core/errors.js';
import { runtimeNames } from '../protocol/runtimes.js';
import { cancelRuns } from '../runs/cancel.js';
import { detailedStatuses } from '../runs/details.js';
import { readLogs } from '../runs/logs/index.js';
import { removeRuns } from '../runs/remove.js';
import type { Repairer } from '../runs/repair.js';
import { lookUpJobs } from '../runs/slurm-lookup.js';
import { draftRuns, type RunDraft } from '../runs/submit/drafts.js';
import { sendDrafts } from '../runs/submit/send.js';
import type { SubmitServices } from '../runs/submit/services.js';
import type { Watcher } from '../runs/watcher.js';
import { plainText } from '../slurm/phrases.js';
import { readJob, resolveJob } from '../spec/job.js';
import { RESOURCE_KEYS } from '../spec/keys/resources.js';
import { SCHEDULING_KEYS } from '../spec/keys/scheduling.js';
import type { Job } from '../spec/types.js';
import { formatDuration, parseDuration } from '../spec/units.js';
import type { RunStatus } from '../state/types.js';
import { nodeChecks } from './node-checks.js';
import probeScript from './node-probe.sh';
import type { Check, CheckOptions } from './types.js';
import { failed, passed } from './verdicts.js';

const DEFAULT_URL = 'https://github.com';
const DEFAULT_TIMEOUT = '1m';
/** A short job fits into gaps in the schedule. */
const SHORT_TIME = '5m';
/** A profile and a prolog can be slow, and a shared file system may hide the job's records for a minute. */
const RUNNING_SECONDS = 180;
/** Slurm's default KillWait, and a margin. */
const CLEAN_UP_MS = 45_000;

/** The defaults that say where a job runs and what it gets. The others, such as `setup`, are about the user's work. */
const KEPT_DEFAULTS = [...Object.keys(RESOURCE_KEYS), ...Object.keys(SCHEDULING_KEYS), 'env'];

type JobCheckServices = SubmitServices & { repairer: Repairer; watcher: Watcher };

/** `loginChecks` are the results so far. A check that passed may still have a hint. */
export async function checkWithJob(
  services: JobCheckServices,
  loginChecks: readonly Check[],
  { signal, timeout = DEFAULT_TIMEOUT }: CheckOptions,
): Promise<Check[]> {
  const queuedSeconds = parseDuration(timeout);
  const url = probeUrl();
  const obstacle = loginChecks.find(({ name, ok }) => !ok && name !== 'accounting');
  if (obstacle) return [failed('job', `Not submitted, because the check of ${obstacle.name} failed.`, null)];

  throwIfAborted(signal);
  let id: string;
  try {
    // Without the signal: only a submission that has finished can be taken back for certain.
    id = await submitProbe(services, url);
  } catch (error) {
    throwIfAborted(signal);
    if (!(error instanceof SortieError) || error.code === 'closed') throw error;
    const where = "The job has only the cluster's `defaults`, so make the change there.";
    const hint = [error.hint, error.code === 'refused' && where].filter(Boolean).join(' ');
    return [failed('job', `It was not queued: ${error.message}`, hint || null)];
  }
  try {
    services.note(`Submitted a test job, which gets ${formatDuration(queuedSeconds)} to start.`);
    return await followProbe(services, id, { queuedSeconds, url, signal });
  } finally {
    await cleanUp(services, id);
  }
}

function probeUrl(): string {
  const url = process.env.SORTIE_CHECK_URL || DEFAULT_URL;
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return url;
  throw new SortieError('usage', 'SORTIE_CHECK_URL is not a URL.', { hint: 'Write it like https://example.org.' });
}

/** Resolves to the run's id. */
async function submitProbe(services: SubmitServices, url: string): Promise<string> {
  const defaults = services.cluster.defaults.map(
    (job): Job => Object.fromEntries(Object.entries(job).filter(([key]) => KEPT_DEFAULTS.includes(key))),
  );
  const env = { PROBE_URL: url, PROBE_RUNTIMES: runtimeNames.join(' ') };
  const submitWith = async (more: Job) => {
    const flags: Job = {
      name: 'sortie-check',
      workdir: false,
      here: false,
      run: ['bash', '-c', probeScript],
      env,
      ...more,
    };
    const source = await readJob({ flags, cwd: '/', project: false });
    const job = await resolveJob(source, { ...services.cluster, defaults }, 'run');
    const drafts = await draftRuns({ services, source, options: {}, snapshots: new Map() }, job, {});
    await sendDrafts(services, drafts, {});
    return (drafts[0] as RunDraft).header.id;
  };
  if (defaults.some(({ time }) => time)) return submitWith({});
  return submitWith({ time: SHORT_TIME }).catch((error) => {
    // The site may have a least or a most time that this breaks.
    if (hasCode(error, 'refused')) return submitWith({});
    throw error;
  });
}

async function followProbe(
  services: JobCheckServices,
  id: string,
  { queuedSeconds, url, signal }: { queuedSeconds: number; url: string; signal?: AbortSignal },
): Promise<Check[]> {
  const { agent, reader, cluster } = services;
  const waitUntil = async (isReached: (status: RunStatus) => boolean, seconds: number) => {
    const limit = AbortSignal.timeout(Math.min(Math.ceil(seconds * 1000), LONGEST_TIMEOUT_MS));
    try {
      for await (const status of services.watcher.statuses(id, signal ? AbortSignal.any([signal, limit]) : limit)) {
        if (isReached(status)) break;
      }
    } catch (error) {
      if (!limit.aborted) throw error;
      // The shared listing can be seconds old, and a job that cannot write shows nowhere else.
      const { chunk, slurmId } = reader.view(id).units[0] ?? {};
      if (slurmId) await lookUpJobs({ agent, knowledge: reader.knowledge }, [{ run: id, chunk, slurmId }]);
    }
    await reader.inspect([id], 'detail', signal);
    return reader.status(id);
  };

  const first = await waitUntil(({ state }) => state !== 'pending', queuedSeconds);
  if (first.state === 'pending') return [stillQueued(first, queuedSeconds)];
  if (!first.done) await waitUntil(({ done }) => done, RUNNING_SECONDS);
  const [status] = (await detailedStatuses(services, [{ id }])) as [RunStatus];
  if (status.state !== 'completed') return explainFailure(status, reader.clusterInfo.store);
  const output = await text(readLogs(services, id, { follow: true, signal }));
  const ran = passed('job', `Slurm job ${status.slurmIds[0]} ran on ${status.nodes.join(', ')}.`);
  return [ran, ...nodeChecks(output, cluster, url)];
}

function stillQueued({ reason, estimatedStartAt }: RunStatus, seconds: number): Check {
  const estimate = estimatedStartAt && `Slurm expected it to start at ${estimatedStartAt}.`;
  const detail = [`Slurm accepted it, but it had not started after ${formatDuration(seconds)}.`, reason, estimate];
  const hint = "It is cancelled. Wait longer with --timeout 30m, or name a freer partition in the cluster's defaults.";
  return failed('job', detail.filter(Boolean).join(' '), hint);
}

function explainFailure(status: RunStatus, store: string): Check[] {
  const { state, done, reason, nodes, attempts = [], lastLines = [] } = status;
  const node = nodes.join(', ') || 'its node';
  if (attempts.length === 0 && ['failed', 'unknown', 'running'].includes(state)) {
    const hint = "Set the cluster's `root` in the config to a folder that the nodes share and may write to.";
    return [
      failed('job', `Slurm started it on ${node}, but it recorded nothing.`, null),
      failed('shared root', `It seems that ${node} does not see ${store}, or cannot write there.`, hint),
    ];
  }
  const ending = done ? reason : `It had not ended after ${formatDuration(RUNNING_SECONDS)}, and is cancelled.`;
  const output = lastLines.length > 0 && `Its output ends: ${plainText(lastLines.slice(-4).join('\n'))}`;
  const detail = [`It did not complete on ${node}.`, ending, output].filter(Boolean).join(' ');
  const suspects = "The job runs only your profile, the cluster's `prolog` and its `proxy`, so look at those.";
  const isOwnFault = attempts.length > 0 && ['failed', 'running', 'timeout'].includes(state);
  return [failed('job', detail, isOwnFault ? suspects : 'Run the check again.')];
}

/** It takes no signal, since it must also run after Ctrl-C. */
async function cleanUp(services: JobCheckServices, id: string): Promise<void> {
  const limit = AbortSignal.timeout(CLEAN_UP_MS);
  try {
    await cancelRuns(services, [{ id }]);
    await services.watcher.untilDone(id, limit);
    // A run is kept for as long as Slurm lists its job.
    const quietly = { ...services, note: () => {} };
    while ((await removeRuns(quietly, [id], { signal: limit })).length === 0) await sleep(1000, limit);
  } catch (error) {
    if (!(error instanceof SortieError)) throw error;
    services.note(`The test job could not be removed. Do that later: sortie cancel ${id} && sortie rm ${id}`);
  }
}
