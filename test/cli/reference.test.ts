import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { CommandEntry } from '../../src/cli/command.js';
import { commandTable } from '../../src/cli/command-table.js';
import { loadCommand } from '../../src/cli/parser.js';

const INTRODUCTION = readFileSync(new URL('reference-introduction.md', import.meta.url), 'utf8');
const JOB_FLAGS = /^Job flags.*/ms;
const COMMON_FLAGS = /^ {2}(--on <cluster>|--json|-h, --help) .*\n( {6,}.*\n)*/gm;

const block = (text: string) => `\`\`\`text\n${text.trim()}\n\`\`\`\n`;
const helpOf = async (...path: string[]) => (await loadCommand(commandTable, path)).parser.helpInformation();

const pathsOf = (entries: [string, CommandEntry][]): string[][] =>
  entries.flatMap(([name, { subcommands }]) =>
    subcommands ? pathsOf(Object.entries(subcommands)).map((path) => [name, ...path]) : [[name]],
  );

test('docs/commands.md is what the help says', async () => {
  const listed = Object.entries(commandTable.subcommands).filter(([, { heading }]) => heading);
  const sections = pathsOf(listed).map(async (path) => {
    const help = await helpOf(...path);
    const own = help
      .replace(JOB_FLAGS, '')
      .replace(COMMON_FLAGS, '')
      .replace(/Options:\s*$/, '');
    const more = JOB_FLAGS.test(help) ? '\nIt also takes the [job flags](#job-flags).\n' : '';
    return `## ${path.join(' ')}\n\n${block(own)}${more}`;
  });
  const jobFlags = `## Job flags\n\n${block(JOB_FLAGS.exec(await helpOf('run'))[0])}`;
  const page = [INTRODUCTION, ...(await Promise.all(sections)), jobFlags].join('\n');
  await expect(page).toMatchFileSnapshot('../../docs/commands.md');
});
