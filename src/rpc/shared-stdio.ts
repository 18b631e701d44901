// Stdin, stdout and stderr are shared with the parent. Node behaves as if they were its own.
import { closeSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';

/** Node makes a pipe non-blocking when it first looks at it, and the parent's own reads and writes would then fail. */
export function keepBlocking(stream: Readable | Writable): void {
  const { _handle } = stream as { _handle?: { setBlocking?(isBlocking: boolean): void } };
  _handle?.setBlocking?.(true);
}

/** After `shell`, further input is the parent's again. */
export function giveStdinBack(): void {
  process.stdin.pause();
  keepBlocking(process.stdin);
}

/** At its exit, Node resets an open terminal to how it found it. By then the user's shell may have taken it over. */
export function exitLeavingTerminal(): never {
  process.on('exit', () => {
    for (const fd of [0, 1, 2]) closeSync(fd);
  });
  process.exit(0);
}
