import type { Duration, Job } from '../spec/types.js';
import type { CallOptions } from '../state/options.js';
import type { RunState } from '../state/types.js';
import type { TransferOptions } from '../transfer/types.js';

export interface SubmitOptions extends TransferOptions {
  /** A job file, batch script, SkyPilot task or Oumi job. The job's own keys override it. */
  file?: string;
  format?: string;
  /** The file's arguments. */
  args?: string[];
  dotenv?: string[];
  /** Where relative paths and the project are found. The default is the current folder. */
  cwd?: string;
  /** Queue inside this allocation. */
  in?: string;
  maxUploadBytes?: number;
  /** Build the setup and the images anew. Runs that use the old builds keep them. */
  rebuild?: boolean;
}

export interface ListOptions extends CallOptions {
  all?: boolean;
  since?: Duration;
  state?: RunState | readonly RunState[];
  experiment?: string;
  /** Only runs of this name. */
  name?: string;
}

export interface LogOptions extends CallOptions {
  follow?: boolean;
  /** The last lines of each log, within its last megabyte, or a kilobyte a line if that is more. */
  tail?: number;
  task?: number;
  rank?: number;
  group?: string;
  attempt?: number;
  /** Begin with this attempt, even if a later one is under way. */
  fromAttempt?: number;
}

export interface RetryOptions extends TransferOptions {
  /** Take today's code instead of the frozen copy. */
  sync?: boolean;
  /** Build the setup and the images anew. Runs that use the old builds keep them. */
  rebuild?: boolean;
  changes?: Job;
  dotenv?: string[];
  cwd?: string;
}
