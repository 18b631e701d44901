// The key that says where a sweep's tasks work.

import { choice } from '../validation/scalars.js';
import { jobKey } from './declaration.js';

export const FOLDER_KEYS = {
  // It declares no default, which would change the hash that a repeated `key` is compared with.
  folder: jobKey({
    help: 'Whether the tasks of a sweep work in one shared copy of the project, or in separate ones. Default: separate.',
    shape: choice('separate', 'shared'),
    flags: [{ usage: '--folder <shared|separate>', help: 'one copy of the project for all tasks, or one for each' }],
    belongsToCommand: true,
  }),
};
