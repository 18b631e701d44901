import { CommanderError, Option, Command as Parser } from 'commander';
import { SortieError } from '../errors.js';
import type { Command, Entry, Flag } from './command.js';
import { COMMANDS } from './commands.js';
import { VERSION } from './version.js';

export interface Invocation {
  command: Command;
  args: string[];
  words: string[];
  flags: Record<string, unknown>;
}

const COMMON_FLAGS: readonly Flag[] = [
  { flags: '--on <cluster>', description: 'the cluster to use; several with commas between' },
  { flags: '--json', description: 'print JSON, errors too' },
];

const EPILOGUE = `
Try it:  sortie run -- hostname
Every command takes --on CLUSTER and --json. More with: sortie COMMAND --help`;

/** What the command line asks for; undefined when that was help or the version, which are printed by now. */
export async function parseCommandLine(argv: string[]): Promise<Invocation | undefined> {
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const head = commandFirst(argv.slice(0, end));
  const words = argv.slice(end + 1);
  const { parser, path, command } = await parserFor(head);
  const rest = head.slice(path.length);
  try {
    if (!command && !rest.length) parser.help();
    parser.parse(command?.words || !words.length ? rest : [...rest, '--', ...words], { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return undefined;
    throw usageError(error, path, command);
  }
  return command && { command, args: parser.args, words, flags: parser.opts() };
}

/** The parser of the command that the first words name. */
export async function parserFor(words: readonly string[]) {
  const path: string[] = [];
  let entry: Entry = { summary: 'Run work on any Slurm cluster from a laptop or a login node', subcommands: COMMANDS };
  for (const word of words) {
    if (!entry.subcommands || !Object.hasOwn(entry.subcommands, word)) break;
    entry = entry.subcommands[word] as Entry;
    path.push(word);
  }
  const command = (await entry.load?.())?.default;
  const sentence = `${entry.summary.charAt(0).toUpperCase()}${entry.summary.slice(1)}.`;
  const parser = new Parser(['sortie', ...path].join(' '))
    .description([sentence, command?.details].filter(Boolean).join('\n\n'))
    .helpOption('-h, --help', 'show this help')
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  if (command) declare(parser, command);
  else listSubcommands(parser, entry, path.length === 0);
  return { parser, path, command, entry };
}

function declare(parser: Parser, command: Command): void {
  const usage = ['[options]', ...(command.arguments ?? []), command.words];
  parser.usage(usage.filter(Boolean).join(' '));
  for (const argument of command.arguments ?? []) parser.argument(argument);
  const add = ({ flags, description, hidden, repeatable }: Flag, heading: string) => {
    const option = new Option(flags, description + (repeatable ? ' (repeatable)' : ''));
    if (repeatable) option.argParser((value, earlier: string[] = []) => [...earlier, value]);
    parser.addOption(option.hideHelp(hidden === true).helpGroup(heading));
  };
  for (const each of [...(command.flags ?? []), ...COMMON_FLAGS]) add(each, 'Options:');
  for (const each of command.jobFlags ?? []) add(each, 'Job flags, which beat the keys of the same names in files:');
}

function listSubcommands(parser: Parser, { subcommands = {} }: Entry, isTop: boolean): void {
  parser.usage('<command> [options]').helpCommand(false);
  if (isTop) parser.version(VERSION, '-V, --version', 'show the version').addHelpText('after', EPILOGUE);
  parser.configureHelp({ subcommandTerm: (each) => each.name() });
  for (const [name, { summary, group }] of Object.entries(subcommands)) {
    const listed = parser.command(name, { hidden: isTop && !group }).summary(summary);
    if (group) listed.helpGroup(group);
  }
}

/** `--on lab cluster check` is `cluster check --on lab`, and `help run` is `run --help`. */
export function commandFirst(words: string[]): string[] {
  const names: string[] = [];
  const moved: string[] = [];
  let level: Entry['subcommands'] = COMMANDS;
  let at = 0;
  for (; level && at < words.length; at++) {
    const word = words[at] ?? '';
    if (word === '--on') moved.push(...words.slice(at, ++at + 1));
    else if (word === '--json' || word.startsWith('--on=')) moved.push(word);
    else if (word === 'help') moved.push('--help');
    else if (!Object.hasOwn(level, word)) break;
    else {
      names.push(word);
      level = level[word]?.subcommands;
    }
  }
  return [...names, ...(level ? [] : moved), ...words.slice(at)];
}

function usageError(error: CommanderError, path: string[], command: Command | undefined): SortieError {
  const [message = '', suggestion] = error.message.replace(/^error: /, '').split(/\n\((Did you mean.*)\)$/);
  const isStray = command?.words && /excessArguments|unknownOption/.test(error.code);
  const help = `See \`${['sortie', ...path].join(' ')} --help\`.`;
  return new SortieError('usage', `${message.charAt(0).toUpperCase()}${message.slice(1).replace(/\.?$/, '.')}`, {
    hint: suggestion ?? (isStray ? `A command and its own options go after --. ${help}` : help),
  });
}
