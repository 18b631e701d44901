// What run, up and retry share.
import type { SubmitOptions } from '../client/api.js';
import { parseMemory } from '../spec/units.js';
import { type Context, type Flag, flag } from './command.js';
import { ifInterrupted } from './exit.js';
import { showTransfer } from './show/progress.js';
import { parsed } from './values.js';

export type SubmitFlags = {
  detach?: boolean;
  format?: string;
  dotenv?: string[];
  maxUpload?: string;
};

export const DETACH = flag('-d, --detach', 'print the run id and return');
export const DOTENV: Flag = { ...flag('--dotenv <file>', 'read variables and secrets from a file'), repeatable: true };
export const FORMAT = flag(
  '--format <format>',
  "the file's format, if not recognised: sortie, sbatch, skypilot or oumi",
);
export const SUBMIT_FLAGS = [
  FORMAT,
  DOTENV,
  flag('--max-upload <size>', "raise the limit of 1G on the project's size"),
];

export function submitOptions({ flags, words, signal }: Context<SubmitFlags>, file?: string): SubmitOptions {
  return {
    file,
    args: words,
    format: flags.format,
    dotenv: flags.dotenv,
    maxUploadBytes: parsed('--max-upload', flags.maxUpload, (size) => parseMemory(size) * 1024 ** 2),
    onProgress: showTransfer,
    signal,
  };
}

export const explainInterruptedSubmission = ifInterrupted(
  'Interrupted while submitting.',
  'Either the whole run was submitted or none of it: `sortie ls` shows which.',
);
