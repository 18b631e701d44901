// The flags and options that `run`, `up` and `retry` share.
import type { SubmitOptions } from '../api/types.js';
import { parseMemory } from '../spec/units.js';
import { type Context, flag, overridableFlag, repeatableFlag } from './command.js';
import { explainInterruption } from './errors.js';
import { parseFlag } from './flag-values.js';
import { showTransfer } from './show/progress.js';

export type SubmitFlags = {
  detach?: boolean;
  format?: string;
  sbatchArgs?: string[];
  dotenv?: string[];
  maxUpload?: string;
  rebuild?: boolean;
  sync?: boolean;
};

export const DETACH = flag('-d, --detach', 'print the run id and return, without following the job');
export const DOTENV = repeatableFlag('--dotenv <file>', 'read variables and secrets from a file');
export const REBUILD = flag(
  '--rebuild',
  'build the setup and the image anew, as after a purge; other runs keep theirs',
);
export const FORMAT = flag(
  '--format <format>',
  "the file's format, if sortie does not recognise it: sortie, sbatch, skypilot or oumi",
);
export const SUBMIT_FLAGS = [
  FORMAT,
  DOTENV,
  REBUILD,
  flag('--sync', 'with --workdir remote:PATH, first bring that folder up to date with the project'),
  overridableFlag('--max-upload <size>', 'the largest project to upload; the default is 1G'),
];

export function submitOptions({ flags, words, signal }: Context<SubmitFlags>, file?: string): SubmitOptions {
  return {
    file,
    args: words,
    format: flags.format,
    sbatchArgs: flags.sbatchArgs,
    dotenv: flags.dotenv,
    rebuild: flags.rebuild,
    sync: flags.sync,
    maxUploadBytes: parseFlag('--max-upload', flags.maxUpload, (size) => parseMemory(size) * 1024 ** 2),
    onProgress: showTransfer,
    signal,
  };
}

export const explainInterruptedSubmission = explainInterruption(
  'Interrupted while submitting.',
  'Either the whole run was submitted or none of it: `sortie ls` shows which.',
);
