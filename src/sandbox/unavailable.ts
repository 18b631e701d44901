import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { SortieError } from '../core/errors.js';

/** Fails, before anything is downloaded, on a machine where the sandbox cannot run. */
export async function checkMachine(): Promise<void> {
  if (process.platform !== 'linux') throw unavailable('it needs Linux, and this machine runs another system.');
  if (!existsSync('/usr/bin/apt-get')) throw unavailable('it takes Slurm from the packages of Debian or Ubuntu.');
  const namespaces = ['--map-user=1000', '--map-group=1000', '--keep-caps', '--net', '--pid', '--fork', '--mount-proc'];
  try {
    await promisify(execFile)('/usr/bin/unshare', [...namespaces, '/bin/true']);
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw unavailable(
      `this machine forbids user namespaces (${stderr?.trim() || message}). Containers usually do, and so does ` +
        'Ubuntu from 24.04 while the sysctl kernel.apparmor_restrict_unprivileged_userns is 1.',
    );
  }
}

export function unavailable(why: string): SortieError {
  return new SortieError('sandbox_unavailable', `The sandbox cannot start: ${why}`, {
    hint: 'To use a real cluster instead: sortie cluster add NAME --ssh USER@HOST',
  });
}

export function throwIfAborted(signal?: AbortSignal): void {
  if (signal?.aborted) throw new SortieError('aborted', 'Starting the sandbox was aborted.', { cause: signal.reason });
}

export const lastLines = (text: string): string => text.trim().split('\n').slice(-12).join('\n');
