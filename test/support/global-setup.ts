import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { cleanUp } from './cleanup.js';
import { startCluster } from './cluster.js';
import { repository } from './repository.js';

/** Builds dist/, and starts the shared cluster when the first test file asks for its directory. */
export default async function setup() {
  if (!process.env.SORTIE_TEST_BUILT) {
    execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { cwd: repository, stdio: 'inherit' });
  }
  let shared: Promise<object> | undefined;
  const server = createServer(async (socket) => {
    socket.on('error', () => {});
    shared ??= startCluster({ accounting: true }).then(
      ({ directory }) => ({ directory }),
      (error) => ({ error: error.message }),
    );
    socket.end(JSON.stringify(await shared));
  });
  process.env.SORTIE_TEST_SHARED = `sortie-test-${crypto.randomUUID()}`;
  await once(server.listen(`\0${process.env.SORTIE_TEST_SHARED}`), 'listening');
  return async () => {
    server.close();
    await cleanUp();
  };
}
