// Closes sortie's connection to a cluster, and deletes what it has kept on both sides.
import { hasCode } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { Agent } from './agent.js';

/** A logout is also how one gets rid of a connection that hangs. */
const CLEAN_UP_MS = 15_000;

export async function logOut(cluster: ClusterSpec, note: (text: string) => void) {
  const agent = new Agent(cluster);
  const { ssh } = agent;
  // Logging in only to log out could send a request for a second factor.
  if (!ssh || (await ssh.isConnected())) await cleanUpLoginNode(agent, note);
  if (!ssh) return { wasClosed: false, connected: true };

  const wasClosed = await ssh.logout();
  const connected = await ssh.isConnected();
  await ssh.removeFiles();
  return { wasClosed, connected };
}

async function cleanUpLoginNode(agent: Agent, note: (text: string) => void): Promise<void> {
  const signal = AbortSignal.timeout(CLEAN_UP_MS);
  try {
    // Only an idempotent call is repeated when the login node turns out to lack the program.
    await agent.call(operations.hello, {}, { signal }).catch(() => {});
    await agent.call(operations.logOut, {}, { signal });
  } catch (error) {
    const why = signal.aborted ? 'It did not answer.' : (error as Error).message;
    note(hasCode(error, 'conflict') ? error.message : `sortie's folder on the login node could not be deleted. ${why}`);
  } finally {
    await agent.close();
  }
}
