// What a flag means when it is given more than once. No value is ever dropped in silence.
import type { Command as Parser } from 'commander';
import type { Flag } from './command.js';
import { usageError } from './errors.js';

/** A flag as the user gave it, with all its values in order. */
interface GivenFlag {
  name: string;
  flag: Flag;
  values: string[];
  isGiven: boolean;
}

const longNameOf = ({ flags }: Flag): string => /--[\w-]+/.exec(flags)?.[0] ?? flags;

/** The lists fill as the parser parses. The parser itself keeps only the last value. */
export function collectValues(parser: Parser, flags: readonly Flag[]): GivenFlag[] {
  return flags.map((flag) => {
    const given: GivenFlag = { name: longNameOf(flag), flag, values: [], isGiven: false };
    parser.on(`option:${given.name.slice(2)}`, (value: string | undefined) => {
      given.isGiven = true;
      if (value !== undefined) given.values.push(value);
    });
    return given;
  });
}

/** Refuses values that contradict each other. Returns a note for each value that a later one overrides. */
export function checkRepeats(givenFlags: readonly GivenFlag[]): string[] {
  refuseOpposites(givenFlags);
  return givenFlags.flatMap((given) => {
    const { name, flag, values } = given;
    if (flag.repeatable) return overriddenEntries(given);
    const distinct = [...new Set(values)].map((value) => JSON.stringify(value));
    if (distinct.length < 2) return [];
    if (flag.lastWins) return [`${name} is given more than once. Only the last value counts.`];
    throw usageError(`${name} takes one value, and is given ${distinct.join(' and ')}.`, 'Keep one of them.');
  });
}

/** Such as `--keep --no-keep`. */
function refuseOpposites(givenFlags: readonly GivenFlag[]): void {
  const names = givenFlags.filter(({ isGiven, flag }) => isGiven && !flag.lastWins).map(({ name }) => name);
  const name = names.find((each) => names.includes(`--no-${each.slice(2)}`));
  if (name) throw usageError(`${name} and --no-${name.slice(2)} do not go together.`, 'Keep one of them.');
}

/** For flags such as `--env NAME=VALUE`. The notes leave out the values, which may be private. */
function overriddenEntries({ name, flag, values }: GivenFlag): string[] {
  if (!flag.flags.includes('=')) return [];
  const entryNames = [...new Set(values)].map((value) => value.split('=')[0]);
  const repeated = new Set(entryNames.filter((entry, at) => entryNames.indexOf(entry) < at));
  return [...repeated].map((entry) => `${name} sets ${entry} more than once. Only the last value counts.`);
}
