// One round of one run, as the exact files and options that go to the cluster.
import type { Request } from '../slurm/demand.js';
import type { ClusterSpec, JobSpec } from '../spec/resolved.js';
import { type ArrayLimits, chunkTasks } from './chunks.js';
import { heterogeneousScript } from './heterogeneous.js';
import { digest } from './ids.js';
import { componentsOf, isHeterogeneous, type SiteQuirks, sbatchOptions } from './options.js';
import { escapeText, type PlanLines, paramsText, planText } from './plan-text.js';
import type { Chunk, Frozen, Header, Need, Round } from './records.js';
import { assignments, type Place, type Role, roleLines, rolesOf } from './roles.js';

/** Pending reasons that no amount of waiting cures. */
const NEVER_STARTS =
  '^(Partition(Config|TimeLimit|NodeLimit)|BadConstraints|(QOS|Assoc)Max.*Per(Job|Node)(Limit)?|QOSMin.*|(Account|QOS)NotAllowed)$';

/** A run that is about to be submitted, with everything found out that does not depend on the site's limits. */
export interface Draft {
  header: Header;
  round: number;
  firstAttempt: number;
  job: JobSpec;
  frozen: Frozen;
  /** The tasks of this round, sorted. */
  tasks?: number[];
  /** Needs that are still open. */
  needs: Need[];
  /** Why it is cancelled without being queued: a run that it needs has already ended otherwise. */
  unmet?: string;
  secrets: Record<string, string>;
  git?: Round['git'];
  shape?: Round['shape'];
  /** Held until the whole order is accepted. */
  gated?: boolean;
}

export interface Setting {
  cluster: ClusterSpec;
  limits: ArrayLimits;
  quirks: SiteQuirks;
  programId: string;
  /** The chunks of another run's first round, where that is its only one. */
  chunksOf(id: string): Chunk[] | undefined;
}

export interface PlannedRun {
  draft: Draft;
  /** The draft's job in the site's terms. */
  job: JobSpec;
  round: Round;
  roles: Role[];
  options: string[];
  files: Record<string, string>;
  secrets: string;
  /** The folder of a setup that must be built on the login node first. */
  loginSetup?: string;
}

export function planRun(draft: Draft, job: JobSpec, setting: Setting): PlannedRun {
  const { header, frozen } = draft;
  const place: Place = header.allocation ? 'inside' : header.kind === 'allocation' ? 'allocation' : 'queue';
  const isPipeline = header.kind === 'pipeline';
  const roles = isPipeline ? [] : rolesOf(job, place);
  const isQueued = !isPipeline && place !== 'inside';
  const options = isQueued ? sbatchOptions(job, place === 'allocation', setting.quirks) : (roles[0]?.srun ?? []);
  const arrays = draft.tasks && chunkTasks(draft.tasks, setting.limits);
  const chunks = arrays ?? (isQueued ? [{ offset: 0, indices: '' }] : []);
  const parts = options.includes(':') ? heterogeneousScript(options) : undefined;
  const setup = setupOf(draft, setting.cluster);
  const round: Round = {
    firstAttempt: draft.firstAttempt,
    chunks,
    request: requestOf(job),
    shape: draft.shape,
    roles: roles.map(({ name, count, nodes, log }) => ({ name, count, nodes, log })),
    hasGroups: job.groups.length > 0 || undefined,
    heterogeneous: isHeterogeneous(job) || undefined,
    needs: draft.needs,
    startTimeoutSeconds: job.startTimeoutSeconds,
    git: draft.git,
  };
  const isPaired = (need: Need) => JSON.stringify(setting.chunksOf(need.id)) === JSON.stringify(chunks);
  const secrets = assignments(draft.secrets).map((line) => `${escapeText(line)}\n`);
  const plan = planText([
    ['id', header.id],
    ['cluster', setting.cluster.name],
    ['program', setting.programId],
    ['first_attempt', draft.firstAttempt],
    ['chunk', draft.unmet ? [] : chunks.map(({ offset, indices }) => `${offset} ${indices}`)],
    ['sbatch', isQueued && !parts ? options : []],
    ['sbatch_unset', parts?.unset.join(' ')],
    // With several partitions, the reason that Slurm shows is true of only one.
    ['never_starts', !job.partition?.includes(',') && NEVER_STARTS],
    ['gate', draft.gated && !job.sbatch.hold],
    ['attention', secrets.length > 0 || chunks.length > 1 || job.startTimeoutSeconds !== undefined],
    ['need', draft.needs.map((need) => `${need.on === 'each' && !isPaired(need) ? 'each-late' : need.on} ${need.id}`)],
    ['tasks', draft.tasks?.length],
    ['parallel', draft.tasks && job.parallel],
    ['start_timeout', job.startTimeoutSeconds],
    ['reports_ready', place === 'allocation' || job.groups.length > 0],
    ['idle', place === 'allocation' ? (header.idleSeconds ?? 'never') : undefined],
    ...(place === 'inside' ? stepLines(header, job) : []),
    ...contentLines(job, frozen, setting.cluster),
    ['setup_id', setup.id],
    ['setup_folder', setup.folder],
    ...roleLines(roles),
    ...(frozen.surroundings?.plan ?? []),
  ]);
  const linked = Object.values(frozen.links).flatMap((target) => /^(?:run|task):([^/]+)/.exec(target)?.[1] ?? []);
  const related = [...Object.values(header.jobs ?? {}), ...draft.needs.map(({ id }) => id), header.allocation ?? '#'];
  const lists = {
    related: related.filter((id) => !id.startsWith('#')),
    linked,
    uses: [...(setup.folder ? [setup.folder] : []), ...(frozen.surroundings?.uses ?? [])],
  };
  const files = {
    [`plan.${draft.round}`]: plan,
    ...(parts && { 'batch.sh': parts.script }),
    [`job.${draft.round}.json`]: `${JSON.stringify(frozen)}\n`,
    ...Object.fromEntries(
      Object.entries(lists).flatMap(([name, ids]) => (ids.length > 0 ? [[name, `${ids.join('\n')}\n`]] : [])),
    ),
    ...(draft.round === 1 && { 'run.json': `${JSON.stringify(header)}\n` }),
    ...(draft.round === 1 &&
      draft.tasks && { params: paramsText(draft.tasks, job.sweep?.names ?? [], job.sweep?.rows ?? []) }),
  };
  const loginSetup = job.setup?.on === 'login' && !draft.unmet ? setup.folder : undefined;
  return { draft, job, round, roles, options, files, secrets: secrets.join(''), loginSetup };
}

