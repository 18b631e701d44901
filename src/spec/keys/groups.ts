// The key `groups`, and the keys of each group.

import { isIP } from 'node:net';
import type { Group } from '../job-types.js';
import { map } from '../validation/collections.js';
import { integer, line } from '../validation/scalars.js';
import { named, refine } from '../validation/shape.js';
import { quoted } from '../validation/source-location.js';
import { COMMAND_KEYS } from './command.js';
import { partName } from './common-shapes.js';
import { jobKey, shapeOfKeys } from './declaration.js';
import { ENVIRONMENT_KEYS } from './environment.js';
import { imageKey } from './image.js';
import { RESOURCE_KEYS } from './resources.js';

const listenAddress = refine(line, (value, where) => {
  const address = value.replace(/^\[(.*)\]$/, '$1');
  if (isIP(address)) return address;
  if (/^([^:]*|\[.*\]):\d+$/.test(value)) {
    throw where.error('bind is an address without a port.', 'Put the port in `port`.');
  }
  throw where.error(`${quoted(value)} is not an IPv4 or IPv6 address.`, 'Write it like 0.0.0.0, 127.0.0.1 or "::".');
});

export const GROUP_KEYS = {
  ...RESOURCE_KEYS,
  run: { ...COMMAND_KEYS.run, help: "What each of the group's ranks runs." },
  port: jobKey({
    help: 'The port that each rank listens on, or auto for a free one.',
    shape: integer(1, 65_535, 'auto'),
  }),
  bind: jobKey({ help: 'The address to listen on.', shape: listenAddress }),
  env: { ...ENVIRONMENT_KEYS.env, help: 'Environment variables for this group only.' },
  image: imageKey,
};

const group = named(
  'Group',
  'Nodes that have one role. A group inherits the resources and the image that it does not state.',
  shapeOfKeys<Group>(GROUP_KEYS),
);

/** resolve/groups.ts resolves it. */
export const groupsKey = jobKey({
  help: 'Sets of nodes that have different roles. The top-level run is then their controller.',
  shape: map(group, partName),
  merge: 'jobs',
  replaces: ['nodes'],
  belongsToCommand: true,
});
