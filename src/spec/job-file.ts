import { dirname } from 'node:path';
import { SortieError } from '../errors.js';
import { type Layer, readLayer } from './layers.js';
import { readTextFile } from './text-file.js';

export interface FileOptions {
  cwd: string;
  format?: string;
  onNote?: (text: string) => void;
}

const INTERPRETERS: Record<string, string> = { py: 'python', js: 'node', mjs: 'node', r: 'Rscript', jl: 'julia' };

/** Reads a job file. `label` is its name in messages. */
export async function readJobFile(path: string, label: string, _options: FileOptions): Promise<Layer> {
  const interpreter = INTERPRETERS[/\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? ''];
  if (interpreter) {
    throw new SortieError('usage', `${label} is a program, not a job file.`, {
      hint: `To run it: sortie run -- ${interpreter} ${label}`,
    });
  }
  const text = readTextFile(path, label, 'invalid_job');
  const { onlyDocument, parseYaml } = await import('./yaml.js');
  const { value, origin } = onlyDocument(parseYaml(text, label, 'invalid_job'), label, 'invalid_job');
  return readLayer(value, origin, dirname(path));
}
