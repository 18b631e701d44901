// The one place where errors and ended runs become exit codes.
import type { RunStatus } from '../client/types.js';
import { type ErrorCode, SortieError } from '../errors.js';
import { errorColors, printJson, say, withoutEscapes } from './terminal.js';

const BAD_INPUT = 2;
export const OWN_FAILURE = 125;
export const INTERRUPTED = 130;

const EXIT_CODES: Partial<Record<ErrorCode, number>> = {
  usage: BAD_INPUT,
  invalid_job: BAD_INPUT,
  invalid_config: BAD_INPUT,
  unknown_cluster: BAD_INPUT,
  not_found: BAD_INPUT,
  ambiguous: BAD_INPUT,
  too_large: BAD_INPUT,
  refused: BAD_INPUT,
  conflict: BAD_INPUT,
  timeout: 124,
  aborted: INTERRUPTED,
};

export async function reportError(thrown: unknown, json: boolean): Promise<number> {
  const { code, message, hint } = thrown instanceof SortieError ? thrown : unexpected(thrown);
  if (json) {
    await printJson({ error: { code, message, hint } });
  } else {
    const { red, bold } = errorColors;
    say(`${code === 'aborted' ? '' : red(bold('error: '))}${withoutEscapes(message)}`);
    if (hint) say(withoutEscapes(hint));
  }
  if (process.env.SORTIE_DEBUG && thrown instanceof Error) say(`${thrown.stack}`);
  return EXIT_CODES[code] ?? OWN_FAILURE;
}

/** Of several ended runs, the first failure's. */
export function exitCodeOf(...runs: RunStatus[]): number {
  const failed = runs.find(({ state }) => state !== 'completed');
  return failed ? failed.exitCode || 1 : 0;
}

/** For `catch`: says what Ctrl-C has left behind. */
export const ifInterrupted = (message: string, hint: string) => (error: unknown) => {
  throw error instanceof SortieError && error.code === 'aborted'
    ? new SortieError('aborted', message, { hint })
    : error;
};

function unexpected(thrown: unknown): SortieError {
  const isOfSystem = thrown instanceof Error && 'syscall' in thrown;
  return new SortieError('internal', thrown instanceof Error ? thrown.message : String(thrown), {
    hint: isOfSystem ? undefined : 'This is a fault in sortie. SORTIE_DEBUG=1 shows where it arose.',
  });
}
