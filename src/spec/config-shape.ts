import { SortieError } from '../errors.js';
import { jobShape, mounts, variables } from './job-shape.js';
import { anchorPaths, localPath } from './local-paths.js';
import { mapValues } from './merge.js';
import { type Origin, quoted, Spot } from './origin.js';
import { PRESETS } from './presets.js';
import type { Shape } from './shape.js';
import { choice, count, didYouMean, either, isBlank, isMap, line, literal, map, object, refine } from './shape.js';
import { parseSshTarget } from './ssh-target.js';
import type { ClusterConfig, SshConfig } from './types.js';

const VERSION = 1;

export interface ConfigFile {
  version?: number;
  default?: string;
  clusters?: Record<string, ClusterConfig>;
}

// ssh would take a leading dash for an option, and puts host and user into commands of its own.
const sshWord = refine(line, (value, spot) => {
  if (!/^-|[\s'"`$;&|<>(){}]/.test(value)) return value;
  throw spot.error(
    `${quoted(value)} cannot be an SSH host or user.`,
    'Write an alias of ~/.ssh/config, or user@host[:port].',
  );
});

const ssh = either({
  scalar: refine(sshWord, (value, spot) => (spot.parse(() => parseSshTarget(value)) ? value : '')),
  map: object<SshConfig>(
    {
      host: sshWord,
      user: sshWord,
      port: count(1, 65_535),
      identityFile: line,
      hostKey: refine(line, (value, spot) => {
        if (/^(ssh|ecdsa|sk)-\S+ [A-Za-z0-9+/]+=*( |$)/.test(value)) return value;
        throw spot.error('This is not a public key.', 'Write its type and its text: ssh-ed25519 AAAA...');
      }),
      proxyJump: sshWord,
      proxyCommand: line,
      configFile: line,
    },
    { instead: { hostname: 'Did you mean host?', username: 'Did you mean user?' } },
  ),
});

const preset = refine(line, (value, spot) => {
  if (/[/.]/.test(value)) return value;
  const names = Object.keys(PRESETS);
  if (names.includes(value.toLowerCase())) return value.toLowerCase();
  const hint = didYouMean(value, names) ?? `The presets are ${names.join(', ')}, or the path of a file.`;
  throw spot.error(`There is no preset ${quoted(value)}.`, hint);
});

const proxy = refine(line, (value, spot) => {
  if (/^(login|none|false)$/i.test(value)) return /^login$/i.test(value) ? 'login' : 'none';
  if (/^(https?|socks[45][ah]?):\/\/\S+$/i.test(value)) return value;
  throw spot.error('Expected login, none or a URL.', 'Write a URL like http://proxy.example.org:3128.');
});

const siteNames = map(line, (name) => name.trim().toLowerCase());
const entry = object<ClusterConfig>(
  {
    ssh,
    preset,
    root: line,
    defaults: jobShape,
    prolog: literal,
    gpus: siteNames,
    features: siteNames,
    container: object<NonNullable<ClusterConfig['container']>>({
      runtime: choice('apptainer', 'singularity', 'podman'),
      mounts: mounts(),
      env: variables,
    }),
    proxy,
  },
  {
    instead: Object.fromEntries([
      ...['host', 'user', 'port'].map((key) => [key, 'Write ssh: user@host[:port].']),
      ...['account', 'partition', 'qos', 'time', 'env'].map((key) => [key, 'Job keys go under defaults.']),
    ]),
  },
);
const cluster: Shape<ClusterConfig> = {
  ...entry,
  read: (value, spot) => (isBlank(value) ? {} : entry.read(value, spot)),
};

export function clusterName(name: string, spot: Spot): string {
  if (/^[\p{L}\d][\p{L}\d_.-]{0,63}$/u.test(name)) return name;
  throw spot.keyError(`${quoted(name)} cannot be a cluster's name.`, 'Use letters, digits, -, _ and dots.');
}

const configShape = object<ConfigFile>({
  version: count(1, VERSION),
  default: line,
  clusters: map(cluster, clusterName),
});

/** A validated config, with local paths made absolute from `folder`. */
export function readConfig(value: unknown, origin: Origin, folder: string): ConfigFile {
  // First, since a newer config may have keys that are unknown here.
  if (isMap(value) && Number(value.version) > VERSION) {
    const message = `${origin.place(['version'])}: This config is of version ${value.version}; this sortie reads ${VERSION}.`;
    throw new SortieError('invalid_config', message, { hint: 'Upgrade sortie. The file was left as it is.' });
  }
  const config = configShape.read(value, new Spot(origin));
  return { ...config, clusters: mapValues(config.clusters ?? {}, (each) => anchorCluster(each, folder)) };
}

export function readCluster(value: unknown, origin: Origin, folder: string): ClusterConfig {
  return anchorCluster(cluster.read(value, new Spot(origin)), folder);
}

function anchorCluster(config: ClusterConfig, folder: string): ClusterConfig {
  const result = { ...config };
  if (config.preset && !Object.hasOwn(PRESETS, config.preset)) result.preset = localPath(folder, config.preset);
  if (config.defaults) result.defaults = anchorPaths(config.defaults, folder);
  if (typeof config.ssh === 'object') {
    result.ssh = { ...config.ssh };
    for (const key of ['identityFile', 'configFile'] as const) {
      const path = config.ssh[key];
      if (path && path !== 'none' && !path.startsWith('%')) result.ssh[key] = localPath(folder, path);
    }
  }
  return result;
}
