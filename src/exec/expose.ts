// Lets a job reach a port of this machine. bash cannot listen on a port, so an sshd in the job does, for an `ssh -R`.
import { spawn } from 'node:child_process';
import { unlessAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import type { ExecServices } from './exec.js';
import { explainFailedStep } from './find-target.js';
import { connectToSshd, prepareSshAccess } from './sshd.js';
import type { ExecTarget } from './target.js';
import { listenLocally, newLifetime, tunnelOf } from './tunnel.js';
import type { Tunnel } from './types.js';

/** After a lost connection, the old server holds the port until the login node notices. These tries outlast that. */
const REOPEN_TRIES = 20;
const REOPEN_PAUSE_MS = 2000;
/** An ssh that lasted this long had worked, so the count of tries starts again. */
const WORKED_MS = 30_000;

export async function exposePort(
  services: ExecServices,
  target: ExecTarget,
  localPort: number,
  signal?: AbortSignal,
): Promise<Tunnel> {
  const { settings, key } = await prepareSshAccess(services, signal);
  const lifetime = newLifetime(signal);
  const sshdPort = await listenLocally(0, lifetime.signal, () =>
    connectToSshd(services, target, key).catch((error) => {
      lifetime.abort(error);
      throw error;
    }),
  );
  const sshOptions = [...settings, 'BatchMode yes', 'ExitOnForwardFailure yes'].flatMap((setting) => ['-o', setting]);
  const fail = (error: unknown) => lifetime.abort(error instanceof SortieError ? error : undefined);

  /** Resolves to the port that the job listens on. With 0, the server chooses one. */
  const startSsh = (wantedPort: number, tries: number): Promise<number> =>
    new Promise((resolve) => {
      const forwarding = `*:${wantedPort}:localhost:${localPort}`;
      const args = ['-F', '/dev/null', ...sshOptions, '-N', '-p', `${sshdPort}`, '-R', forwarding, '127.0.0.1'];
      const ssh = spawn('ssh', args, { stdio: ['ignore', 'ignore', 'pipe'], signal: lifetime.signal });
      const startedAt = Date.now();
      let messages = '';
      let port = wantedPort;
      ssh.stderr.setEncoding('utf8').on('data', (more: string) => {
        messages = (messages + more).slice(-2000);
        port ||= Number(/Allocated port (\d+) /.exec(messages)?.[1] ?? 0);
        if (port) resolve(port);
      });
      ssh.on('error', (error) => {
        messages += error.message;
      });
      ssh.on('close', () => {
        if (lifetime.signal.aborted) return;
        const triesLeft = Date.now() - startedAt > WORKED_MS ? REOPEN_TRIES : tries;
        if (port && triesLeft > 0) {
          setTimeout(() => lifetime.signal.aborted || startSsh(port, triesLeft - 1), REOPEN_PAUSE_MS).unref();
          return;
        }
        const otherwise = `Cannot listen in ${target.id}: ${messages.trim()}`;
        explainFailedStep(services, target.id, { otherwise, waitMs: 0 }).then(fail, fail);
      });
    });

  const port = await unlessAborted(startSsh(0, REOPEN_TRIES), lifetime.signal);
  return tunnelOf(services, target, lifetime, { host: target.nodes[0]?.host ?? '', port });
}
