import { createInterface } from 'node:readline/promises';
import { unlessAborted } from '../core/abort.js';
import { setStatusLine } from './terminal.js';

/** Asks a yes-or-no question on the terminal. The end of input counts as no. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  setStatusLine(undefined);
  // With `terminal: false` the terminal edits the line itself, so Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const endOfInput = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  try {
    const answer = await unlessAborted(Promise.race([endOfInput, lines.question(`${question} [y/N] `)]), signal);
    return /^y(es)?$/i.test(answer.trim());
  } finally {
    lines.close();
  }
}
