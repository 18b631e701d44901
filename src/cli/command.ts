// What it takes to declare a command. Each is one file in commands/ and one entry in command-table.ts.
import type { ClusterSet } from '../api/cluster-set.js';
import type { JobFlag } from '../spec/flags.js';

export type Flag = JobFlag;

/** Giving it twice with different values is an error. */
export const flag = (flags: string, description: string): Flag => ({ flags, description });

/** The command gets a list of its values. */
export const repeatableFlag = (flags: string, description: string): Flag => ({ flags, description, repeatable: true });

/** A setting that a wrapper script may give, and its caller may give again. The last value wins, with a note. */
export const overridableFlag = (flags: string, description: string): Flag => ({ flags, description, lastWins: true });

/** What a command's action is given. */
export interface Context<Flags = object> {
  args: string[];
  /** The words after `--`. */
  words: string[];
  /** By their names in camel case: `--dry-run` is `dryRun`, and `--no-sync` makes `sync` false. */
  flags: Flags & { on?: string | string[]; json?: boolean };
  clusters: ClusterSet;
  /** Aborted by Ctrl-C. */
  signal: AbortSignal;
  /** The table of all commands. It is passed in, since importing it from a command would make a circle. */
  commandTable: CommandEntry;
}

export interface Command<Flags = object> {
  /** In commander's syntax, such as `<ref>` or `[path...]`. The name decides what the shell completes. */
  arguments?: string[];
  /** How the words after `--` appear in the usage line. Without this, they count as ordinary arguments. */
  words?: string;
  flags?: readonly Flag[];
  /** The flags that describe a job. The help lists them under their own heading. */
  jobFlags?: readonly Flag[];
  /** Any option of sbatch that is not one of its flags is passed on, in `flags.sbatchArgs`. */
  takesSbatchFlags?: boolean;
  /** Shown under the summary in the command's help. */
  details?: string;
  /** The command shows every cluster, or all those that --on names, so that flag may be repeated. */
  showsEveryCluster?: boolean;
  /** When no cluster is set up, the command creates the sandbox instead of failing. */
  makesSandbox?: boolean;
  /** The command works even when the config cannot be read. */
  needsNoCluster?: boolean;
  /** The command exits with a job's code, so it must not exit with 0 when its output's reader goes away. */
  exitsWithJobCode?: boolean;
  /** SORTIE_DEBUG writes no trace of it. The shell runs such a command often, which would push out useful traces. */
  isUntraced?: boolean;
  /** A number that it resolves to is the exit code. Anything else means 0. */
  action(context: Context<Flags>): Promise<unknown>;
}

/** A command that can be loaded, or a parent of further commands, such as `cluster`. */
export interface CommandEntry {
  summary: string;
  /** The heading that `sortie --help` lists it under. A top-level command without one is hidden. */
  heading?: string;
  load?(): Promise<{ default: Command }>;
  subcommands?: Record<string, CommandEntry>;
}
