import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../core/xdg.js';
import { systemPath } from './cluster-options.js';
import { lastLines, throwIfAborted, unavailable } from './unavailable.js';
import unpackScript from './unpack.sh';

/** Slurm's plugins are listed too, so that nothing comes from a Slurm that is installed on the machine. */
export const clusterPackages = [
  'slurmctld',
  'slurmd',
  'slurm-client',
  'slurm-wlm-basic-plugins',
  'munge',
  'libmunge2',
  'openssh-server',
  'iproute2',
  'socat',
];

interface UnpackOptions {
  onNote?: (text: string) => void;
  signal?: AbortSignal;
  /** An apt sources file of another release, to take the packages and all they depend on from. */
  sources?: string;
  cache?: string;
}

/** Unpacks the distribution's packages into the cache, once, and returns their folder. */
export async function unpackPackages(packages: string[], options: UnpackOptions = {}): Promise<string> {
  const { onNote, signal, sources } = options;
  throwIfAborted(signal);
  const folder = packagesFolder(packages, options);
  const child = spawn('/bin/bash', ['-c', unpackScript, 'unpack', folder, ...packages], {
    env: { ...process.env, PATH: systemPath.join(':'), LC_ALL: 'C', SOURCES: sources ?? '' },
    stdio: ['ignore', 'pipe', 'pipe'],
    // With a process group of its own, an abort can stop apt too.
    detached: signal !== undefined,
  });
  const abort = () => child.pid && child.exitCode === null && process.kill(-child.pid);
  signal?.addEventListener('abort', abort);
  let errors = '';
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  child.stdout.once('data', () => onNote?.(`Unpacking ${packages.join(', ')} into ${folder} (once; installs nothing)`));
  const [code] = await once(child, 'close').finally(() => signal?.removeEventListener('abort', abort));
  throwIfAborted(signal);
  if (code !== 0) throw unavailable(`its packages could not be fetched with apt.\n${lastLines(errors)}`);
  return folder;
}

export function packagesFolder(packages: string[], options: UnpackOptions = {}): string {
  const { sources = '/etc/os-release', cache = join(cacheFolder(), 'packages') } = options;
  const key = createHash('sha256').update([process.arch, readFileSync(sources, 'utf8'), ...packages].join('\n'));
  return join(cache, `${packages[0]}-${key.digest('hex').slice(0, 10)}`);
}
