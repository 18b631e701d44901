import { convertFile } from '../../spec/convert.js';
import { errorColors } from '../colors.js';
import type { Command } from '../command.js';
import { withoutEscapes } from '../escapes.js';
import { FORMAT } from '../submission.js';
import { note, printJson, printToStderr, write } from '../terminal.js';

export default {
  arguments: ['<file>'],
  details: 'A setting that sortie has no equivalent for is kept as a comment, with a warning.',
  flags: [FORMAT],
  needsNoCluster: true,
  async action({ args: [file = ''], flags }) {
    const { text, problems } = await convertFile(file, { format: flags.format, onNote: note });
    await (flags.json ? printJson({ text, problems }) : write(text));
    for (const problem of problems) printToStderr(`${errorColors.yellow('Not converted:')} ${withoutEscapes(problem)}`);
  },
} satisfies Command<{ format?: string }>;
