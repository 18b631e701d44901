import type { Duplex } from 'node:stream';
import { throwIfAborted } from '../core/abort.js';
import { hasCode, SortieError } from '../core/errors.js';
import type { ExecServices } from './exec.js';
import type { TargetOptions, TargetServices } from './find-target.js';
import { errorIfEnded, findTarget, waitWhileQueued } from './find-target.js';
import type { SocketServices } from './socket.js';
import { connectToPort } from './socket.js';
import type { ExecTarget } from './target.js';
import { listenLocally, newLifetime, tunnelOf } from './tunnel.js';
import type { Endpoint, Tunnel } from './types.js';

type PortServices = TargetServices & SocketServices;

export async function dial(
  services: PortServices,
  id: string,
  endpoint: Endpoint,
  options: TargetOptions,
): Promise<Duplex> {
  const target = await findTarget(services, id, options);
  try {
    return await connectToPort(services, target, addressOf(target, endpoint), options.signal);
  } catch (error) {
    if (!hasCode(error, 'connection_failed')) throw error;
    throw (await errorIfEnded(services.reader, id)) ?? error;
  }
}

export async function forward(
  services: PortServices,
  id: string,
  endpoint: Endpoint,
  options: TargetOptions & { localPort?: number; node?: number },
): Promise<Tunnel> {
  if (options.localPort) checkPort(options.localPort);
  checkPort(typeof endpoint === 'object' ? endpoint.port : endpoint);
  throwIfAborted(options.signal);
  const lifetime = newLifetime(options.signal);
  let far: { target: ExecTarget; address: ReturnType<typeof addressOf> } | undefined;
  let lastComplaint = '';
  // The port is taken first, so that one which is in use is refused before a long wait in the queue.
  const port = await listenLocally(options.localPort ?? 0, lifetime.signal, async () => {
    if (!far) throw new SortieError('conflict', `${id} has not started.`);
    return connectToPort(services, far.target, far.address, lifetime.signal).catch((error) => {
      // A browser tries many times, and one note is enough.
      if (!lifetime.signal.aborted && error.message !== lastComplaint) services.note(error.message);
      lastComplaint = error.message;
      throw error;
    });
  });
  try {
    await waitWhileQueued(services, id, options);
    const target = await findTarget(services, id, options);
    far = { target, address: addressOf(target, endpoint, options.node) };
    return tunnelOf(services, target, lifetime, { host: '127.0.0.1', port });
  } catch (error) {
    lifetime.abort();
    throw error;
  }
}

export async function expose(
  services: ExecServices,
  id: string,
  localPort: number,
  options: TargetOptions,
): Promise<Tunnel> {
  checkPort(localPort);
  const target = await findTarget(services, id, options);
  return (await import('./expose.js')).exposePort(services, target, localPort, options.signal);
}

function addressOf({ id, nodes }: ExecTarget, endpoint: Endpoint, node = 0): { host: string; port: number } {
  if (node !== 0 && !nodes[node]) {
    const size = nodes.length === 1 ? '1 node' : `${nodes.length} nodes`;
    throw new SortieError('usage', `${id} has ${size}.`, { hint: '--node counts from 0.' });
  }
  const { host, port } = typeof endpoint === 'object' ? endpoint : { host: nodes[node]?.host ?? '', port: endpoint };
  if (!/^[\w.:-]+$/.test(host)) throw new SortieError('usage', `${JSON.stringify(host)} is not a host name.`);
  return { host, port: checkPort(port) };
}

function checkPort(port: number | null): number {
  if (port === null)
    throw new SortieError('usage', 'That worker has no port.', { hint: 'Give its group `port: auto`.' });
  if (Number.isInteger(port) && port > 0 && port < 65_536) return port;
  throw new SortieError('usage', `${port} is not a port.`, { hint: 'Ports are 1 to 65535.' });
}
