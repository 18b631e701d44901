// One TCP connection to a job, carried by the session. It needs no TCP forwarding from the login node's sshd.
import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { unlessAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import { type RemoteCommand, startCommand } from '../../transport/command.js';
import type { Site } from '../site.js';
import type { Venue } from './venue.js';

/** A firewall between the login node and the others may not answer at all. */
const DIRECT_MS = 2000;

/** The addresses that only a step on the node has reached. */
const makeDetours = () => new Set<string>();

/** From the login node where that works; else from the node itself, or for another host from the first node. */
export async function connectTo(site: Site, venue: Venue, host: string, port: number, signal?: AbortSignal) {
  const detours = site.service(makeDetours);
  const key = `${venue.id} ${host} ${port}`;
  const run = venue.unit ? venue.id : '';
  const own = venue.nodes.find((node) => node.host === host);
  const gateway = own ?? venue.nodes[0];
  const attempt = (args: string[], patience?: AbortSignal) =>
    site.link.persist(
      async (session) => {
        const relay = startCommand(session, 'stream_dial', [run, ...args, `${port}`]);
        const limit = AbortSignal.any([signal ?? [], patience ?? []].flat());
        return unlessAborted(whenConnected(relay), limit).catch((error) => {
          relay.stop();
          if (signal?.aborted || !patience?.aborted) throw error;
          return '';
        });
      },
      { signal },
    );
  const direct = detours.has(key) ? '' : await attempt(['', '', '', host], AbortSignal.timeout(DIRECT_MS));
  if (typeof direct !== 'string') return direct;
  const relayed = await attempt([venue.job, `${gateway?.hetGroup ?? ''}`, gateway?.host ?? '', own ? '' : host]);
  if (typeof relayed === 'string') {
    throw new SortieError('connection_failed', `Port ${port} of ${host} takes no connection. ${relayed}`.trim(), {
      hint: `Check that the server has started: sortie logs ${venue.id}`,
    });
  }
  detours.add(key);
  return relayed;
}

/** The socket, or what the relay had to say instead. */
async function whenConnected(relay: RemoteCommand): Promise<Duplex | string> {
  const complaint = text(relay.stderr);
  relay.exitCode.catch(() => {});
  await once(relay.stdout, 'readable');
  if (relay.stdout.read(1)) return asSocket(relay);
  await relay.exitCode;
  return complaint;
}

export function asSocket({ stdin, stdout, exitCode, stop }: RemoteCommand): Duplex {
  const socket = new Duplex({
    allowHalfOpen: false,
    read: () => void stdout.resume(),
    write(chunk, _, done) {
      if (stdin.destroyed || stdin.write(chunk)) return done();
      const resume = () => {
        stdin.off('drain', resume).off('close', resume);
        done();
      };
      stdin.on('drain', resume).on('close', resume);
    },
    final(done) {
      stdin.end();
      done();
    },
    destroy(error, done) {
      stop();
      done(error);
    },
  });
  stdin.on('error', () => {});
  stdout.on('data', (chunk) => socket.push(chunk) || stdout.pause());
  const broken = (cause: unknown) => new SortieError('connection_failed', 'The connection was lost.', { cause });
  exitCode.catch(() => {});
  stdout.on('end', () => exitCode.then(() => socket.push(null)).catch((cause) => socket.destroy(broken(cause))));
  return socket;
}
