// How the CLI words and prints errors.
import { isDebugging } from '../core/debug.js';
import { hasCode, SortieError } from '../core/errors.js';
import { currentFolderError } from '../core/this-machine.js';
import { announceTrace, traceError } from '../core/trace.js';
import { errorColors } from './colors.js';
import { withoutEscapes } from './escapes.js';
import { exitCodeOfError } from './exit-codes.js';
import { note, printJson, printToStderr } from './terminal.js';

export const usageError = (message: string, hint: string): SortieError => new SortieError('usage', message, { hint });

/** A handler for `catch`. It rewords the error of Ctrl-C to say what is left behind, and rethrows any other. */
export function explainInterruption(message: string, hint: string): (error: unknown) => never {
  return (error) => {
    throw hasCode(error, 'aborted') ? new SortieError('aborted', message, { hint }) : error;
  };
}

/** Prints the error, and resolves to the exit code for it. */
export async function reportError(thrown: unknown, json: boolean): Promise<number> {
  const { code, message, hint } = thrown instanceof SortieError ? thrown : asSortieError(thrown);
  // A command line that does not parse fails before the trace is announced.
  announceTrace(note);
  traceError(thrown);
  if (json) {
    await printJson({ error: { code, message, hint } });
  } else {
    const label = code === 'aborted' ? '' : errorColors.red(errorColors.bold('error: '));
    printToStderr(label + withoutEscapes(message));
    if (hint) printToStderr(withoutEscapes(hint));
  }
  if (isDebugging() && thrown instanceof Error) printToStderr(`${thrown.stack}`);
  return exitCodeOfError(code);
}

function asSortieError(thrown: unknown): SortieError {
  const message = thrown instanceof Error ? thrown.message : String(thrown);
  const isSystemError = thrown instanceof Error && 'syscall' in thrown;
  if (isSystemError && thrown.syscall === 'uv_cwd') return currentFolderError(thrown);
  return new SortieError('internal', message, {
    hint: isSystemError ? undefined : 'This is a bug in sortie. Run it with SORTIE_DEBUG=1 to get a trace to report.',
  });
}
