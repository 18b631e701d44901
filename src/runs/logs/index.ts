import { isSlurmId } from '../reader.js';
import type { LogRequest } from '../types.js';
import type { Watcher } from '../watcher.js';
import { LogReader, type LogReaderServices } from './log-reader.js';
import { HOLD_MS } from './prefix.js';

/** The bytes of a run's logs. A follower ends after the last byte of the last attempt. */
export async function* readLogs(
  services: LogReaderServices & { watcher: Watcher },
  id: string,
  options: LogRequest = {},
): AsyncGenerator<Buffer> {
  if (isSlurmId(id)) return yield* (await import('./external-job.js')).readExternalLogs(services, id, options);
  const { reader, watcher } = services;
  const { follow, tail, signal } = options;
  const logs = new LogReader(services, id, options);
  await Promise.all([reader.inspect([id], 'full', signal), logs.measure([id])]);
  await logs.select();
  if (tail !== undefined) yield* logs.readTails(tail);
  if (follow && !logs.isOver) {
    reader.knowledge.logListeners.add(logs.onGrowth);
    const ofParts = logs.runIds.filter((each) => each !== id).map((each) => watcher.subscribe(each, { logs: true }));
    const subscription = watcher.subscribe(id, { logs: true });
    try {
      while (!logs.isOver) {
        yield* logs.read();
        await subscription.next(signal, logs.isHoldingLines ? HOLD_MS : undefined);
      }
    } finally {
      reader.knowledge.logListeners.delete(logs.onGrowth);
      for (const each of [subscription, ...ofParts]) each.close();
    }
  }
  yield* logs.readToEnd();
}
