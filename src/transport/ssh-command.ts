// The parts of a session's ssh command that change from one session to the next.
// Preconnecting runs this before the rest of the CLI has loaded, so it must import next to nothing.
import { closeSync, openSync, readSync } from 'node:fs';
import { isDebugging } from '../core/debug.js';
import type { RawRequest } from './frames.js';

/** With these options, ssh can use a shared connection that is open, and cannot make a new one. */
export const NEVER_LOG_IN = ['-o', 'ProxyCommand=false'];

/** What tells apart the stores that one login node serves. */
export interface StoreAddress {
  root: string;
  slurmCluster?: string;
}

/** The first request of every session. Its second argument asks the agent to write a trace. */
export function openRequest({ root, slurmCluster = '' }: StoreAddress): RawRequest {
  return ['open', root, isDebugging() ? '1' : '', slurmCluster];
}

/**
 * The arguments of the boot command: the session's name, then a word for each request. ssh holds stdin back for a round
 * trip after the command has started, so a request arrives sooner here. Any user of the login node can read these words.
 */
export function bootWords(sessionName: string, requests: readonly RawRequest[]): string[] {
  const words = requests.map((request) => request.map((field) => `${percentEncode(field)},`).join(''));
  // The last word keeps the login shell alive. The agent reads from it what sshd had set before any rc file ran.
  return [sessionName, ...words, ';exit'];
}

/** Leaves only characters that mean nothing to any shell. */
function percentEncode(text: string): string {
  return text.replace(/[^\w./-]+/g, (special) => Buffer.from(special).toString('hex').replace(/../g, '%$&'));
}

/** It does not use node:crypto, which takes longer to load than ssh takes to start. */
export function newSessionName(): string {
  const bytes = Buffer.alloc(12);
  const source = openSync('/dev/urandom', 'r');
  readSync(source, bytes);
  closeSync(source);
  return bytes.toString('hex');
}
