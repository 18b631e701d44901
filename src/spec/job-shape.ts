// The one definition of a job: it validates files, flags and library calls, and job.schema.json is made from it.
import { isIP } from 'node:net';
import { quoted } from './origin.js';
import { sbatchShape } from './sbatch-key.js';
import type { Fields, Shape } from './shape.js';
import {
  about,
  choice,
  count,
  either,
  flag,
  line,
  list,
  literal,
  map,
  object,
  oneOrMore,
  parsedBy,
  refine,
  text,
} from './shape.js';
import type { BatchScript, Condition, Dockerfile, Group, Job, Resources } from './types.js';
import { parseDuration, parseMemory, parseSignal, parseTimeLimit } from './units.js';
import { innerPath, parseArray, parseGpus, sweepName, variableName } from './values.js';

const MANY = 1_000_000;
const duration = parsedBy(parseDuration, { type: 'string' });
export const variables = map(literal, variableName);

const words = refine(list(literal), (value, spot) => {
  if (!value[0]) throw spot.error('The command is empty.', 'Start it with the name of a program.');
  return value;
});
const command = either({ scalar: text, list: words });

const slurmName = refine(line, (value, spot) => {
  if (!/\s/.test(value.replace(/, +/g, ','))) return value.replace(/, +/g, ',');
  throw spot.error(`${quoted(value)} holds a space, which no such name in Slurm does.`, 'Check the name.');
});

const memory = refine(
  parsedBy((value) => /^share$/i.test(value) || parseMemory(value), { type: 'string' }),
  (value) => (/^share$/i.test(value) ? 'share' : value),
);

const resources: Fields<Resources> = {
  nodes: about('Number of nodes.', count(1, MANY)),
  ranks: about('Copies of run per node: a number, or gpus for one per GPU.', count(1, MANY, 'gpus')),
  cpus: about("CPUs per rank, or share for the same fraction of a node as the job's GPUs.", count(1, 65_533, 'share')),
  memory: about('Memory per node, with a unit (32G), or share.', memory),
  gpus: about(
    'GPUs per node: 2, a100, a100:2, or a list of alternatives.',
    either({ scalar: parsedBy(parseGpus), list: list(parsedBy(parseGpus)) }),
  ),
  partition: about('Slurm partition.', slurmName),
  features: about('Features that every node must have.', oneOrMore(slurmName)),
  exclusive: about('Share the nodes with no other job.', flag),
  mpi: about("srun's --mpi, such as pmix.", slurmName),
};

const agents = refine(line, (value) => (/^(true|false)$/i.test(value) ? /^true$/i.test(value) : value));
const image = about(
  'A container: a registry reference, a .sif file, an image archive, or a Dockerfile to build.',
  either({
    scalar: line,
    map: object<Dockerfile>(
      {
        dockerfile: line,
        context: line,
        target: line,
        args: variables,
        ssh: either({ scalar: agents, list: list(line) }),
        cacheFrom: oneOrMore(line),
      },
      { required: ['dockerfile'] },
    ),
  }),
);

const bind = refine(line, (value, spot) => {
  const address = value.replace(/^\[(.*)\]$/, '$1');
  if (isIP(address)) return address;
  if (/^([^:]*|\[.*\]):\d+$/.test(value))
    throw spot.error('bind is an address without a port.', 'Put the port in `port`.');
  throw spot.error(`${quoted(value)} is not an IPv4 or IPv6 address.`, 'Write it like 0.0.0.0, 127.0.0.1 or "::".');
});

const group = object<Group>({
  ...resources,
  run: about("What each of the group's ranks runs.", command),
  port: about('The port that each rank listens on, or auto for a free one.', count(1, 65_535, 'auto')),
  bind: about('The address to listen on.', bind),
  env: about('Variables of this group.', variables),
  image,
});

const workdir = either({
  scalar: refine(line, (value) => (/^false$/i.test(value) ? (false as const) : value)),
  map: refine(
    object<{ remote?: string; local?: string; start?: string }>({ remote: line, local: line, start: literal }),
    ({ remote, local, start = '' }, spot) => {
      if (remote && !local && !start) return { remote };
      if (remote || !local)
        throw spot.error('Give either remote or local.', 'Write it like {remote: $SCRATCH/project}.');
      return { local, start: /^\.?$/.test(start) ? '' : innerPath(start, spot.at('start')) };
    },
  ),
});

const script = object<BatchScript>(
  {
    text: refine(text, (value, spot) => {
      if (value.startsWith('#!')) return value;
      throw spot.error('A batch script starts with #! and its interpreter.', 'Make #!/bin/bash its first line.');
    }),
    args: list(literal),
    array: refine(line, (value, spot) => (parseArray(value, spot).length ? value : '')),
    output: line,
    error: line,
    input: line,
    append: flag,
    components: list(sbatchShape),
  },
  { required: ['text'] },
);

const link = either({
  scalar: line,
  map: object<{ run: string; path?: string }>(
    { run: line, path: refine(literal, (path, spot) => (/^\.?\/?$/.test(path) ? '.' : innerPath(path, spot))) },
    { required: ['run'] },
  ),
});

