import { createInterface } from 'node:readline/promises';
import { unlessAborted } from '../abort.js';
import { showLive } from './terminal.js';

/** One line from the terminal; the end of input is an empty one. */
export async function ask(question: string, signal: AbortSignal): Promise<string> {
  showLive(undefined);
  // The terminal edits the line itself, and so Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  try {
    return (await unlessAborted(Promise.race([ended, lines.question(`${question} `)]), signal)).trim();
  } finally {
    lines.close();
  }
}

export const confirm = async (question: string, signal: AbortSignal): Promise<boolean> =>
  /^y(es)?$/i.test(await ask(`${question} [y/N]`, signal));
