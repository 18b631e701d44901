// The record of the released interface: a file in interface/ for each part, with one fact a line.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { repository } from '../support/repository.js';
import { observeCommands } from './observe/commands.js';
import { observeConfigKeys } from './observe/config-keys.js';
import { observeDashboard } from './observe/dashboard.js';
import { observeExitCodes } from './observe/exit-codes.js';
import { observeJobKeys } from './observe/job-keys.js';
import { observeJobVariables } from './observe/job-variables.js';
import { observeJsonOutput } from './observe/json-output.js';
import { observeLibrary } from './observe/library.js';

/** Each uses a build as a user would, and returns the facts that it saw. */
export const OBSERVERS: Record<string, (build: string) => Promise<string[]>> = {
  library: observeLibrary,
  commands: observeCommands,
  'job-keys': observeJobKeys,
  'config-keys': observeConfigKeys,
  'json-output': observeJsonOutput,
  'exit-codes': observeExitCodes,
  'job-variables': observeJobVariables,
  dashboard: observeDashboard,
};

const fileOf = (part: string) => join(repository, 'test/released/interface', `${part}.txt`);

export function readRecord(part: string) {
  return readFileSync(fileOf(part), 'utf8').trimEnd().split('\n');
}

/** Never removes a fact. */
export function addToRecord(part: string, facts: string[]) {
  const earlier = existsSync(fileOf(part)) ? readRecord(part) : [];
  const all = [...new Set([...earlier, ...facts])].sort();
  writeFileSync(fileOf(part), `${all.join('\n')}\n`);
}
