import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { repository } from './repository.js';

/**
 * The simulated network link to a cluster: a loopback port that is relayed to a Unix socket.
 * When one of its methods returns, the change has taken effect, on open connections too.
 */
export async function openLink(socketPath: string) {
  const acknowledged = new Int32Array(new SharedArrayBuffer(4));
  const carried = new BigInt64Array(new SharedArrayBuffer(16));
  const relay = new Worker(join(repository, 'test/support/relay.mjs'), {
    workerData: { socketPath, acknowledged, carried },
    execArgv: [],
  });
  const [port] = await once(relay, 'message');
  relay.unref();
  const tell = (...command) => {
    Atomics.store(acknowledged, 0, 0);
    relay.postMessage(command);
    if (Atomics.wait(acknowledged, 0, 0, 30_000) === 'timed-out') throw new Error('The link is closed.');
  };
  return {
    port: port as number,
    setRtt: (ms: number) => tell('setRtt', ms),
    /** Limits each direction of each connection. 0 lifts the limit. */
    setRate: (bytesPerSecond: number) => tell('setRate', bytesPerSecond),
    /** How many bytes have reached the cluster. */
    uploadedBytes: () => Number(Atomics.load(carried, 0)),
    downloadedBytes: () => Number(Atomics.load(carried, 1)),
    /** Drops every open connection. New ones work. */
    cut: () => tell('cut'),
    /** Holds back all traffic, on new connections too, without closing anything. */
    freeze: () => tell('freeze'),
    thaw: () => tell('thaw'),
    close: () => relay.terminate(),
  };
}
