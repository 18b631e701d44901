// The network between the laptop and the login node: loopback TCP in, the cluster's socket out.
// It has a thread of its own, so that a test that blocks does not stop it.
import { connect, createServer } from 'node:net';
import { parentPort, workerData } from 'node:worker_threads';

const { socketPath, acknowledged, carried } = workerData;
const sockets = new Set();
const flushes = new Set();
const mostInFlight = 16 << 20;
let delayMs = 0;
let bytesPerSecond = 0;
let frozen = false;

const commands = {
  setRtt(ms) {
    delayMs = ms / 2;
  },
  setRate(rate) {
    bytesPerSecond = rate;
  },
  cut() {
    for (const socket of sockets) socket.destroy();
  },
  freeze() {
    frozen = true;
  },
  thaw() {
    frozen = false;
    for (const flush of flushes) flush();
  },
};

function carry(from, to, onCarried) {
  const queue = [];
  let inFlight = 0;
  let timer;
  /** Under a limit, that is a tenth of a second's worth, and what follows must wait for as long as it takes. */
  const takeNext = () => {
    const { chunk } = queue.shift();
    if (!chunk || !bytesPerSecond) return chunk;
    const taken = chunk.subarray(0, bytesPerSecond / 10);
    if (taken.length < chunk.length) queue.unshift({ chunk: chunk.subarray(taken.length), due: 0 });
    if (queue[0]) queue[0].due = Math.max(queue[0].due, performance.now() + (1000 * taken.length) / bytesPerSecond);
    return taken;
  };
  const flush = () => {
    clearTimeout(timer);
    while (!frozen && queue.length > 0 && queue[0].due <= performance.now()) {
      const chunk = takeNext();
      if (!to.destroyed) onCarried(chunk?.length ?? 0);
      inFlight -= chunk?.length ?? 0;
      if (chunk) to.write(chunk);
      else to.end();
    }
    if (!frozen && queue.length > 0) timer = setTimeout(flush, queue[0].due - performance.now());
    if (!to.destroyed && inFlight + to.writableLength > mostInFlight) from.pause();
    else from.resume();
  };
  const send = (chunk) => {
    inFlight += chunk?.length ?? 0;
    queue.push({ chunk, due: performance.now() + delayMs });
    flush();
  };
  sockets.add(from);
  flushes.add(flush);
  from.on('data', send).on('error', () => {});
  from.on('close', () => {
    sockets.delete(from);
    send(null);
  });
  to.on('drain', flush).on('close', () => {
    flushes.delete(flush);
    flush();
  });
}

const server = createServer({ noDelay: true }, (laptop) => {
  const login = connect(socketPath);
  carry(laptop, login, (bytes) => Atomics.add(carried, 0, BigInt(bytes)));
  carry(login, laptop, (bytes) => Atomics.add(carried, 1, BigInt(bytes)));
});
server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));

parentPort.on('message', ([name, value]) => {
  commands[name](value);
  Atomics.store(acknowledged, 0, 1);
  Atomics.notify(acknowledged, 0);
});
