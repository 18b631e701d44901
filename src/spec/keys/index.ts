// Every job key. To add one, declare it in the file of its topic, as declaration.ts describes.

import type { Job } from '../job-types.js';
import { map, oneOrMore } from '../validation/collections.js';
import { normalizeWord } from '../validation/plain-data.js';
import { line } from '../validation/scalars.js';
import type { Shape } from '../validation/shape.js';
import { named } from '../validation/shape.js';
import { COMMAND_KEYS } from './command.js';
import { partName } from './common-shapes.js';
import type { JobKey } from './declaration.js';
import { jobKey, shapeOfKeys } from './declaration.js';
import { ENVIRONMENT_KEYS } from './environment.js';
import { FILE_KEYS } from './files.js';
import { FOLDER_KEYS } from './folder.js';
import { orFromColumn } from './from-column.js';
import { groupsKey } from './groups.js';
import { HERE_KEYS } from './here.js';
import { LABEL_KEYS, nameKey } from './labels.js';
import { LIFECYCLE_KEYS } from './lifecycle.js';
import { NOTIFY_KEYS } from './notify.js';
import { RESOURCE_KEYS } from './resources.js';
import { SCHEDULING_KEYS } from './scheduling.js';
import { SWEEP_KEYS } from './sweep.js';
import { TASK_ID_KEYS } from './task-id.js';
import { WORKER_KEYS } from './workers.js';

const clusterKey = jobKey({
  help: 'A configured cluster. Given a list, sortie takes the one that can start the job first.',
  shape: oneOrMore(line),
  wholeRunOnly: true,
});

const pipelineJob: Shape<Job> = {
  schema: { $ref: '#' },
  type: 'Job',
  read: (value, where) => jobShape.read(value, where),
};

/** resolve/pipeline.ts resolves it. */
const jobsKey = jobKey({
  help: 'The jobs of a pipeline. The other top-level keys are defaults for them.',
  shape: map(pipelineJob, partName),
  merge: 'jobs',
  belongsToCommand: true,
  wholeRunOnly: true,
});

// Keep the keys in this order. JobSpec's fields follow it, and runs store a hash of them to compare a repeated `key` with.
// The `satisfies` fails when a shape and the public type disagree, or when job-types.ts is out of date.
export const JOB_KEYS = {
  name: nameKey,
  cluster: clusterKey,
  ...RESOURCE_KEYS,
  ...SCHEDULING_KEYS,
  // These keep their places above. A group's own keys cannot come from a column.
  cpus: orFromColumn(RESOURCE_KEYS.cpus, 'threads'),
  memory: orFromColumn(RESOURCE_KEYS.memory, 'mem'),
  gpus: orFromColumn(RESOURCE_KEYS.gpus, 'gpus'),
  time: orFromColumn(SCHEDULING_KEYS.time, 'time'),
  ...FILE_KEYS,
  ...HERE_KEYS,
  ...ENVIRONMENT_KEYS,
  ...COMMAND_KEYS,
  ...LABEL_KEYS,
  ...SWEEP_KEYS,
  ...TASK_ID_KEYS,
  ...WORKER_KEYS,
  ...FOLDER_KEYS,
  ...LIFECYCLE_KEYS,
  ...NOTIFY_KEYS,
  groups: groupsKey,
  jobs: jobsKey,
} satisfies { [K in keyof Job]-?: { shape: Shape<Job[K]> } };

export const JOB_KEY_LIST = Object.entries(JOB_KEYS) as [keyof Job, JobKey][];

/** The names of the keys whose declaration has this property. */
export function keysWith(property: 'belongsToCommand' | 'wholeRunOnly'): (keyof Job)[] {
  return JOB_KEY_LIST.filter(([, key]) => key[property]).map(([name]) => name);
}

const hintsForMistakenNames = JOB_KEY_LIST.flatMap(([name, key]) =>
  (key.mistakenNames ?? []).map((mistake) => [normalizeWord(mistake), `Did you mean ${name}?`]),
);

/** Validates a job, whether it comes from a file, from flags or from a library call. */
export const jobShape: Shape<Job> = named(
  'Job',
  'A job description: the same object as a job file.',
  shapeOfKeys(JOB_KEYS, Object.fromEntries(hintsForMistakenNames)),
);
