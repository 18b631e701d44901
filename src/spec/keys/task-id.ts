// The key that gives a sweep's tasks names.

import { line } from '../validation/scalars.js';
import { jobKey } from './declaration.js';

export const TASK_ID_KEYS = {
  /** resolve/task-ids.ts checks the ids. */
  taskId: jobKey({
    help: "The sweep's column that names each task. --task, on: each, pull and extend then go by these ids.",
    shape: line,
    flags: [{ usage: '--task-id <column>' }],
    belongsToCommand: true,
  }),
};
