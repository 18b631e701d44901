// Holding nodes. An allocation's name is claimed like a key, so the same `up` from anywhere finds the same one.
import { resolve } from 'node:path';
import { SortieError } from '../../errors.js';
import { digest } from '../../plan/ids.js';
import type { JobSpec, ResourceSpec } from '../../spec/resolved.js';
import type { Job } from '../../spec/types.js';
import { formatBytes, formatDuration, parseDuration } from '../../spec/units.js';
import type { UpOptions } from '../api.js';
import { untilDone } from '../cancel.js';
import { detailedStatuses } from '../details.js';
import { makeOrigins } from '../inside/order.js';
import { projectIdentity } from '../inside/project.js';
import { knownVenue } from '../inside/venue.js';
import { inspect, isSlurmId, knownView } from '../observe.js';
import type { Site } from '../site.js';
import { watchStatus } from '../watcher.js';
import { draftRuns, type Prepared } from './drafts.js';
import { againIfEdited, readContext } from './index.js';
import { sendDrafts } from './send.js';

const DEFAULT_IDLE = '1h';
const COMPLETING_MS = 60_000;

/** Resolves to the allocation's id. */
export async function holdNodes(site: Site, given: Job, options: UpOptions): Promise<string> {
  const { idle = DEFAULT_IDLE } = options;
  const idleSeconds = idle === 'never' ? null : Math.ceil(parseDuration(idle));
  const { id, draft } = await againIfEdited(async () => {
    const [context, whole] = await readContext(site, given, options, 'up');
    const job = { ...whole, key: undefined, retry: undefined, script: undefined };
    const ships = job.workdir.kind === 'ship' || Object.keys(job.files).length > 0;
    if (isSlurmId(job.name)) {
      throw new SortieError('invalid_job', `The name ${job.name} would be taken for a Slurm id.`, {
        hint: `Add a letter: a${job.name}.`,
      });
    }
    const project = ships ? await projectIdentity(context.source.root) : undefined;
    const [draft] = (await draftRuns(context, job, { kind: 'allocation', idleSeconds, project })) as [Prepared];
    const { inputsHash, links, surroundings, code } = draft.frozen;
    const settings = digest(
      job.env,
      job.secrets,
      job.setup?.run,
      inputsHash,
      job.activate,
      links,
      surroundings?.identity,
    );
    draft.header.fingerprints = { job: settings, code: code.id };
    return { id: await claim(site, { ...draft, shape: shapeOf(job) }, options), draft };
  });
  site.service(makeOrigins).set(id, resolve(options.cwd ?? '.'));
  if (options.detach) return id;
  await untilReady(site, id, options);
  // Known now, so that the first exec need not ask.
  if (id === draft.header.id) knownVenue(site, id, undefined, draft.frozen);
  return id;
}

async function claim(site: Site, draft: Prepared, options: UpOptions): Promise<string> {
  const { name, id } = draft.header;
  for (let replaces: string | undefined; ; ) {
    const holder = await sendDrafts(site, [draft], options, { hash: digest('allocation', name), replaces });
    if (!holder) return id;
    await inspect(site, [holder], 'full', options.signal);
    const view = site.knowledge.stateOf(holder);
    if (view && !view.done && !view.cancelled && !view.units[0]?.awaitsSlurm) {
      checkSame(name, view.round.shape ?? {}, draft.shape ?? {});
      if (view.evidence.header?.fingerprints?.job !== draft.header.fingerprints?.job) {
        site.note(
          `${name} keeps the env, setup, links and image that it started with; today's differ. To change them: sortie down ${name}`,
        );
      }
      return holder;
    }
    if (view && !view.done) {
      site.note(`Waiting up to ${formatDuration(COMPLETING_MS / 1000)} for the old ${name} to stop.`);
      await untilDone(site, holder, AbortSignal.timeout(COMPLETING_MS));
    }
    replaces = holder;
  }
}

function checkSame(name: string, held: Record<string, string>, wanted: Record<string, string>): void {
  const keys = [...new Set([...Object.keys(held), ...Object.keys(wanted)])].filter((key) => held[key] !== wanted[key]);
  if (keys.length === 0) return;
  const differences = keys.map(
    (key) => `${key} ${held[key] ?? 'not stated'} (now asked: ${wanted[key] ?? 'not stated'})`,
  );
  throw new SortieError(
    'conflict',
    `The allocation ${name} is already there with other resources: ${differences.join('; ')}.`,
    {
      hint: `It was left alone. Release it with \`sortie down ${name}\`, or choose another name.`,
    },
  );
}

function shapeOf(job: JobSpec): Record<string, string> {
  const resources = ({ nodes = 1, ranks = 1, cpus, memoryMb, gpus, partition, features, exclusive }: ResourceSpec) => ({
    ...{ nodes, ranks, cpus, partition, features: features?.join() || undefined, exclusive: exclusive || undefined },
    memory: typeof memoryMb === 'number' ? formatBytes(memoryMb * 1024 ** 2) : memoryMb,
    gpus: gpus?.map(({ type, count }) => (type ? `${type.toLowerCase()}:${count}` : count)).join(),
  });
  const briefly = (value: object = {}) => (Object.keys(value).length > 0 ? digest(value).slice(0, 8) : undefined);
  const groups = job.groups.flatMap((group) =>
    Object.entries({
      ...resources(group),
      port: group.port,
      bind: group.bind,
      run: group.run && ('text' in group.run ? group.run.text : group.run.words.join(' ')),
      env: briefly(group.env),
      image: briefly(group.image),
    }).map(([key, value]) => [`groups.${group.name}.${key}`, value]),
  );
  const time = job.timeSeconds && (Number.isFinite(job.timeSeconds) ? formatDuration(job.timeSeconds) : 'unlimited');
  const sbatch = Object.entries(job.sbatch).map(([name, value]) => [`sbatch.${name}`, value]);
  const all = [
    ...Object.entries({ ...resources(job), time, account: job.account, qos: job.qos }),
    ...groups,
    ...sbatch,
  ];
  return Object.fromEntries(all.flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])));
}

export async function untilReady(
  site: Site,
  id: string,
  { signal, onStatus }: Pick<UpOptions, 'signal' | 'onStatus'>,
): Promise<void> {
  for await (const status of watchStatus(site, id, signal)) {
    if (!status.done) onStatus?.(status);
    if (status.ready) return;
  }
  await inspect(site, [id], 'detail');
  const [{ reason, lastLines = [] } = {}] = await detailedStatuses(site, [id]);
  const cause = knownView(site, id).units[0]?.record?.exit?.cause;
  const message = [
    `${id} ended before it was ready, and its nodes are released. ${reason ?? ''}`.trim(),
    ...lastLines,
  ].join('\n');
  throw new SortieError(cause === 'setup' ? 'setup_failed' : 'ended', message, {
    hint: `Its whole log: sortie logs ${id}`,
  });
}
