import { expect, test } from 'vitest';
import type { Entry } from '../../src/cli/command.js';
import { COMMANDS } from '../../src/cli/commands.js';
import { parserFor } from '../../src/cli/parse.js';

const JOB_FLAGS = /^Job flags.*/ms;
const COMMON_FLAGS = /^ {2}(--on <cluster>|--json|-h, --help) .*\n( {6,}.*\n)*/gm;

const INTRODUCTION = `# Commands

<!-- Made from the commands' help. To update: npx vitest run test/cli/reference.test.ts -u -->

## What all commands share

| Topic | Rule |
|---|---|
| Runs | A \`ref\` is a run id (found on any configured cluster), a name (the newest run so named) or a Slurm id (\`12\`, \`12_3\`, \`12+1\`). Names and Slurm ids are looked up on the selected cluster, or as \`CLUSTER:REF\`. Where it is optional, it means the newest run. |
| \`--on CLUSTER\` | Selects the cluster. Otherwise: the job's \`cluster\`, \`$SORTIE_CLUSTER\`, the cluster of the job that sortie runs in, the config's \`default\`, the only configured cluster, Slurm on the PATH (named \`local\`), the sandbox. |
| Several clusters | \`run --on a,b\` takes the one that can start the job first. \`ls\`, \`gpus\`, \`nodes\` and \`partitions\` cover every cluster unless \`--on\` names some. One that needs a login, or has not accepted the connection after 4 seconds, is left out with a note. |
| Output | Data goes to stdout, notes and progress to stderr. Colour and animation appear only on a terminal, and \`NO_COLOR\` is honoured. Tables fit the terminal, or \`$COLUMNS\`. |
| \`--json\` | \`run\`, \`up\` and \`retry\` print one run, and a followed log goes to stderr. \`ls\`, \`status\`, \`wait\`, \`cancel\`, \`rm\`, \`results\` and the inventories print an array; \`ls --watch\` prints one a line. Errors are \`{"error":{"code","message","hint"}}\` on stdout. \`logs\` prints the log as it is. |

| Exit code | Meaning |
|---|---|
| The job's own | \`run\`, \`retry\`, \`wait\` and \`exec\`; of several, the first failure |
| 1 | The job failed without a code of its own |
| 2 | Bad usage or input, also a request that Slurm refuses |
| 124 | The job's time limit, or \`--timeout\` |
| 125 | Any other failure of sortie's. \`SORTIE_DEBUG=1\` shows where it arose |
| 130 | The job was cancelled, or Ctrl-C |
| 137 | The job ran out of memory |
| 141 | The reader of the output of \`run\`, \`retry\`, \`wait\` or \`exec\` went away |
`;

const block = (text: string) => `\`\`\`text\n${text.trim()}\n\`\`\`\n`;
const helpOf = async (...path: string[]) => (await parserFor(path)).parser.helpInformation();

const pathsOf = (entries: [string, Entry][]): string[][] =>
  entries.flatMap(([name, { subcommands }]) =>
    subcommands ? pathsOf(Object.entries(subcommands)).map((path) => [name, ...path]) : [[name]],
  );

test('docs/commands.md is what the help says', async () => {
  const sections = pathsOf(Object.entries(COMMANDS).filter(([, { group }]) => group)).map(async (path) => {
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
