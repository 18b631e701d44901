// Commands, arguments and flags, read from the help. What the help leaves out is listed here and tried.
import { newUser, type User } from '../../support/user.js';
import { cliOf } from '../releases.js';

const HIDDEN_COMMANDS = ['ssh-proxy', 'complete'];
const HIDDEN_JOB_FLAGS = [
  '--job-name',
  '--cpus-per-task',
  '--ntasks-per-node',
  '--gpus-per-node',
  '--gres',
  '-C',
  '--constraint',
  '--files',
  '--links',
  '--secrets',
  '--mounts',
];

/** Command lines whose last word is one of a fixed set, which completion lists. */
const CHOICES = [['completion'], ['convert', '--format'], ['cluster', 'add', '--preset']];

export async function observeCommands(build: string) {
  const user = await newUser({}, { cli: cliOf(build) });
  const facts = await describeCommand(user, []);
  for (const name of HIDDEN_COMMANDS) facts.push(...(await describeCommand(user, [name])));
  for (const name of ['run', 'up', 'retry']) facts.push(...(await tryHiddenFlags(user, name)));
  for (const words of CHOICES) {
    const { stdout } = await user.sortie(['complete', '--', ...words, '']);
    for (const choice of stdout.trimEnd().split('\n')) facts.push(`sortie ${words.join(' ')} takes ${choice}`);
  }
  return facts;
}

async function describeCommand(user: User, path: string[]): Promise<string[]> {
  const command = ['sortie', ...path].join(' ');
  const { stdout: help } = await user.sortie([...path, '--help']);
  const usage = help.split('\n')[0];
  if (!usage.startsWith(`Usage: ${command} `)) return [];

  const facts = [command];
  for (const [, short, long, value] of help.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)( <\S+>)?/gm)) {
    facts.push(`${command} ${long}${value ? ' VALUE' : ''}`);
    if (short) facts.push(`${command} ${short} is ${long}`);
  }
  if (!usage.includes('<command>')) return [...facts, ...describeArguments(command, usage)];

  const { stdout: subcommands } = await user.sortie(['complete', '--', ...path, '']);
  for (const name of subcommands.trimEnd().split('\n')) facts.push(...(await describeCommand(user, [...path, name])));
  return facts;
}

/** By position, since the names in the help are free to change. */
function describeArguments(command: string, usage: string) {
  const [positional, words] = usage.split('[options]')[1].split(/\[?-- /);
  const facts = words ? [`${command} takes words after --`] : [];
  for (const [index, argument] of (positional.match(/\S+/g) ?? []).entries()) {
    facts.push(`${command} takes argument ${index + 1}`);
    if (argument.startsWith('[')) facts.push(`${command} may omit argument ${index + 1}`);
    if (argument.includes('...')) facts.push(`${command} may repeat argument ${index + 1}`);
  }
  return facts;
}

/** A usage error names the first unknown flag, so the flags before that one are known. Nothing is run. */
async function tryHiddenFlags(user: User, name: string, flags = HIDDEN_JOB_FLAGS): Promise<string[]> {
  const { error } = await user.json([name, ...flags.flatMap((flag) => [flag, 'value']), '--no-such-flag']);
  const firstUnknown = /(?<![\w-])--?[a-zA-Z][\w-]*/.exec(error.message)?.[0];
  if (firstUnknown === '--no-such-flag') return flags.map((flag) => `sortie ${name} ${flag} VALUE`);
  if (!flags.includes(firstUnknown)) throw new Error(`This error names no unknown flag: ${error.message}`);
  const others = flags.filter((flag) => flag !== firstUnknown);
  return tryHiddenFlags(user, name, others);
}
