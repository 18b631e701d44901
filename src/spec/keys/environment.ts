// The keys for the environment that a job's command runs in.
import { checkExists } from '../local-paths.js';
import { lenientList, map, object } from '../validation/collections.js';
import { choice, line, literal, scalar, text } from '../validation/scalars.js';
import { either, refine } from '../validation/shape.js';
import { quoted } from '../validation/source-location.js';
import { variableName } from '../validation/variable-names.js';
import { jobKey } from './declaration.js';
import { commaSeparated, pairs, splitPair } from './flag-values.js';
import { imageKey } from './image.js';

export const variables = map(scalar, variableName);

export const containerMounts = map(line, (path, where) => {
  if (/^[/$]/.test(path)) return path;
  throw where.keyError(`${quoted(path)} is not an absolute path in the container.`, 'Write it like /data: /datasets.');
});

const setupMap = object({ run: text, inputs: lenientList(line), on: choice('node', 'login') }, { required: ['run'] });

export interface SetupSpec {
  run: string;
  /** Absolute local paths. Without them, the setup belongs to this run alone. */
  inputs?: string[];
  on: 'node' | 'login';
}

export const ENVIRONMENT_KEYS = {
  env: jobKey({
    help: 'Environment variables. Values are taken exactly as typed: nothing in them is expanded.',
    shape: variables,
    default: {},
    flags: [{ usage: '-e, --env <name=value>', help: 'set an environment variable', parseAll: variablesFromFlags }],
    merge: 'entries',
    mistakenNames: ['envs', 'environment'],
  }),

  secrets: jobKey({
    help: "The names of variables whose values are secret. They are read from the caller's environment or --dotenv.",
    shape: lenientList(refine(line, variableName)),
    default: [],
    flags: [
      {
        usage: '--secret <name>',
        help: 'pass a variable of this shell or of --dotenv as a secret',
        aliases: ['--secrets <names>'],
        parseAll: commaSeparated,
      },
    ],
    resolve: (names) => [...new Set(names)],
  }),

  image: imageKey,

  mounts: jobKey({
    help: 'Folders to mount in the container. Each entry maps a path in the container to a path on the cluster.',
    shape: containerMounts,
    default: {},
    flags: [
      {
        usage: '--mount <inside=outside>',
        help: 'mount a path of the cluster in the container',
        aliases: ['--mounts <inside=outside>'],
        parseAll: (texts, flag) => pairs(texts, flag, 'PATH=SOURCE'),
      },
    ],
    merge: 'entries',
  }),

  setup: jobKey({
    help:
      'Bash text that runs once before the job. With inputs, runs share what it builds, ' +
      'and it runs again only when the text, an input file, the prolog or the image changes.',
    shape: either({ scalar: text, map: setupMap }),
    flags: [{ usage: '--setup <bash>', help: 'run once before the job' }],
    merge: 'entries',
    mapLocalPaths(setup, absolute) {
      return typeof setup === 'object' && setup.inputs ? { ...setup, inputs: setup.inputs.map(absolute) } : setup;
    },
    resolve(setup, { where, frozen }): SetupSpec {
      if (typeof setup === 'string') return { run: setup, on: 'node' };
      const { run, inputs, on = 'node' } = setup;
      if (!frozen) for (const [index, path] of inputs?.entries() ?? []) checkExists(path, where.at('inputs', index));
      return { run, inputs, on };
    },
  }),

  activate: jobKey({
    help: 'Bash text that is sourced before every rank, exec and shell.',
    shape: literal,
    flags: [{ usage: '--activate <bash>', help: 'source before every rank' }],
    // An empty text takes back a lower layer's.
    resolve: (bash) => bash || undefined,
  }),
};

function variablesFromFlags(texts: string[], flag: string): Record<string, string> {
  const entries = texts.map((text) => {
    const isBareName = /^\w+$/.test(text);
    const hint = `To pass on this shell's value: -e ${text}="$${text}", or --secret ${text}.`;
    return splitPair(text, flag, 'NAME=VALUE', isBareName ? hint : undefined);
  });
  return Object.fromEntries(entries);
}
