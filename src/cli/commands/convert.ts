import { convertFile } from '../../spec/convert.js';
import type { Command } from '../command.js';
import { FORMAT } from '../submission.js';
import { errorColors, note, printJson, say, withoutEscapes, write } from '../terminal.js';

export default {
  arguments: ['<file>'],
  details: 'A part that has no equal is kept as a comment, with a warning.',
  flags: [FORMAT],
  needsNoCluster: true,
  async action({ args: [file = ''], flags }) {
    const { text, problems } = await convertFile(file, { format: flags.format, onNote: note });
    await (flags.json ? printJson({ text, problems }) : write(text));
    for (const problem of problems) say(`${errorColors.yellow('Not converted:')} ${withoutEscapes(problem)}`);
  },
} satisfies Command<{ format?: string }>;
