// What a job runs, as one text for people to read.
import { SCRIPT_FOR_WORDS } from '../spec/job-command.js';
import type { Command, Job } from '../spec/types.js';

/** Every listing carries a run's command, so a long script is cut there. */
const LISTED_LENGTH = 2000;

/**
 * The command as a shell would take it. That of a batch script is its lines without the comments.
 * A job with groups has a line for each. Undefined if the job has no command of its own.
 */
export function commandOfJob({ run, script, groups = {} }: Job): string | undefined {
  if (script?.text === SCRIPT_FOR_WORDS) return asText(script.args ?? []);
  if (script) {
    const lines = script.text.split('\n').filter((line) => !/^\s*(#|$)/.test(line));
    const args = script.args?.length ? [`set -- ${asText(script.args)}`] : [];
    return [...args, ...lines].join('\n') || undefined;
  }
  const ofGroups = Object.entries(groups).map(([name, group]): Labelled => [name, group.run && asText(group.run)]);
  if (ofGroups.length === 0) return run && asText(run);
  return labelledCommands([...ofGroups, ['controller', run && asText(run)]]);
}

export function listedCommandOf(job: Job): string | undefined {
  const command = commandOfJob(job);
  return command && command.length > LISTED_LENGTH ? `${command.slice(0, LISTED_LENGTH)}…` : command;
}

type Labelled = [name: string, command: string | undefined];

/** `NAME: COMMAND` for each that has one. A command's further lines are indented. */
export function labelledCommands(commands: readonly Labelled[]): string | undefined {
  const lines = commands.flatMap(([name, command]) => (command ? `${name}: ${command.replaceAll('\n', '\n  ')}` : []));
  return lines.join('\n') || undefined;
}

const asText = (command: Command): string =>
  typeof command === 'string' ? command.trimEnd() : command.map(quoteWord).join(' ');

export function quoteWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
