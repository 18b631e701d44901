import type { CallOptions } from '../state/options.js';
import type { Progress } from '../state/types.js';

export interface TransferOptions extends CallOptions {
  onProgress?: (progress: Progress) => void;
}

export interface PullOptions extends TransferOptions {
  paths?: readonly string[];
  /** The default is `./RUN_ID`. */
  to?: string;
  force?: boolean;
}

export interface Transfer {
  /** Where the files are now. */
  directory: string;
  /** What was copied. */
  files: { path: string; size: number }[];
  /** How many files were there already. */
  unchanged: number;
}
