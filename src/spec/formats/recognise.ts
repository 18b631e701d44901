import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { SortieError } from '../../core/errors.js';
import { JOB_KEYS } from '../keys/index.js';
import { readTextFile, textOfFile } from '../text/text-file.js';
import type { YamlDocument } from '../text/yaml.js';
import { isMap, normalizeWord } from '../validation/plain-data.js';
import { choice } from '../validation/scalars.js';
import { objectOrigin, SourceLocation } from '../validation/source-location.js';
import type { ClusterFile } from './conversion.js';

export type Recognised = { text: string } & (
  | { format: 'sortie'; document: YamlDocument }
  | { format: 'sbatch' }
  | { format: 'oumi'; document: YamlDocument }
  | { format: 'skypilot'; documents: YamlDocument[] }
);

/** By file extension, to answer `sortie run train.py` with the command that was meant. */
const INTERPRETERS: Record<string, string> = { py: 'python', js: 'node', mjs: 'node', r: 'Rscript', jl: 'julia' };
// Top-level keys, in normalized form, that tell the formats apart.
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
  'managedsecrets',
];
const SHARED_KEYS = ['name', 'workdir', 'setup', 'run', 'secrets'];

/** Reads a file and tells its format from its content, unless the user `stated` one. `label` is its name in messages. */
export async function recognise(path: string, label: string, stated?: string): Promise<Recognised> {
  const formatLocation = new SourceLocation(objectOrigin('usage', '--format'));
  const wanted =
    stated && choice('sortie', 'sbatch', 'skypilot', 'oumi').read(stated.replace(/^sky$/, 'skypilot'), formatLocation);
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

  const { onlyDocument, parseYaml } = await import('../text/yaml.js');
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

/** Only a batch script can be run from the cluster. The other formats name local files. */
export function asClusterScript({ content }: ClusterFile, label: string): Recognised {
  const text = textOfFile(content, label, 'invalid_job');
  if (text.startsWith('#!')) return { format: 'sbatch', text };
  throw new SortieError('invalid_job', `${label}:1: A batch script starts with #! and its interpreter.`, {
    hint: `Only a batch script can be run from the cluster. To fetch a job file: sortie cp ${label} .`,
  });
}

/** Counts the keys that only one format has. In a tie, it is a sortie job file. */
function yamlFormat(documents: YamlDocument[]): 'sortie' | 'skypilot' | 'oumi' {
  const maps = documents.map(({ value }) => value).filter(isMap);
  const keys = maps.flatMap((map) => Object.keys(map).map(normalizeWord));
  const countOf = (names: string[]) => keys.filter((key) => names.includes(key)).length;
  const sortieKeys = countOf(Object.keys(JOB_KEYS).map(normalizeWord)) - countOf(SHARED_KEYS);
  const skyForms = maps.filter(({ secrets, workdir }) => isMap(secrets) || (isMap(workdir) && 'url' in workdir)).length;
  if (countOf(SKY_KEYS) + countOf(OUMI_KEYS) + skyForms + (maps.length > 1 ? 1 : 0) <= sortieKeys) return 'sortie';
  if (maps.length > 1) return 'skypilot';
  const { resources, setup, run, workdir } = maps[0] ?? {};
  const directives = [setup, run].some((text) => typeof text === 'string' && /^#SBATCH/m.test(text));
  if (isMap(resources) && resources.cloud && (countOf(OUMI_KEYS) || (directives && !workdir))) return 'oumi';
  if (isMap(resources) && ('image_id_map' in resources || 'config_overrides' in resources)) return 'oumi';
  if (countOf(OUMI_KEYS)) return resources ? 'oumi' : 'sortie';
  return 'skypilot';
}
