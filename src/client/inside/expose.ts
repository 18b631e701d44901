// bash cannot listen on a port, so the job's own sshd does, for an `ssh -R` from this machine.
import { spawn } from 'node:child_process';
import { unlessAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import type { Tunnel } from '../api.js';
import type { Site } from '../site.js';
import { connectToSshd, prepareAccess } from './sshd.js';
import { lifeUnder, listen, tunnelOf } from './tunnel.js';
import { justEnded, type Venue } from './venue.js';

export async function exposePort(site: Site, venue: Venue, localPort: number, signal?: AbortSignal): Promise<Tunnel> {
  const { settings, key } = await prepareAccess(site, signal);
  const life = lifeUnder(signal);
  const door = await listen(0, life.signal, () =>
    connectToSshd(site, venue, key).catch((error) => {
      life.abort(error);
      throw error;
    }),
  );
  const options = [...settings, 'BatchMode yes', 'ExitOnForwardFailure yes'].flatMap((setting) => ['-o', setting]);
  const open = (port: number, tries: number): Promise<number> =>
    new Promise((resolve) => {
      const args = ['-F', '/dev/null', ...options, '-N', '-p', `${door}`, '-R', `*:${port}:localhost:${localPort}`];
      const ssh = spawn('ssh', [...args, '127.0.0.1'], { stdio: ['ignore', 'ignore', 'pipe'], signal: life.signal });
      const startedAt = Date.now();
      let [said, bound] = ['', port];
      ssh.stderr.on('data', (chunk) => {
        said = (said + chunk).slice(-2000);
        bound ||= Number(/Allocated port (\d+) /.exec(said)?.[1] ?? 0);
        if (bound) resolve(bound);
      });
      ssh.on('error', (error) => (said += error.message));
      ssh.on('close', () => {
        if (life.signal.aborted) return;
        // After a lost link, the old server holds the port until the login node notices.
        const left = Date.now() - startedAt > 30_000 ? REOPEN_TRIES : tries;
        if (bound && left > 0) return void setTimeout(() => life.signal.aborted || open(bound, left - 1), 2000).unref();
        const message = `Cannot listen in ${venue.id}: ${said.trim()}`;
        justEnded(site, venue.id, message, 0).then(stop, stop);
      });
    });
  const stop = (error: unknown) => life.abort(error instanceof SortieError ? error : undefined);
  const port = await unlessAborted(open(0, REOPEN_TRIES), life.signal);
  return tunnelOf(site, venue, life, venue.nodes[0]?.host ?? '', port);
}

const REOPEN_TRIES = 20;
