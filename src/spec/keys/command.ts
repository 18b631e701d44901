// The keys for what a job runs.

import { optionsToSend, sbatchShape } from '../sbatch/option-shape.js';
import { list, object } from '../validation/collections.js';
import { line, literal, text, trueOrFalse } from '../validation/scalars.js';
import { described, either, named, refine, withType } from '../validation/shape.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';
import { checkTaskCount } from '../validation/task-count.js';
import { jobKey } from './declaration.js';

export type CommandSpec = { text: string } | { words: string[] };

export interface ScriptSpec {
  text: string;
  fileName?: string;
  jobName?: string;
  args: string[];
  array?: { indices: number[] };
  /** Slurm file name patterns. */
  stdout?: string;
  stderr?: string;
  stdin?: string;
  /** Add to `stdout` and `stderr` files that exist, instead of emptying them. */
  append?: boolean;
  /** The sbatch options of the second and later components of a heterogeneous job. */
  components: Record<string, string | true>[];
}

const commandWords = refine(list(literal), (words, where) => {
  if (!words[0]) throw where.error('The command is empty.', 'Start it with the name of a program.');
  return words;
});

const command = named(
  'Command',
  'Bash text, or a list of words that reach the program with no shell between.',
  either({ scalar: text, list: commandWords }),
);

const scriptText = refine(text, (value, where) => {
  if (value.startsWith('#!')) return value;
  throw where.error('A batch script starts with #! and its interpreter.', 'Make #!/bin/bash its first line.');
});

const fileName = refine(line, (value, where) => {
  if (!/\/|^\.\.?$/.test(value)) return value;
  throw where.error(`${quoted(value)} is not the name of a file.`, 'Leave out its folder.');
});

const arrayIndices = refine(withType('string | number', line), (value, where) => {
  parseArrayIndices(value, where);
  return value;
});

const batchScript = named(
  'BatchScript',
  'A script that runs as under `sbatch`: once, by its own interpreter, free to call `srun`.',
  object(
    {
      text: described('Starts with #!. Its #SBATCH lines are only comments here.', scriptText),
      fileName: described('The name of its file, which errors and `squeue` show.', fileName),
      jobName: described("Slurm's name for the job, if that is not the run's. It is SLURM_JOB_NAME.", line),
      args: list(literal),
      array: described("Task indices in Slurm's form: 0-9, or 1,3,10-20:2.", arrayIndices),
      output: described('A Slurm file name pattern, as are error and input.', line),
      error: line,
      input: line,
      append: described('Add to output and error files that exist, instead of emptying them.', trueOrFalse),
      components: described(
        'The sbatch options of the second and later components of a heterogeneous job.',
        list(sbatchShape),
      ),
    },
    { required: ['text'] },
  ),
);

export const COMMAND_KEYS = {
  run: jobKey({
    help: 'The command: bash text or a list of words. It runs once per rank on every node.',
    shape: command,
    resolve: (run): CommandSpec => (typeof run === 'string' ? { text: run } : { words: [...run] }),
    replaces: ['script'],
    belongsToCommand: true,
    mistakenNames: ['command', 'cmd'],
  }),

  once: jobKey({
    help: 'Run the command once, on the first node. Otherwise it runs once per rank.',
    shape: trueOrFalse,
    flags: [{ usage: '--once' }],
    belongsToCommand: true,
  }),

  script: jobKey({
    help: 'A batch script, in place of run. It runs as sbatch would run it.',
    shape: batchScript,
    resolve: (
      { args = [], array, output, error, input, append, components = [], ...others },
      { where },
    ): ScriptSpec => ({
      ...others,
      args: [...args],
      array: array === undefined ? undefined : { indices: parseArrayIndices(array, where.at('array')) },
      stdout: output,
      stderr: error,
      stdin: input,
      append,
      components: components.map(optionsToSend),
    }),
    replaces: ['run', 'once', 'ranks'],
    belongsToCommand: true,
  }),
};

/** The indices of Slurm's `0-9`, `1,3` or `0-15:4`, in order. */
function parseArrayIndices(text: string, where: SourceLocation): number[] {
  const indices = new Set<number>();
  for (const range of text.replace(/^\[(.*)\]$/, '$1').split(',')) {
    const [, first, last = first, step = '1'] = /^(\d{1,9})(?:-(\d{1,9})(?::(\d+))?)?$/.exec(range.trim()) ?? [];
    if (first === undefined || Number(last) < Number(first) || Number(step) < 1) {
      throw where.error(`${quoted(text)} is not a list of array indices.`, 'Write it like 0-9, 1,3,5 or 0-15:4.');
    }
    checkTaskCount(indices.size + Math.floor((Number(last) - Number(first)) / Number(step)) + 1, where);
    for (let index = Number(first); index <= Number(last); index += Number(step)) indices.add(index);
  }
  return [...indices].sort((a, b) => a - b);
}
