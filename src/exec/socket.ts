// One TCP connection to a job, carried by the session. It needs no TCP forwarding from the login node's sshd.

import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { unlessAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import type { ArgumentsOf } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';
import { type RemoteCommand, startCommand } from '../transport/command.js';
import type { Session } from '../transport/session.js';
import type { ExecTarget } from './target.js';

/** A firewall between the login node and the others may not answer at all. */
const DIRECT_MS = 2000;

export interface SocketServices {
  agent: Agent;
  /** The `RUN HOST PORT`s that the login node could not reach, and a step on a node could. */
  relayedPorts: Set<string>;
}

type Route = Omit<ArgumentsOf<typeof operations.dial>, 'run' | 'port'>;
type DialResult = { socket: Duplex } | { socket?: undefined; complaint: string };

/**
 * Connects from the login node if that works. Otherwise it connects from the host itself, or from the run's first node
 * if the host is not one of the run's.
 */
export async function connectToPort(
  { agent, relayedPorts }: SocketServices,
  target: ExecTarget,
  { host, port }: { host: string; port: number },
  signal?: AbortSignal,
): Promise<Duplex> {
  const run = target.unit ? target.id : undefined;
  const dial = (route: Route, timeout?: AbortSignal) => {
    const dialIn = async (session: Session): Promise<DialResult> => {
      const relay = startCommand(session, operations.dial, { run, ...route, port });
      try {
        return await unlessAborted(
          whenConnected(relay),
          AbortSignal.any([signal, timeout].filter((each) => each !== undefined)),
        );
      } catch (error) {
        relay.stop();
        if (signal?.aborted || !timeout?.aborted) throw error;
        return { complaint: '' };
      }
    };
    return agent.withReconnect(dialIn, { signal });
  };

  const key = `${target.id} ${host} ${port}`;
  if (!relayedPorts.has(key)) {
    const direct = await dial({ host }, AbortSignal.timeout(DIRECT_MS));
    if (direct.socket) return direct.socket;
  }
  const ownNode = target.nodes.find((node) => node.host === host);
  const gateway = ownNode ?? target.nodes[0];
  const { slurmId } = target;
  const relayed = await dial({
    slurmId,
    hetGroup: gateway?.hetGroup,
    node: gateway?.host,
    host: ownNode ? undefined : host,
  });
  if (!relayed.socket) {
    throw new SortieError(
      'connection_failed',
      `Port ${port} of ${host} takes no connection. ${relayed.complaint}`.trim(),
      {
        hint: `Check that the server has started: sortie logs ${target.id}`,
      },
    );
  }
  relayedPorts.add(key);
  return relayed.socket;
}

/** The relay prints one byte once it is connected. */
async function whenConnected(relay: RemoteCommand): Promise<DialResult> {
  const complaint = text(relay.stderr);
  relay.exitCode.catch(() => {});
  await once(relay.stdout, 'readable');
  if (relay.stdout.read(1)) return { socket: asSocket(relay) };
  await relay.exitCode;
  return { complaint: await complaint };
}

/** A command's standard input and output, as one stream. */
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
  exitCode.catch(() => {});
  stdout.on('data', (chunk) => {
    if (!socket.push(chunk)) stdout.pause();
  });
  stdout.on('end', () => {
    exitCode
      .then(() => socket.push(null))
      .catch((cause) => socket.destroy(new SortieError('connection_failed', 'The connection was lost.', { cause })));
  });
  return socket;
}