const setup = object<Exclude<Job['setup'], string | undefined>>(
  { run: text, inputs: oneOrMore(line), on: choice('node', 'login') },
  { required: ['run'] },
);

const axis = refine(oneOrMore(literal), (values, spot) => {
  if (values.length > 1 || values[0]) return values;
  throw spot.error('This axis is empty, so the sweep has no tasks.', 'Give it values, or leave it out.');
});

const dependency = either({
  scalar: line,
  map: object<{ ref: string; on?: Condition }>(
    { ref: line, on: choice('success', 'failure', 'end', 'each') },
    { required: ['ref'] },
  ),
});

const retry = object<Exclude<Job['retry'], number | undefined>>({
  attempts: count(1, 10_000),
  on: oneOrMore(count(1, 255, 'preempted', 'node_failed', 'timeout', 'out_of_memory', 'failed')),
  signal: refine(line, (value, spot) => {
    const name = spot.parse(() => parseSignal(value));
    if (name !== 'KILL' && name !== 'STOP') return name;
    throw spot.error(`No program can catch ${name}.`, 'Use a signal such as USR1, USR2 or TERM.');
  }),
  warn: duration,
});

/** Names of groups and of a pipeline's jobs end up in variables and ids. */
const partName: Parameters<typeof map>[1] = (name, spot) => {
  if (/^[A-Za-z0-9][\w.-]{0,63}$/.test(name)) return name;
  throw spot.keyError(`${quoted(name)} cannot be a name here.`, 'Use up to 64 letters, digits, -, _ and dots.');
};

const pipelineJob: Shape<Job> = { schema: { $ref: '#' }, read: (value, spot) => jobShape.read(value, spot) };

const fields: Fields<Job> = {
  name: about("The run's name. By default, that of its file or script.", line),
  cluster: about('A configured cluster, or a list: the one that can start the job first.', oneOrMore(line)),
  ...resources,
  time: about("Time limit: 90m, 1h30m, 2d, or one of Slurm's forms.", parsedBy(parseTimeLimit)),
  account: about('Slurm account.', slurmName),
  qos: about('Slurm quality of service.', slurmName),
  startTimeout: about('Cancel the run if it has not started and become ready by then.', duration),
  sbatch: about('Any other sbatch option, by its long name. true is a bare flag.', sbatchShape),
  workdir: about('The folder to ship; false ships nothing; {remote: PATH} runs there.', workdir),
  files: about("More to ship: a path in the run's folder, and the local path.", map(line, innerPath)),
  links: about("A path in the run's folder, and a path on the cluster or in another run.", map(link, innerPath)),
  env: about('Environment variables: literal text, exactly as typed.', variables),
  secrets: about("Variables taken from the caller's environment or --dotenv.", oneOrMore(refine(line, variableName))),
  image,
  mounts: about('A path in the container, and the path on the cluster.', mounts()),
  setup: about('Bash text, run once a run; with inputs, once per content.', either({ scalar: text, map: setup })),
  activate: about('Bash text, sourced before every rank, exec and shell.', literal),
  run: about('Bash text or a list of words, run once per rank on every node.', command),
  once: about('Run `run` once, on the first node, instead of once per rank.', flag),
  script: about('In place of run: a batch script, run as sbatch would run it.', script),
  experiment: about('A label shared by related runs.', line),
  key: about('Submitting this key again, in the same experiment, returns the same run.', line),
  sweep: about(
    'A grid, a list of rows, or a CSV, TSV or JSONL file.',
    either({ scalar: line, map: map(axis, sweepName), list: list(map(literal, sweepName)) }),
  ),
  parallel: about('Tasks of a sweep that may run at once.', count(1, MANY)),
  after: about('Runs to wait for.', oneOrMore(dependency)),
  retry: about('When to run again; a number is attempts.', either({ scalar: count(1, 10_000), map: retry })),
  groups: about('Nodes with roles. The top-level run is then their controller.', map(group, partName)),
  jobs: about('A pipeline. The other top-level keys are defaults for its jobs.', map(pipelineJob, partName)),
};

const HABITS = {
  run: 'command cmd',
  memory: 'mem ram',
  time: 'walltime timelimit timeout',
  nodes: 'numnodes nnodes',
  ranks: 'ntasks ntaskspernode taskspernode',
  cpus: 'cpuspertask cores',
  gpus: 'gres accelerators gpuspernode',
  name: 'jobname',
  env: 'envs environment',
  features: 'constraint',
  partition: 'queue',
  image: 'container',
  sweep: 'array matrix',
  after: 'dependency dependson needs',
  retry: 'retries',
};

export const jobShape: Shape<Job> = object(fields, {
  instead: Object.fromEntries(
    Object.entries(HABITS).flatMap(([key, habits]) => habits.split(' ').map((each) => [each, `Did you mean ${key}?`])),
  ),
});

export function mounts(): Shape<Record<string, string>> {
  return map(line, (path, spot) => {
    if (/^[/$]/.test(path)) return path;
    throw spot.keyError(`${quoted(path)} is not an absolute path in the container.`, 'Write it like /data: /datasets.');
  });
}
