import { existsSync } from 'node:fs';
import { SortieError } from '../core/errors.js';
import { configPath } from '../core/xdg.js';
import { readCached } from './config/cache.js';
import { readCluster, readConfig } from './config/shape.js';
import { parseSshTarget } from './config/ssh-target.js';
import { hasSlurm } from './local-slurm.js';
import { PRESETS, retirementNote } from './presets.js';
import type { ClusterSpec } from './resolved.js';
import { didYouMean } from './suggest.js';
import type { ClusterConfig, SshConfig } from './types.js';
import { objectOrigin } from './validation/source-location.js';

/** Unlike `process.cwd()`, this fails in a deleted folder only if the config has a relative path. */
const CURRENT_FOLDER = '.';

export interface Config {
  path: string;
  default?: string;
  clusters: Record<string, ClusterConfig>;
}

/** The user's config. A missing file is an empty one. */
export async function loadConfig(): Promise<Config> {
  const path = configPath();
  const config = existsSync(path) ? await readCached(path, readConfig) : {};
  // With no prototype, a cluster named "constructor" is as unknown as any other.
  return { path, default: config.default, clusters: Object.assign(Object.create(null), config.clusters) };
}

export function unknownCluster(name: string, known: string[]): SortieError {
  const listed = known.length ? `The clusters are ${known.join(', ')}. ` : '';
  return new SortieError('unknown_cluster', `There is no cluster ${JSON.stringify(name)} in ${configPath()}.`, {
    hint: didYouMean(name, known) ?? `${listed}Add one with: sortie cluster add NAME --ssh user@host`,
  });
}

/** Validates one cluster's config, and takes what it leaves out from its preset. */
export async function resolveCluster(name: string, config: ClusterConfig): Promise<ClusterSpec> {
  const own = readCluster(config, objectOrigin('invalid_config', `Cluster ${name}`), CURRENT_FOLDER);
  const preset = own.preset ? await readPreset(own.preset) : {};
  const proxy = own.proxy ?? preset.proxy;
  return {
    name,
    ssh: resolveSsh(name, own.ssh, preset.ssh),
    root: own.root ?? preset.root ?? '~/.sortie',
    slurmCluster: own.slurmCluster ?? preset.slurmCluster,
    defaults: [preset.defaults, own.defaults].filter((defaults) => defaults !== undefined),
    prolog: own.prolog ?? preset.prolog ?? '',
    gpus: { ...preset.gpus, ...own.gpus },
    features: { ...preset.features, ...own.features },
    container: {
      runtime: own.container?.runtime ?? preset.container?.runtime,
      mounts: withoutNone({ ...preset.container?.mounts, ...own.container?.mounts }),
      env: { ...preset.container?.env, ...own.container?.env },
    },
    proxy: proxy === 'none' ? undefined : proxy,
    presetNote: retirementNote(own.preset),
  };
}

/** The source `none` removes one of the preset's mounts. */
const withoutNone = (mounts: Record<string, string>) =>
  Object.fromEntries(Object.entries(mounts).filter(([, source]) => source !== 'none'));

async function readPreset(preset: string): Promise<ClusterConfig> {
  const config = Object.hasOwn(PRESETS, preset)
    ? readCluster(PRESETS[preset]?.config, objectOrigin('invalid_config', `The preset ${preset}`), CURRENT_FOLDER)
    : await readCached(preset, readCluster);
  if (!config.preset) return config;
  throw new SortieError('invalid_config', `${preset}: A preset cannot have a preset of its own.`, {
    hint: 'Copy the keys that it needs into the file.',
  });
}

function resolveSsh(name: string, stated: ClusterConfig['ssh'], ofPreset: ClusterConfig['ssh']): SshConfig | undefined {
  const [own, preset] = [stated, ofPreset].map((ssh) => (typeof ssh === 'string' ? parseSshTarget(ssh) : ssh));
  // On the cluster's own login node, the preset's host is not needed.
  if (!own && (!preset || hasSlurm())) return undefined;
  // The preset's port and host key apply only to its own host.
  const ssh = { ...(!own?.host || own.host === preset?.host ? preset : {}), ...own };
  if (ssh.host) return { ...ssh, host: ssh.host };
  throw new SortieError('invalid_config', `Cluster ${name}: ssh has no host.`, {
    hint: 'Write ssh: user@host[:port].',
  });
}
