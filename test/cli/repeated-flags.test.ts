import { describe, expect, test } from 'vitest';
import type { CommandEntry } from '../../src/cli/command.js';
import { commandTable } from '../../src/cli/command-table.js';
import { parseCommandLine } from '../../src/cli/parse.js';
import { loadCommand } from '../../src/cli/parser.js';
import { newUser } from '../support/user.js';

const parse = (...words: string[]) => parseCommandLine(commandTable, words);

const pathsOf = ({ subcommands }: CommandEntry): string[][] =>
  subcommands
    ? Object.entries(subcommands).flatMap(([name, each]) => pathsOf(each).map((path) => [name, ...path]))
    : [[]];

describe.each(pathsOf(commandTable).map((path) => [path.join(' '), path] as const))('%s', async (_, path) => {
  const { parser } = await loadCommand(commandTable, path);
  const required = parser.registeredArguments.filter((each) => each.required).map(() => 'word');

  test('no value of a repeated flag is dropped in silence', async () => {
    const takingValues = parser.options.filter((option) => !option.isBoolean() && !option.negate);
    expect(takingValues).not.toEqual([]);
    for (const option of takingValues) {
      const words = [...path, ...required, option.short ?? option.long, 'a=1', `${option.long}=b=2`];
      const outcome = await parse(...words).catch((error) => error);
      const value = outcome.flags?.[option.attributeName()];
      if (outcome instanceof Error) {
        expect(outcome, option.long).toMatchObject({
          code: 'usage',
          message: expect.stringMatching(/"a=1" and "b=2"/),
        });
      } else if (value === 'b=2') {
        expect(outcome.notes, option.long).toEqual([expect.stringContaining(option.long)]);
      } else {
        expect([value, outcome.notes], option.long).toEqual([['a=1', 'b=2'], []]);
      }
      expect((await parse(...path, ...required, option.long, 'a=1', option.long, 'a=1')).notes).toEqual([]);
    }
  });

  test('no further argument is dropped in silence', async () => {
    const words = [...parser.registeredArguments.map(() => 'word'), 'extra'];
    const parsing = parse(...path, ...words);
    if (parser.registeredArguments.at(-1)?.variadic) expect((await parsing).args).toEqual(words);
    else await expect(parsing).rejects.toThrow(/Too many arguments/);
  });
});

test('a wrapper may override a setting, but not what a command acts on', async () => {
  expect(await parse('--on', 'a', 'run', '-t', '1h', '--time', '2h', '--on', 'b')).toMatchObject({
    flags: { time: '2h', on: 'b' },
    notes: [expect.stringContaining('--on'), expect.stringContaining('--time')],
  });
  await expect(parse('rm', '--older-than', '30d', '--older-than', '1d')).rejects.toThrow(/takes one value/);
  expect((await parse('ls', '--on', 'a', '--on', 'b')).flags.on).toEqual(['a', 'b']);
});

test.each(['--env', '--mount', '--file', '--link', '--sbatch'])('%s notes a name that it sets twice', async (flag) => {
  const { notes } = await parse('run', flag, 'a=private', flag, 'b=1', flag, 'a=other');
  expect(notes).toEqual([`${flag} sets a more than once. Only the last value counts.`]);
});

test('the notes reach stderr', async () => {
  const user = await newUser();
  const { stderr } = await user.sortie(['wait', '--timeout', '1s', '--timeout', '2s']);
  expect(stderr).toContain('--timeout is given more than once');
});

test('words without a command are refused', async () => {
  await expect(parse('--', 'hostname')).rejects.toThrow(/no command before --/);
});
