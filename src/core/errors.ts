/** What went wrong, as a name that programs can rely on. Later versions may add names. */
export type ErrorCode =
  | 'usage'
  | 'invalid_job'
  | 'invalid_config'
  | 'unknown_cluster'
  | 'not_found'
  | 'ambiguous'
  | 'too_large'
  | 'refused'
  | 'conflict'
  | 'ended'
  | 'setup_failed'
  | 'image_failed'
  | 'login_required'
  | 'connection_failed'
  | 'slurm_unavailable'
  | 'sandbox_unavailable'
  | 'disk_full'
  | 'newer_format'
  | 'timeout'
  | 'aborted'
  | 'closed'
  | 'cluster_error'
  | 'internal';

/** The message says what happened and why; the hint says what to do next. */
export class SortieError extends Error {
  override readonly name = 'SortieError';
  readonly code: ErrorCode;
  readonly hint: string | null;

  constructor(code: ErrorCode, message: string, options: { hint?: string; cause?: unknown } = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    this.hint = options.hint ?? null;
  }
}

/** Whether something thrown is a SortieError with one of these codes. */
export function hasCode<Code extends ErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is SortieError & { code: Code } {
  return error instanceof SortieError && codes.includes(error.code as Code);
}