function requestOf(job: JobSpec): Request {
  const [first = job] = componentsOf(job);
  const { nodes, ranks, cpus, memoryMb, gpus, partition, features } = first;
  return {
    nodes,
    ranks,
    cpus,
    memoryMb,
    gpus,
    partition,
    features,
    timeSeconds: job.timeSeconds,
    account: job.account,
    qos: job.qos,
  };
}

/** A setup with inputs is shared by all runs; one for many tasks, or built before the run exists, by this run alone. */
function setupOf({ header, job, frozen, tasks }: Draft, cluster: ClusterSpec): { id?: string; folder?: string } {
  if (!job.setup) return {};
  const basis = [job.setup.run, cluster.prolog, frozen.surroundings?.identity ?? ''];
  if (job.setup.inputs) return { folder: `envs/${digest(...basis, frozen.inputsHash)}` };
  const id = digest(...basis, frozen.code.id);
  return tasks || job.setup.on === 'login' ? { folder: `setups/${header.id}.${id}` } : { id };
}

function stepLines(header: Header, job: JobSpec): PlanLines {
  return [
    ['allocation', header.allocation],
    ['turn', Date.now()],
    ['step_cpus', job.cpus],
    ['step_memory', job.memoryMb],
  ];
}

function contentLines(job: JobSpec, { code, links }: Frozen, cluster: ClusterSpec): PlanLines {
  const { workdir, retry, script } = job;
  return [
    ['code', code.id],
    ['pack', code.packs],
    ['dead', code.dead],
    ['start', workdir.kind === 'ship' && workdir.start],
    ['remote', workdir.kind === 'remote' && workdir.path],
    ['link_path', Object.keys(links)],
    ['link_target', Object.values(links)],
    ['prolog', cluster.prolog],
    ['setup', job.setup?.run],
    ['activate', job.activate],
    ['env', assignments(job.env)],
    ['gpus_per_node', componentsOf(job)[0]?.gpus?.[0]?.count ?? 0],
    ['script', script?.text],
    ['stdout', script?.stdout],
    ['stderr', script?.stderr],
    ['stdin', script?.stdin],
    ['append', script?.append ? '1' : undefined],
    ['retry_attempts', retry?.attempts],
    ['retry_on', retry?.on.join(' ')],
    ['retry_signal', retry?.signal],
    ['retry_warn', retry?.warnSeconds],
  ];
}
