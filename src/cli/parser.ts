// Turns an entry of the command table into a commander parser, which also writes the help.
import { Option, Command as Parser } from 'commander';
import { VERSION } from '../core/version.js';
import { type Command, type CommandEntry, type Flag, flag, overridableFlag, repeatableFlag } from './command.js';
import { capitalize } from './show/words.js';

const JOB_FLAGS_HEADING = 'Job flags (each overrides the key of the same name in a job file):';

const EPILOGUE = `
Try it:  sortie run -- hostname
Every command takes --on CLUSTER and --json. For details: sortie COMMAND --help`;

export interface LoadedCommand {
  /** The words that name it, such as `cluster add`. */
  path: string[];
  /** Undefined when the words stop at a parent, such as `cluster`. */
  command: Command | undefined;
  parser: Parser;
}

/** Loads the command that the first words name. */
export async function loadCommand(table: CommandEntry, words: readonly string[]): Promise<LoadedCommand> {
  const path: string[] = [];
  let entry = table;
  for (const word of words) {
    const subcommand = subcommandOf(entry, word);
    if (!subcommand) break;
    entry = subcommand;
    path.push(word);
  }
  const command = (await entry.load?.())?.default;
  const paragraphs = [`${capitalize(entry.summary)}.`, command?.details].filter(Boolean);
  const parser = new Parser(['sortie', ...path].join(' '))
    .description(paragraphs.join('\n\n'))
    .helpOption('-h, --help', 'show this help')
    .exitOverride()
    // sortie reports usage errors itself, so that --json covers them.
    .configureOutput({ writeErr: () => {} });
  if (command) declareCommand(parser, command);
  else declareSubcommands(parser, entry, path.length === 0);
  return { path, command, parser };
}

export function subcommandOf({ subcommands = {} }: CommandEntry, word: string): CommandEntry | undefined {
  return Object.hasOwn(subcommands, word) ? subcommands[word] : undefined;
}

export const allFlagsOf = (command: Command): Flag[] => [...ordinaryFlagsOf(command), ...(command.jobFlags ?? [])];

function ordinaryFlagsOf({ flags = [], showsEveryCluster }: Command): Flag[] {
  const clusterFlag = showsEveryCluster ? repeatableFlag : overridableFlag;
  return [
    ...flags,
    clusterFlag('--on <cluster>', 'the cluster to use, or several separated by commas'),
    flag('--json', 'print the result or the error as JSON'),
  ];
}

function declareCommand(parser: Parser, command: Command): void {
  const { arguments: args = [], words, jobFlags = [] } = command;
  parser.usage(['[options]', ...args, words].filter(Boolean).join(' '));
  for (const argument of args) parser.argument(argument);
  for (const each of ordinaryFlagsOf(command)) parser.addOption(optionFor(each).helpGroup('Options:'));
  for (const each of jobFlags) parser.addOption(optionFor(each).helpGroup(JOB_FLAGS_HEADING));
}

function optionFor({ flags, description, hidden = false, repeatable }: Flag): Option {
  const option = new Option(flags, repeatable ? `${description} (repeatable)` : description);
  if (repeatable) option.argParser((value, earlier: string[] = []) => [...earlier, value]);
  return option.hideHelp(hidden);
}

function declareSubcommands(parser: Parser, { subcommands = {} }: CommandEntry, isTopLevel: boolean): void {
  parser.usage('<command> [options]').helpCommand(false);
  if (isTopLevel) parser.version(VERSION, '-V, --version', 'show the version').addHelpText('after', EPILOGUE);
  parser.configureHelp({ subcommandTerm: (each) => each.name() });
  for (const [name, { summary, heading }] of Object.entries(subcommands)) {
    const listed = parser.command(name, { hidden: isTopLevel && !heading }).summary(summary);
    if (heading) listed.helpGroup(heading);
  }
}
