import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { cleanUp } from './cleanup.js';
import { startCluster } from './cluster.js';
import { repository } from './repository.js';

/**
 * Vitest runs this once. It builds dist/ unless SORTIE_TEST_BUILT is set.
 * The shared cluster starts only when the first test file asks for its directory.
 */
export default async function setup() {
  if (!process.env.SORTIE_TEST_BUILT) {
    execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { cwd: repository, stdio: 'inherit' });
  }
  // Hard links to the clusters' logs go here, so it is on the same file system as the clusters.
  process.env.SORTIE_TEST_LOGS = mkdtempSync('/var/tmp/sortie-logs-');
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
    rmSync(process.env.SORTIE_TEST_LOGS, { recursive: true });
  };
}
