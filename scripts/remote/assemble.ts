// Joins a shell file and those that it sources into one program.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { generateProtocol } from './generate.js';

export interface Line {
  /** Relative to the first file's folder. */
  file: string;
  number: number;
  text: string;
}

/** It is on no disk. */
export const GENERATED_FILE = 'protocol.generated.sh';

/** Replaces each unindented `source ./FILE.sh` by that file's lines. The name `*.sh` stands for a whole folder. */
export function assemble(path: string): Line[] {
  const folder = dirname(path);

  function linesOf(file: string): Line[] {
    if (basename(file) === '*.sh') {
      const names = readdirSync(join(folder, dirname(file))).filter((name) => name.endsWith('.sh'));
      return names.sort().flatMap((name) => linesOf(join(dirname(file), name)));
    }
    const content = file === GENERATED_FILE ? generateProtocol() : readFileSync(join(folder, file), 'utf8');
    return content
      .trimEnd()
      .split('\n')
      .flatMap((text, index) => {
        const sourced = /^source (\.\.?\/\S+\.sh)$/.exec(text)?.[1];
        return sourced ? linesOf(join(dirname(file), sourced)) : [{ file, number: index + 1, text }];
      });
  }

  return linesOf(basename(path));
}

export const withoutComments = (lines: Line[]): Line[] => lines.filter(({ text }) => !/^\s*#(?!!)/.test(text));

/** One line of a check's output. */
export const problemAt = (line: Line, text: string): string => `remote/${line.file}:${line.number}: ${text}`;
