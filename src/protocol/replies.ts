// The forms that an operation's standard output can have.
import { type ErrorCode, SortieError } from '../core/errors.js';

export interface Reply<T> {
  decode(output: Buffer[]): T;
  /** For `outcome`: the words that bash may answer with. */
  outcomes?: readonly string[];
}

/** The codes that an operation may fail with. Bash gives one to `fail`. */
export const failureCodes = [
  'usage',
  'invalid_job',
  'not_found',
  'conflict',
  'ended',
  'image_failed',
  'slurm_unavailable',
  'refused',
  'cluster_error',
  'internal',
] as const satisfies ErrorCode[];

export const nothing: Reply<void> = { decode: () => {} };

/** The pieces as they arrived, not copied into one buffer. */
export const bytes: Reply<Buffer[]> = { decode: (output) => output };

export const text: Reply<string> = { decode: (output) => Buffer.concat(output).toString() };

export const lines = itemsEndedBy('\n');

export const nulEndedTexts = itemsEndedBy('\0');

/** One number on each line. */
export const numbers: Reply<number[]> = { decode: (output) => lines.decode(output).map(Number) };

export interface Outcome<Name extends string> {
  outcome: Name;
  /** The rest of the first line. */
  words: string[];
  /** The lines after the first. */
  body: string;
}

/** The first word says how the operation went. Bash writes it with `reply_outcome`. */
export function outcome<const Name extends string>(...outcomes: Name[]): Reply<Outcome<Name>> {
  const decode = (output: Buffer[]) => {
    const [firstLine = '', ...rest] = text.decode(output).split('\n');
    const [word, ...words] = firstLine.split(' ');
    const found = outcomes.find((name) => name === word);
    if (found === undefined) {
      throw new SortieError('cluster_error', `The cluster gave an answer that sortie does not know: ${firstLine}`, {
        hint: 'Run the command again with SORTIE_DEBUG=1, and report it with the traces.',
      });
    }
    return { outcome: found, words, body: rest.join('\n') };
  };
  return { outcomes, decode };
}

/** The answer to each of several commands: its output, then a `#status N` line. */
export const commandResults: Reply<{ ok: boolean; text: string }[]> = {
  decode: (output) =>
    [...text.decode(output).matchAll(/(.*?)\n#status (\d+)\n/gs)].map(([, answer = '', status]) => ({
      ok: status === '0',
      text: answer,
    })),
};

function itemsEndedBy(end: string): Reply<string[]> {
  const decode = (output: Buffer[]) => {
    const items = text.decode(output).split(end);
    return items.at(-1) === '' ? items.slice(0, -1) : items;
  };
  return { decode };
}
