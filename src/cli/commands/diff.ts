import { colors } from '../colors.js';
import type { Command } from '../command.js';
import { withoutEscapes } from '../escapes.js';
import { find } from '../find-runs.js';
import { showTransfer } from '../show/progress.js';
import { taskFlag } from '../tasks.js';
import { note, printJson, write } from '../terminal.js';

export default {
  arguments: ['<ref>', '[ref2]'],
  details:
    'It compares the code that was frozen at submission, uncommitted changes included, and the settings of two runs. ' +
    'With one ref, it shows what has changed in the working tree since that run.',
  flags: [taskFlag('compare')],
  async action(context) {
    const { args, flags, signal } = context;
    const [{ run }, second] = await Promise.all([
      find(context, args[0]),
      args[1] === undefined ? undefined : find(context, args[1]),
    ]);
    const other = second?.run;
    const diff = await run.diff(other, { task: flags.task, onProgress: showTransfer, signal });
    if (flags.json) return printJson(diff);
    if (diff.text) return write(process.stdout.isTTY ? colored(diff.text) : diff.text);
    if (other) return note(`${run.id} and ${other.id} have the same code and settings.`);
    return note(`The working tree has the same code as ${run.id}.`);
  },
} satisfies Command<{ task?: string[] }>;

function colored(patch: string): string {
  const lines = patch.split('\n').map(withoutEscapes);
  return lines.map((line) => colorOf(line)(line)).join('\n');
}

function colorOf(line: string): (text: string) => string {
  if (/^(diff |# |(---|\+\+\+) "?([ab]\/|\/dev\/null))/.test(line)) return colors.bold;
  return { '+': colors.green, '-': colors.red, '@': colors.cyan }[line.charAt(0)] ?? String;
}
