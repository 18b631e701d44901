import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { hasCode, SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { endedError, isOver } from '../runs/ended.js';
import type { RunReader } from '../runs/reader.js';
import type { Watcher } from '../runs/watcher.js';
import type { Agent } from '../transport/agent.js';
import type { ExecTarget } from './target.js';
import type { Tunnel } from './types.js';

/** Listens on this machine's loopback until the signal, and joins each caller to what `connect` gives. */
export async function listenLocally(
  port: number,
  signal: AbortSignal,
  connect: () => Promise<Duplex>,
): Promise<number> {
  const callers = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, async (caller) => {
    callers.add(caller);
    caller.on('error', () => {}).on('close', () => callers.delete(caller));
    const far = await connect().catch(() => undefined);
    if (!far || caller.destroyed) {
      far?.destroy();
      caller.destroy();
      return;
    }
    far.on('error', () => caller.destroy()).on('close', () => caller.destroySoon());
    caller.on('close', () => far.destroy());
    caller.pipe(far).pipe(caller);
  });
  signal.addEventListener('abort', () => {
    for (const caller of callers) caller.destroy();
  });
  await once(server.listen({ port, host: '127.0.0.1', signal }), 'listening').catch((cause) => {
    const why = cause.code === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${cause.code})`;
    throw new SortieError('usage', `Port ${port} of this machine ${why}.`, { hint: 'Choose another.', cause });
  });
  return (server.address() as AddressInfo).port;
}

/** Ends the lifetime when the run ends or the client is closed, and keeps an allocation in use until then. */
export function tunnelOf(
  { agent, reader, watcher }: { agent: Agent; reader: RunReader; watcher: Watcher },
  { id, unit }: ExecTarget,
  lifetime: AbortController,
  address: { host: string; port: number },
): Tunnel {
  const { signal } = lifetime;
  if (unit) agent.call(operations.keepInUse, { run: id }, { signal, reconnectForever: true }).catch(() => {});
  const failWhenRunEnds = async () => {
    for await (const status of watcher.statuses(id, signal)) {
      const ownTask = reader.knowledge.stateOf(id)?.units.find(({ task }) => task === unit?.task);
      // A job that is pending again was requeued, and has lost its nodes.
      if (isOver(status) || status.state === 'pending' || ownTask?.done) break;
    }
    throw endedError(reader.status(id));
  };
  failWhenRunEnds().catch((error) => lifetime.abort(error));
  const closed = once(signal, 'abort').then(() => {
    const wasAskedFor = hasCode(signal.reason, 'closed', 'aborted');
    if (signal.reason instanceof SortieError && !wasAskedFor) throw signal.reason;
  });
  closed.catch(() => {});
  const close = async () => lifetime.abort();
  return { ...address, closed, close, [Symbol.asyncDispose]: close };
}

/** A controller whose abort closes a tunnel. The caller's signal aborts it too. */
export function newLifetime(signal: AbortSignal | undefined): AbortController {
  const lifetime = new AbortController();
  signal?.addEventListener('abort', () => lifetime.abort(signal.reason), { signal: lifetime.signal });
  return lifetime;
}
