import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { SortieError } from '../errors.js';
import { cacheFolder, configPath } from '../xdg.js';
import { readCluster, readConfig } from './config-shape.js';
import { hasSlurm } from './local-slurm.js';
import { objectOrigin } from './origin.js';
import { PRESETS } from './presets.js';
import { replaceFile } from './replace-file.js';
import type { ClusterSpec } from './resolved.js';
import { didYouMean } from './shape.js';
import { parseSshTarget } from './ssh-target.js';
import { readTextFile } from './text-file.js';
import type { ClusterConfig, SshConfig } from './types.js';

export interface Config {
  path: string;
  default?: string;
  clusters: Record<string, ClusterConfig>;
}

/** Raise it when the same text would be read to another result. */
const CACHE_FORMAT = 1;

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

/** Validates one cluster's config and lays it over its preset. */
export async function resolveCluster(name: string, config: ClusterConfig): Promise<ClusterSpec> {
  const own = readCluster(config, objectOrigin('invalid_config', `Cluster ${name}`), process.cwd());
  const preset = own.preset ? await readPreset(own.preset) : {};
  const proxy = own.proxy ?? preset.proxy;
  return {
    name,
    ssh: resolveSsh(name, own.ssh, preset.ssh),
    root: own.root ?? preset.root ?? '~/.sortie',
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
  };
}

const withoutNone = (mounts: Record<string, string>) =>
  Object.fromEntries(Object.entries(mounts).filter(([, source]) => source !== 'none'));

async function readPreset(preset: string): Promise<ClusterConfig> {
  const config = PRESETS[preset] ?? (await readCached(preset, readCluster));
  if (!config.preset) return config;
  throw new SortieError('invalid_config', `${preset}: A preset cannot have a preset of its own.`, {
    hint: 'Copy the keys that it needs into the file.',
  });
}

function resolveSsh(name: string, stated: ClusterConfig['ssh'], ofPreset: ClusterConfig['ssh']): SshConfig | undefined {
  const [own, preset] = [stated, ofPreset].map((ssh) => (typeof ssh === 'string' ? parseSshTarget(ssh) : ssh));
  if (!own && (!preset || hasSlurm())) return undefined;
  // The preset's port and host key are those of its own host only.
  const ssh = { ...(!own?.host || own.host === preset?.host ? preset : {}), ...own };
  if (ssh.host) return { ...ssh, host: ssh.host };
  throw new SortieError('invalid_config', `Cluster ${name}: ssh has no host.`, {
    hint: 'Write ssh: user@host[:port].',
  });
}

/** Every command reads the config first, and loading a YAML parser would take longer than all the rest. */
async function readCached<T>(path: string, read: (...parts: Parameters<typeof readConfig>) => T): Promise<T> {
  const text = readTextFile(path, path, 'invalid_config');
  const key = JSON.stringify([CACHE_FORMAT, path, homedir(), text]);
  const cache = join(cacheFolder(), 'config', `${path.replace(/\W/g, '_').slice(-120)}.json`);
  try {
    const cached = JSON.parse(readFileSync(cache, 'utf8'));
    if (cached.key === key && cached.value) return cached.value;
  } catch {
    // A missing or broken cache is made again.
  }
  const { onlyDocument, parseYaml } = await import('./yaml.js');
  const document = onlyDocument(parseYaml(text, path, 'invalid_config'), path, 'invalid_config');
  const value = read(document.value, document.origin, dirname(path));
  try {
    mkdirSync(dirname(cache), { recursive: true, mode: 0o700 });
    replaceFile(cache, JSON.stringify({ key, value }), 0o600);
  } catch {
    // A cache that cannot be written only costs time.
  }
  return value;
}
