// Loading the CLI takes as long as half a round trip. So a command line that has been run before first starts the ssh
// that it needed then. That ssh cannot log in and changes nothing, and a link takes it only if it would start the same.
import { spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readSync } from 'node:fs';
import { type Carrier, processCarrier } from './carrier.js';

/** An operation and its arguments. */
export type Request = readonly string[];

/** How to open a session again. */
export interface Recipe {
  /** sortie's own shared connection, unless it was the user's. */
  socket?: string;
  /** For ssh, up to the boot command. */
  args: string[];
  root: string;
  /** Requests that go in the command line. */
  early: Request[];
}

export interface HeadStart extends Recipe {
  name: string;
  carrier: Carrier;
}

/** What this process started with, and what the next one should. */
export interface HeadStarts {
  begun: HeadStart[];
  next: Recipe[];
}

export const NO_LOGIN = ['-o', 'ProxyCommand=false'];

export function begin(recipe: Recipe): HeadStart | undefined {
  if (recipe.socket && !existsSync(recipe.socket)) return undefined;
  const name = newSessionName();
  const args = [...NO_LOGIN, ...recipe.args, ...bootWords(name, recipe.root, recipe.early)];
  const carrier = processCarrier(spawn('ssh', args, { detached: true }));
  carrier.hold(false);
  return { ...recipe, name, carrier };
}

/** Leaves the recipe for the next process, and takes the session that was begun by the same one. */
export function exchange({ begun, next }: HeadStarts, recipe: Recipe): HeadStart | undefined {
  next.push(recipe);
  const at = begun.findIndex(({ args, root }) => root === recipe.root && args.join('\0') === recipe.args.join('\0'));
  return at < 0 ? undefined : begun.splice(at, 1)[0];
}

/**
 * ssh holds stdin back for a round trip after the command has started, so the first requests also follow it. Any user of
 * the login node can read them. They are escaped to characters that mean nothing to any shell.
 */
export function bootWords(name: string, root: string, early: readonly Request[] = []): string[] {
  const escaped = (text: string) =>
    text.replace(/[^\w./-]+/g, (found) => Buffer.from(found).toString('hex').replace(/../g, '%$&'));
  const words = [['open', root], ...early].map((request) => request.map((field) => `${escaped(field)},`).join(''));
  return [name, ...words];
}

/** Without node:crypto, which takes longer to load than ssh to start. */
export function newSessionName(): string {
  const [bytes, source] = [Buffer.alloc(12), openSync('/dev/urandom', 'r')];
  readSync(source, bytes);
  closeSync(source);
  return bytes.toString('hex');
}
