import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { SortieError } from '../../errors.js';
import type { Tunnel } from '../api.js';
import { knownStatus } from '../observe.js';
import type { Site } from '../site.js';
import { watchStatus } from '../watcher.js';
import { endedError, isOver, type Venue } from './venue.js';

/** Listens on this machine's loopback until `life` ends, and joins each caller to what `connect` gives. */
export async function listen(port: number, life: AbortSignal, connect: () => Promise<Duplex>): Promise<number> {
  const callers = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, async (caller) => {
    callers.add(caller.on('error', () => {}).on('close', () => callers.delete(caller)));
    const far = await connect().catch(() => undefined);
    if (!far || caller.destroyed) return void [far?.destroy(), caller.destroy()];
    far.on('error', () => caller.destroy()).on('close', () => caller.destroySoon());
    caller.on('close', () => far.destroy());
    caller.pipe(far).pipe(caller);
  });
  life.addEventListener('abort', () => {
    for (const caller of callers) caller.destroy();
  });
  await once(server.listen({ port, host: '127.0.0.1', signal: life }), 'listening').catch((cause) => {
    const why = cause.code === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${cause.code})`;
    throw new SortieError('usage', `Port ${port} of this machine ${why}.`, { hint: 'Choose another.', cause });
  });
  return (server.address() as AddressInfo).port;
}

/** Ends `life` when the run ends or the client is closed, and keeps an allocation in use until then. */
export function tunnelOf(site: Site, venue: Venue, life: AbortController, host: string, port: number): Tunnel {
  const { signal } = life;
  if (venue.unit) site.link.request('op_use', [venue.id], { signal, patient: true }).catch(() => {});
  const watch = async () => {
    for await (const status of watchStatus(site, venue.id, signal)) {
      const unit = site.knowledge.stateOf(venue.id)?.units.find(({ task }) => task === venue.unit?.task);
      if (isOver(status) || status.state === 'pending' || unit?.done) break;
    }
    throw endedError(knownStatus(site, venue.id));
  };
  watch().catch((error) => life.abort(error));
  const closed = once(signal, 'abort').then(() => {
    if (signal.reason instanceof SortieError && !/^(closed|aborted)$/.test(signal.reason.code)) throw signal.reason;
  });
  closed.catch(() => {});
  const close = async () => life.abort();
  return { host, port, closed, close, [Symbol.asyncDispose]: close };
}

/** A tunnel's life, which the caller's signal also ends. */
export function lifeUnder(signal: AbortSignal | undefined): AbortController {
  const life = new AbortController();
  signal?.addEventListener('abort', () => life.abort(signal.reason), { signal: life.signal });
  return life;
}
