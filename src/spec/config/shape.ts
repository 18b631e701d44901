import { SortieError } from '../../core/errors.js';
import { runtimeNames } from '../../protocol/runtimes.js';
import { containerMounts, variables } from '../keys/environment.js';
import { jobShape } from '../keys/index.js';
import { localPath } from '../local-paths.js';
import { PRESETS } from '../presets.js';
import { withAbsolutePaths } from '../resolve/absolute-paths.js';
import { isOneSlurmCluster } from '../sbatch/clusters-option.js';
import { didYouMean } from '../suggest.js';
import type { ClusterConfig, SshConfig } from '../types.js';
import type { Fields } from '../validation/collections.js';
import { map, object } from '../validation/collections.js';
import { isBlank, isMap, mapValues } from '../validation/plain-data.js';
import { choice, integer, line, literal } from '../validation/scalars.js';
import type { Shape } from '../validation/shape.js';
import { either, refine } from '../validation/shape.js';
import { type Origin, quoted, SourceLocation } from '../validation/source-location.js';
import { parseSshTarget } from './ssh-target.js';

const VERSION = 1;

export interface ConfigFile {
  version?: number;
  default?: string;
  clusters?: Record<string, ClusterConfig>;
}

// ssh would read a leading dash as an option. It also puts the host and user into shell commands, such as ProxyCommand.
const sshWord = refine(line, (value, where) => {
  if (!/^-|[\s'"`$;&|<>(){}]/.test(value)) return value;
  throw where.error(
    `${quoted(value)} cannot be an SSH host or user.`,
    'Write an alias of ~/.ssh/config, or user@host[:port].',
  );
});

// `host` may be missing here, because the preset can supply it. resolveCluster checks that there is one.
const ssh = either({
  scalar: refine(sshWord, (value, where) => {
    where.parse(() => parseSshTarget(value));
    return value;
  }),
  map: object(
    {
      host: sshWord,
      user: sshWord,
      port: integer(1, 65_535),
      identityFile: line,
      hostKey: refine(line, (value, where) => {
        if (/^(ssh|ecdsa|sk)-\S+ [A-Za-z0-9+/]+=*( |$)/.test(value)) return value;
        throw where.error('This is not a public key.', 'Write its type and its text: ssh-ed25519 AAAA...');
      }),
      proxyJump: sshWord,
      proxyCommand: line,
      configFile: line,
    } satisfies Fields<SshConfig>,
    { hints: { hostname: 'Did you mean host?', username: 'Did you mean user?' } },
  ),
}) as Shape<string | SshConfig>;

const preset = refine(line, (value, where) => {
  if (/[/.]/.test(value)) return value;
  const names = Object.keys(PRESETS);
  if (names.includes(value.toLowerCase())) return value.toLowerCase();
  const hint = didYouMean(value, names) ?? `The presets are ${names.join(', ')}, or the path of a file.`;
  throw where.error(`There is no preset ${quoted(value)}.`, hint);
});

const proxy = refine(line, (value, where) => {
  if (/^(login|none|false)$/i.test(value)) return /^login$/i.test(value) ? 'login' : 'none';
  if (/^(https?|socks[45][ah]?):\/\/\S+$/i.test(value)) return value;
  throw where.error('Expected login, none or a URL.', 'Write a URL like http://proxy.example.org:3128.');
});

const slurmCluster = refine(line, (value, where) => {
  if (isOneSlurmCluster(value)) return value.toLowerCase();
  throw where.error(
    `${quoted(value)} is not the name of one Slurm cluster.`,
    '`sacctmgr show clusters` on the login node lists them. Give each an entry of its own in the config.',
  );
});

/** Maps a portable name, in any letter case, to the site's name. */
const siteNames = map(line, (name) => name.trim().toLowerCase());
const clusterSettings = object(
  {
    ssh,
    preset,
    slurmCluster,
    root: line,
    defaults: jobShape,
    prolog: literal,
    gpus: siteNames,
    features: siteNames,
    container: object({
      runtime: choice(...runtimeNames),
      mounts: containerMounts,
      env: variables,
    }),
    proxy,
  } satisfies Fields<ClusterConfig>,
  {
    hints: Object.fromEntries([
      ...['host', 'user', 'port'].map((key) => [key, 'Write ssh: user@host[:port].']),
      ...['cluster', 'clusters'].map((key) => [key, 'Did you mean slurmCluster?']),
      ...['account', 'partition', 'qos', 'time', 'env'].map((key) => [key, 'Job keys go under defaults.']),
    ]),
  },
);
/** An entry with no keys is a cluster too: the one whose login node this is. */
const cluster: Shape<ClusterConfig> = {
  ...clusterSettings,
  read: (value, where) => (isBlank(value) ? {} : clusterSettings.read(value, where)),
};

export function clusterName(name: string, where: SourceLocation): string {
  if (/^[\p{L}\d][\p{L}\d_.-]{0,63}$/u.test(name)) return name;
  throw where.keyError(`${quoted(name)} cannot be a cluster's name.`, 'Use letters, digits, -, _ and dots.');
}

const configShape: Shape<ConfigFile> = object({
  version: integer(1, VERSION),
  default: line,
  clusters: map(cluster, clusterName),
});

/** A validated config, with local paths made absolute from `folder`. */
export function readConfig(value: unknown, origin: Origin, folder: string): ConfigFile {
  // The version is checked first, because a newer config may have keys that are unknown here.
  if (isMap(value) && Number(value.version) > VERSION) {
    const message = `${origin.describe(['version'])}: This config is of version ${value.version}; this sortie reads ${VERSION}.`;
    throw new SortieError('invalid_config', message, { hint: 'Upgrade sortie. The file was left as it is.' });
  }
  const config = configShape.read(value, new SourceLocation(origin));
  return { ...config, clusters: mapValues(config.clusters ?? {}, (each) => withAbsoluteClusterPaths(each, folder)) };
}

export function readCluster(value: unknown, origin: Origin, folder: string): ClusterConfig {
  return withAbsoluteClusterPaths(cluster.read(value, new SourceLocation(origin)), folder);
}

function withAbsoluteClusterPaths(config: ClusterConfig, folder: string): ClusterConfig {
  const result = { ...config };
  if (config.preset && !Object.hasOwn(PRESETS, config.preset)) result.preset = localPath(folder, config.preset);
  if (config.defaults) result.defaults = withAbsolutePaths(config.defaults, folder);
  if (typeof config.ssh === 'object') {
    result.ssh = { ...config.ssh };
    for (const key of ['identityFile', 'configFile'] as const) {
      const path = config.ssh[key];
      // `none` and tokens such as %d mean something to ssh itself.
      if (path && path !== 'none' && !path.startsWith('%')) result.ssh[key] = localPath(folder, path);
    }
  }
  return result;
}
