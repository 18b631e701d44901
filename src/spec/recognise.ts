import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { SortieError } from '../errors.js';
import { jobShape } from './job-shape.js';
import { objectOrigin, Spot } from './origin.js';
import { choice, fold, isMap } from './shape.js';
import { readTextFile } from './text-file.js';
import type { YamlDocument } from './yaml.js';

export type Recognised = { text: string } & (
  | { format: 'sortie'; document: YamlDocument }
  | { format: 'sbatch' }
  | { format: 'oumi'; document: YamlDocument }
  | { format: 'skypilot'; documents: YamlDocument[] }
);

const INTERPRETERS: Record<string, string> = { py: 'python', js: 'node', mjs: 'node', r: 'Rscript', jl: 'julia' };
const OUMI_KEYS = ['workingdir', 'storagemounts', 'user'];
const SKY_KEYS = [
  'resources',
  'numnodes',
  'envs',
  'filemounts',
  'service',
  'pool',
  'volumes',
  'config',
  'eventcallback',
];
const SHARED_KEYS = ['name', 'workdir', 'setup', 'run', 'secrets'];

/** Reads a FILE and tells its format by content, unless `stated`. `label` is its name in messages. */
export async function recognise(path: string, label: string, stated?: string): Promise<Recognised> {
  const formatSpot = new Spot(objectOrigin('usage', '--format'));
  const wanted =
    stated && choice('sortie', 'sbatch', 'skypilot', 'oumi').read(stated.replace(/^sky$/, 'skypilot'), formatSpot);
  const extension = /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? '';
  const interpreter = !wanted && Object.hasOwn(INTERPRETERS, extension) ? INTERPRETERS[extension] : undefined;
  const asCommand = (program: string) => `To run it as a command: sortie run -- ${program} ${label}`;
  const text = interpreter && !existsSync(path) ? '' : readTextFile(path, label, 'invalid_job');
  const hasDirectives = /^#SBATCH/m.test(text);
  if (interpreter && !hasDirectives) {
    throw new SortieError('usage', `${label} is a program, not a job file.`, { hint: asCommand(interpreter) });
  }
  const looksLikeScript = text.startsWith('#!') || /^(sh|bash|sbatch|slurm)$/.test(extension) || hasDirectives;
  if (wanted === 'sbatch' || (!wanted && looksLikeScript && !/^(ya?ml|json)$/.test(extension))) {
    if (text.startsWith('#!')) return { format: 'sbatch', text };
    throw new SortieError('invalid_job', `${label}:1: A batch script starts with #! and its interpreter.`, {
      hint: `Make #!/bin/bash its very first line. ${asCommand('bash')}`,
    });
  }

  const { onlyDocument, parseYaml } = await import('./yaml.js');
  const documents = parseYaml(text, label, 'invalid_job');
  if (!documents.length && !/^sortie\.ya?ml$/.test(basename(path))) {
    throw new SortieError('invalid_job', `${label} is empty.`, {
      hint: 'A job file needs a line like `run: python train.py`.',
    });
  }
  const format = wanted || yamlFormat(documents);
  if (format === 'skypilot') return { format, text, documents };
  const document = onlyDocument(documents, label, 'invalid_job');
  if (!isMap(document.value)) {
    throw new SortieError('invalid_job', `${label} is neither a job file nor a batch script.`, {
      hint: 'A job file has lines like `run: python train.py`; a batch script starts with #!. A command goes after --.',
    });
  }
  return { format, text, document };
}

/** By the keys that only one format has. A tie is sortie's. */
function yamlFormat(documents: YamlDocument[]): 'sortie' | 'skypilot' | 'oumi' {
  const maps = documents.map(({ value }) => value).filter(isMap);
  const keys = maps.flatMap((map) => Object.keys(map).map(fold));
  const among = (names: string[]) => keys.filter((key) => names.includes(key)).length;
  const own = among(Object.keys(jobShape.schema.properties as object).map(fold)) - among(SHARED_KEYS);
  const skyForms = maps.filter(({ secrets, workdir }) => isMap(secrets) || (isMap(workdir) && 'url' in workdir)).length;
  if (among(SKY_KEYS) + among(OUMI_KEYS) + skyForms + (maps.length > 1 ? 1 : 0) <= own) return 'sortie';
  if (maps.length > 1) return 'skypilot';
  const { resources, setup, run, workdir } = maps[0] ?? {};
  const directives = [setup, run].some((text) => typeof text === 'string' && /^#SBATCH/m.test(text));
  if (isMap(resources) && resources.cloud && (among(OUMI_KEYS) || (directives && !workdir))) return 'oumi';
  if (among(OUMI_KEYS)) return resources ? 'oumi' : 'sortie';
  return 'skypilot';
}
