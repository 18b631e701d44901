import type { CallOptions } from '../state/options.js';
import type { Progress } from '../state/types.js';

export interface TransferOptions extends CallOptions {
  onProgress?: (progress: Progress) => void;
}

export interface FilesOptions extends CallOptions {
  paths?: readonly string[];
  /** Patterns of what to leave out. One without a slash matches a name at any depth. */
  exclude?: readonly string[];
  /** The run's frozen code, in place of what it made. `pull` then puts it in `./RUN_ID/code` by default. */
  code?: boolean;
}

export interface PullOptions extends TransferOptions, FilesOptions {
  /** The default is `./RUN_ID`. A cluster's `pull` puts a folder `RUN_ID` for each run into it. */
  to?: string;
  force?: boolean;
  /** Keeps the folder current, and resolves once the run has ended and its last files are here. */
  watch?: boolean;
}

export interface Transfer {
  /** Where the files are now. */
  directory: string;
  /** What was copied. */
  files: { path: string; size: number }[];
  /** How many files were there already. */
  unchanged: number;
}

export interface PulledRun extends Transfer {
  /** The run's id. */
  run: string;
}
