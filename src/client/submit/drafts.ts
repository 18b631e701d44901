// From a resolved job to drafts: ids, frozen code, and the runs that it needs or links to.
import { SortieError } from '../../errors.js';
import { digest, newRunId } from '../../plan/ids.js';
import type { Draft } from '../../plan/plan-run.js';
import { FORMAT, type Header, type Surroundings } from '../../plan/records.js';
import { hashInputs, type Snapshot, takeSnapshot } from '../../snapshot/index.js';
import { type JobDraft, readSecrets } from '../../spec/job.js';
import type { JobSpec } from '../../spec/resolved.js';
import type { SubmitOptions } from '../api.js';
import type { Site } from '../site.js';
import { resolveRelations } from './relations.js';

export interface Prepared extends Draft {
  /** Absent where the run keeps the code it has. */
  snapshot?: Snapshot;
}

export interface Context {
  site: Site;
  source: JobDraft;
  options: SubmitOptions;
  dryRun?: boolean;
  /** Jobs of a pipeline that ship the same files share one snapshot. */
  snapshots: Map<string, Promise<Snapshot>>;
}

/** The run first, then a pipeline's jobs, each after those it needs. */
export async function draftRuns(context: Context, job: JobSpec, extra: Partial<Header>): Promise<Prepared[]> {
  const top = headerOf(job, extra);
  if (job.jobs.length === 0) return [await draftRun(context, job, top, new Map())];
  const headers = new Map(job.jobs.map((each) => [each.name, headerOf(each, { pipeline: top.id })]));
  top.jobs = Object.fromEntries([...headers].map(([name, { id }]) => [name, id]));
  const parts = await Promise.all(
    job.jobs.map((each) => draftRun(context, each, headers.get(each.name) as Header, headers)),
  );
  const whole = { ...blankDraft(top, job), git: parts[0]?.git };
  return [
    whole,
    ...parts.map((part) => ({
      ...part,
      gated: !part.needs.some(({ id }) => Object.values(top.jobs ?? {}).includes(id)),
    })),
  ];
}

function headerOf(job: JobSpec, extra: Partial<Header>): Header {
  const kind = job.jobs.length > 0 ? 'pipeline' : job.sweep || job.script?.array ? 'sweep' : 'job';
  const remote = job.workdir.kind === 'remote' ? job.workdir.path : undefined;
  return {
    format: FORMAT,
    id: newRunId(job.name),
    name: job.name,
    kind,
    experiment: job.experiment,
    key: job.key,
    remote,
    ...extra,
  };
}

export function blankDraft(header: Header, job: JobSpec): Draft {
  const frozen = { job: job.source, code: { id: 'none', packs: [], dead: [] }, links: {} };
  return { header, round: 1, firstAttempt: 1, job, frozen, needs: [], secrets: {} };
}

async function draftRun(
  context: Context,
  job: JobSpec,
  header: Header,
  siblings: Map<string, Header>,
): Promise<Prepared> {
  if (job.workdir.kind === 'remote' && Object.keys(job.files).length > 0) {
    throw new SortieError('invalid_job', 'A job with a remote workdir ships nothing, so it cannot have files.', {
      hint: 'Copy them there with `sortie cp`.',
    });
  }
  const secrets = readSecrets(job.secrets, context.source);
  const tasks =
    header.kind === 'sweep'
      ? (job.script?.array?.indices.toSorted((a, b) => a - b) ?? job.sweep?.rows.map((_, at) => at))
      : undefined;
  const [{ links, ...relations }, code] = await Promise.all([
    resolveRelations(context.site, job, tasks, siblings),
    freezeCode(context, job),
  ]);
  const surroundings = await prepareSurroundings(context, job);
  const frozen = { job: job.source, code: codeOf(code.snapshot), inputsHash: code.inputsHash, links, surroundings };
  return {
    ...blankDraft(header, job),
    ...relations,
    frozen,
    tasks,
    secrets,
    snapshot: code.snapshot,
    git: code.snapshot.git ?? undefined,
  };
}

export async function freezeCode(context: Context, job: JobSpec): Promise<{ snapshot: Snapshot; inputsHash?: string }> {
  const { site, options, snapshots } = context;
  const root = job.workdir.kind === 'ship' ? job.workdir.root : undefined;
  const choice = { root, files: job.files, exclude: Object.keys(job.links) };
  const key = digest(choice);
  const how = { cacheKey: site.cacheKey, maxBytes: options.maxUploadBytes, onNote: site.note, signal: options.signal };
  if (!snapshots.has(key)) snapshots.set(key, takeSnapshot({ ...choice, ...how }));
  const inputs = job.setup?.inputs;
  const [snapshot, inputsHash] = await Promise.all([
    snapshots.get(key) as Promise<Snapshot>,
    inputs && hashInputs(inputs, root ?? '/'),
  ]);
  return { snapshot, inputsHash };
}

export const codeOf = ({ id, packs, dead }: Snapshot) => ({ id, packs: packs.map((pack) => pack.id), dead });

/** Containers and proxies are rare, and their code is loaded only for jobs that have one. */
export async function prepareSurroundings({ site, options, dryRun }: Context, job: JobSpec, kept?: Surroundings) {
  if (!site.spec.proxy && ![job, ...job.groups].some(({ image }) => image)) return undefined;
  return (await import('../images/index.js')).prepareSurroundings(site, job, { ...options, dryRun, kept });
}
