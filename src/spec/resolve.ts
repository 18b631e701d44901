import { resolveImage } from './image.js';
import { checkExists } from './local-paths.js';
import { mapValues } from './merge.js';
import type { Spot } from './origin.js';
import type { JobSpec, ScriptSpec, WorkdirSpec } from './resolved.js';
import { resolveCommand, resolveGroups, resolveResources } from './resources.js';
import { resolveSbatch } from './sbatch-key.js';
import { checkPlaceholders, expandSweep } from './sweep.js';
import type { BatchScript, Job } from './types.js';
import { parseDuration, parseTimeLimit } from './units.js';
import { parseArray } from './values.js';

export interface Context {
  purpose: 'run' | 'up';
  frozen: boolean;
  clusters: string[];
}

/** Resolves a job that is no pipeline, and checks what only the layers together can show. */
export async function resolveSingle(job: Job, spot: Spot, context: Context): Promise<JobSpec> {
  checkWork(job, spot, context);
  const spec = resolveKeys(job, spot, context);
  if (job.sweep && !context.frozen && context.purpose === 'run') {
    spec.sweep = await expandSweep(job.sweep, spot.at('sweep'));
    checkPlaceholders(job.run, spec.sweep.names, spot.at('run'));
    for (const [name, group] of Object.entries(job.groups ?? {})) {
      checkPlaceholders(group.run, spec.sweep.names, spot.at('groups', name, 'run'));
    }
  }
  return spec;
}

/** Every key but `sweep` and `jobs`. */
export function resolveKeys(job: Job, spot: Spot, { frozen, clusters }: Context): JobSpec {
  const groups = resolveGroups(job, spot, frozen);
  const secrets = [...new Set(job.secrets)];
  const env = Object.entries(job.env ?? {}).filter(([name]) => !secrets.includes(name));
  const source = job.env ? { ...job, env: Object.fromEntries(env) } : job;
  const setup = typeof job.setup === 'string' ? { run: job.setup } : job.setup;
  const workdir = resolveWorkdir(job.workdir);
  const both = Object.keys(job.links ?? {}).find((path) => Object.hasOwn(job.files ?? {}, path));
  if (both) throw spot.at('links', both).keyError(`${both} is in both files and links.`, 'Keep one of them.');
  if (!frozen) {
    if (workdir.kind === 'ship') checkExists(workdir.root, spot.at('workdir'), 'folder');
    for (const [path, local] of Object.entries(job.files ?? {})) checkExists(local, spot.at('files', path));
    for (const [index, path] of setup?.inputs?.entries() ?? []) checkExists(path, spot.at('setup', 'inputs', index));
  }
  return {
    name: job.name ?? 'job',
    clusters,
    ...resolveResources(job, spot, groups.length === 0),
    ...(groups.length > 0 && { nodes: groups.reduce((nodes, group) => nodes + group.nodes, 0) }),
    timeSeconds: job.time === undefined ? undefined : parseTimeLimit(job.time),
    account: job.account,
    qos: job.qos,
    startTimeoutSeconds: job.startTimeout === undefined ? undefined : Math.ceil(parseDuration(job.startTimeout)),
    sbatch: resolveSbatch(job, spot.at('sbatch')),
    workdir,
    files: job.files ?? {},
    links: mapValues(job.links ?? {}, (link) => (typeof link === 'string' ? link : { path: '.', ...link })),
    env: Object.fromEntries(env.map(([name, value]) => [name, String(value)])),
    secrets,
    image: job.image ? resolveImage(job.image, spot.at('image'), frozen) : undefined,
    mounts: job.mounts ?? {},
    setup: setup && { run: setup.run, inputs: setup.inputs && [...setup.inputs], on: setup.on ?? 'node' },
    activate: job.activate || undefined,
    run: resolveCommand(job.run),
    once: job.once,
    script: job.script && resolveScript(job.script, spot.at('script')),
    experiment: job.experiment,
    key: job.key,
    parallel: job.parallel,
    after: [job.after ?? []]
      .flat()
      .map((each) => (typeof each === 'string' ? { ref: each, on: 'success' } : { on: 'success', ...each })),
    retry: job.retry === undefined ? undefined : resolveRetry(job.retry),
    groups,
    jobs: [],
    source,
  };
}

function checkWork(job: Job, spot: Spot, { purpose }: Context): void {
  const groups = Object.values(job.groups ?? {});
  const runs = job.run ?? job.script ?? job.image ?? groups.find((group) => group.run ?? group.image);
  if (purpose === 'run' && !runs) {
    const hint = 'Give a command (sortie run -- python train.py), or a job file with the key run.';
    throw spot.error('There is nothing to run.', hint);
  }
  if (!job.script) return;
  const rival = (['run', 'groups', 'once'] as const).find((key) => job[key]);
  if (rival) throw spot.at(rival).error(`A batch script cannot have ${rival} too.`, 'Keep one of the two.');
  if (job.script.array !== undefined && job.sweep) {
    throw spot.at('sweep').error('The script is an array already.', 'Remove its --array, or the sweep.');
  }
  if (job.script.components?.length && (job.sweep || job.script.array !== undefined)) {
    throw spot.at('script').error('Slurm has no arrays of heterogeneous jobs.', 'Submit one run for each task.');
  }
}

function resolveWorkdir(workdir: Job['workdir']): WorkdirSpec {
  if (!workdir) return { kind: 'none' };
  if (typeof workdir === 'string') return { kind: 'ship', root: workdir, start: '' };
  if ('remote' in workdir) return { kind: 'remote', path: workdir.remote };
  return { kind: 'ship', root: workdir.local, start: workdir.start ?? '' };
}

function resolveRetry(retry: NonNullable<Job['retry']>): JobSpec['retry'] {
  const stated = typeof retry === 'number' ? { attempts: retry } : retry;
  const { attempts = 3, on = ['preempted', 'node_failed'], signal = 'USR2', warn = '90s' } = stated;
  return { attempts, on: [...new Set(on)], signal, warnSeconds: Math.ceil(parseDuration(warn)) };
}

function resolveScript(
  { text, args = [], array, output, error, input, append, components = [] }: BatchScript,
  spot: Spot,
): ScriptSpec {
  const sent = (options: Record<string, unknown>) => Object.entries(options).filter(([, value]) => value !== false);
  return {
    text,
    args: [...args],
    array: array === undefined ? undefined : { indices: parseArray(String(array), spot.at('array')) },
    stdout: output,
    stderr: error,
    stdin: input,
    append,
    components: components.map((options) => Object.fromEntries(sent(options)) as Record<string, string | true>),
  };
}
