import { CommanderError } from 'commander';
import { SortieError } from '../core/errors.js';
import type { Command, CommandEntry } from './command.js';
import { usageError } from './errors.js';
import { allFlagsOf, type LoadedCommand, loadCommand, subcommandOf } from './parser.js';
import { checkRepeats, collectValues } from './repeated-flags.js';
import { splitSbatchFlags } from './sbatch-flags.js';
import { capitalize } from './show/words.js';

export interface Invocation {
  /** Such as `cluster add`. */
  name: string;
  command: Command;
  args: string[];
  /** The words after `--`. */
  words: string[];
  flags: Record<string, unknown>;
  /** About values that later flags override. */
  notes: string[];
}

/** Resolves to undefined when the command line asks for help or the version, after printing that. */
export async function parseCommandLine(table: CommandEntry, argv: string[]): Promise<Invocation | undefined> {
  const { before, after: words } = splitAtDashes(argv);
  const ownWords = putCommandFirst(table, before);
  const loaded = await loadCommand(table, ownWords);
  const { parser, path, command } = loaded;
  const typed = ownWords.slice(path.length);
  const { own: rest, sbatch } = command?.takesSbatchFlags
    ? splitSbatchFlags(typed, parser.options)
    : { own: typed, sbatch: [] };
  const wordsAreArguments = words.length > 0 && !command?.words;
  if (!command && rest.length === 0 && wordsAreArguments) {
    throw usageError('There is no command before --.', 'To run a program on the cluster: sortie run -- PROGRAM');
  }
  const givenFlags = collectValues(parser, command ? allFlagsOf(command) : []);
  try {
    if (!command && rest.length === 0) parser.help();
    parser.parse(wordsAreArguments ? [...rest, '--', ...words] : rest, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return undefined;
    throw explainParseError(error, loaded);
  }
  if (!command) return undefined;
  return {
    name: path.join(' '),
    command,
    args: parser.args,
    words: wordsAreArguments ? [] : words,
    flags: { ...parser.opts(), ...(sbatch.length > 0 && { sbatchArgs: sbatch }) },
    notes: checkRepeats(givenFlags),
  };
}

/** The words before and after the first `--`. */
export function splitAtDashes(argv: string[]): { before: string[]; after: string[] } {
  const at = argv.includes('--') ? argv.indexOf('--') : argv.length;
  return { before: argv.slice(0, at), after: argv.slice(at + 1) };
}

/** `--on lab cluster check` becomes `cluster check --on lab`, and `help run` becomes `run --help`. */
export function putCommandFirst(table: CommandEntry, words: string[]): string[] {
  const names: string[] = [];
  const leadingFlags: string[] = [];
  const rest = [...words];
  let entry = table;
  while (entry.subcommands && rest[0] !== undefined) {
    const word = rest[0];
    const subcommand = subcommandOf(entry, word);
    if (subcommand) {
      entry = subcommand;
      names.push(...rest.splice(0, 1));
    } else if (word === '--on') {
      leadingFlags.push(...rest.splice(0, 2));
    } else if (word === '--json' || word.startsWith('--on=')) {
      leadingFlags.push(...rest.splice(0, 1));
    } else if (word === 'help') {
      rest.shift();
      leadingFlags.push('--help');
    } else {
      break;
    }
  }
  // A parent such as `cluster` takes no flags.
  return entry.subcommands ? [...names, ...rest] : [...names, ...leadingFlags, ...rest];
}

function explainParseError(error: CommanderError, { parser, command }: LoadedCommand): SortieError {
  const [problem = '', suggestion] = error.message.replace(/^error: /, '').split(/\n\((Did you mean.*)\)$/);
  const message = capitalize(problem).replace(/\.?$/, '.');
  const seeHelp = `See \`${parser.name()} --help\`.`;
  const mayLackDashes = command?.words && /excessArguments|unknownOption/.test(error.code);
  const advice = mayLackDashes ? `A command and its own options go after --. ${seeHelp}` : seeHelp;
  return new SortieError('usage', message, { hint: suggestion ?? advice });
}
