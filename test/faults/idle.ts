// npm run script test/faults/idle.ts: the share of a login-node core that a follower of a silent job takes.
import { setTimeout as sleep } from 'node:timers/promises';
import { cleanUp } from '../support/cleanup.js';
import { startCluster, until } from '../support/cluster.js';
import { openDoor } from './door.js';

const SECONDS = 60;
try {
  const door = await openDoor(await startCluster());
  const run = door.start(['run', '--', 'bash', '-c', 'echo up; sleep 600']);
  await until(() => run.stdout);
  // The watch slows down over the first ten quiet seconds.
  await sleep(15_000);
  const used = () => door.processes().reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0);
  const [before, calls] = [used(), door.calls('squeue').length];
  await sleep(SECONDS * 1000);
  const percent = ((100 * (used() - before)) / SECONDS).toFixed(1);
  process.stdout.write(
    `${percent}% of a core and ${door.calls('squeue').length - calls} squeue calls in ${SECONDS} s\n`,
  );
} finally {
  await cleanUp();
}
