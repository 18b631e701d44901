// The one place where errors and ended runs become exit codes.
import type { ErrorCode } from '../core/errors.js';
import type { RunStatus } from '../state/types.js';

const BAD_INPUT = 2;
const TIMED_OUT = 124;
/** sortie itself failed, as opposed to the user's job. */
export const OWN_FAILURE = 125;
export const INTERRUPTED = 130;
export const KILLED_BY_SIGPIPE = 141;
export const KILLED_BY_SIGTERM = 143;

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
  timeout: TIMED_OUT,
  aborted: INTERRUPTED,
};

export const exitCodeOfError = (code: ErrorCode): number => EXIT_CODES[code] ?? OWN_FAILURE;

/** The code of the first run that did not complete, or 0 if all did. */
export function exitCodeOfRuns(...runs: Pick<RunStatus, 'state' | 'exitCode'>[]): number {
  const failed = runs.find(({ state }) => state !== 'completed');
  if (!failed) return 0;
  return failed.exitCode || 1;
}
