import type { Duplex } from 'node:stream';
import { SortieError } from '../../errors.js';
import type { Endpoint, Tunnel } from '../api.js';
import type { Site } from '../site.js';
import { connectTo } from './socket.js';
import { lifeUnder, listen, tunnelOf } from './tunnel.js';
import { type Entry, findVenue, justEnded, type Venue } from './venue.js';

export async function dial(site: Site, id: string, endpoint: Endpoint, options: Entry): Promise<Duplex> {
  const venue = await findVenue(site, id, options);
  return connectTo(site, venue, ...addressOf(venue, endpoint), options.signal).catch(async (error) => {
    const why = error.code === 'connection_failed' ? await justEnded(site, id, '', 0) : error;
    throw why.code === 'ended' ? why : error;
  });
}

export async function forward(
  site: Site,
  id: string,
  endpoint: Endpoint,
  options: Entry & { localPort?: number },
): Promise<Tunnel> {
  if (options.localPort) checkPort(options.localPort);
  const venue = await findVenue(site, id, options);
  const address = addressOf(venue, endpoint);
  const life = lifeUnder(options.signal);
  let lastComplaint = '';
  const port = await listen(options.localPort ?? 0, life.signal, () =>
    connectTo(site, venue, ...address, life.signal).catch((error) => {
      if (!life.signal.aborted && error.message !== lastComplaint) site.note(error.message);
      lastComplaint = error.message;
      throw error;
    }),
  );
  return tunnelOf(site, venue, life, '127.0.0.1', port);
}

export async function expose(site: Site, id: string, localPort: number, options: Entry): Promise<Tunnel> {
  checkPort(localPort);
  const venue = await findVenue(site, id, options);
  return (await import('./expose.js')).exposePort(site, venue, localPort, options.signal);
}

function addressOf({ nodes }: Venue, endpoint: Endpoint): [string, number] {
  const { host, port } = typeof endpoint === 'object' ? endpoint : { host: nodes[0]?.host ?? '', port: endpoint };
  if (!/^[\w.:-]+$/.test(host)) throw new SortieError('usage', `${JSON.stringify(host)} is not a host name.`);
  return [host, checkPort(port)];
}

function checkPort(port: number | null): number {
  if (port !== null && Number.isInteger(port) && port > 0 && port < 65_536) return port;
  throw new SortieError('usage', port === null ? 'That worker has no port.' : `${port} is not a port.`, {
    hint: port === null ? 'Give its group `port: auto`.' : 'Ports are 1 to 65535.',
  });
}
