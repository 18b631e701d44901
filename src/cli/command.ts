import type { ClusterSet } from '../cluster-set.js';
import type { JobFlag } from '../spec/flags.js';

export type Flag = JobFlag;

/** What a command is given. */
export interface Context<Flags = object> {
  args: string[];
  /** The words after `--`. */
  words: string[];
  flags: Flags & { on?: string; json?: boolean };
  clusters: ClusterSet;
  /** Aborted by Ctrl-C. */
  signal: AbortSignal;
}

export interface Command<Flags = object> {
  /** In commander's syntax. Completion goes by the names `ref`, `cluster` and `name`. */
  arguments?: string[];
  /** How the words after `--` appear in the usage line. Without it they count as arguments. */
  words?: string;
  flags?: readonly Flag[];
  /** Also takes the flags that describe a job. */
  jobFlags?: readonly Flag[];
  /** Shown under the summary in the command's help. */
  details?: string;
  /** Starts the sandbox even if it was never made. */
  makesSandbox?: boolean;
  /** Works even when the config cannot be read. */
  needsNoCluster?: boolean;
  /** Its exit code speaks for a job, so it is not 0 when the output is cut off. */
  givesJobCode?: boolean;
  /** Resolves to the exit code; nothing is 0. */
  action(context: Context<Flags>): Promise<unknown>;
}

export interface Entry {
  summary: string;
  /** The heading that it is listed under. Without one, a top-level command is hidden. */
  group?: string;
  load?(): Promise<{ default: Command }>;
  subcommands?: Record<string, Entry>;
}

export const flag = (flags: string, description: string): Flag => ({ flags, description });
