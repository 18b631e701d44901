// The key for working in place on a login node. resolve/in-place.ts applies it.

import { trueOrFalse } from '../validation/scalars.js';
import { jobKey } from './declaration.js';

export const HERE_KEYS = {
  here: jobKey({
    help: "On a login node: run in the current folder with this shell's environment, and copy nothing.",
    shape: trueOrFalse,
    flags: [{ usage: '--here' }, { usage: '--no-here', help: 'turn off `here: true` of the defaults or the job file' }],
  }),
};
