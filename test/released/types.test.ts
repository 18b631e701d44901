// interface/library.txt notices what is removed. This notices what is added and breaks callers, such as a required key.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';
import { newUser } from '../support/user.js';
import { buildRelease, RELEASES } from './releases.js';

const program = (released: string, today: string) => `
import type * as Released from ${JSON.stringify(join(released, 'dist/types/index.js'))};
import type * as Today from ${JSON.stringify(join(today, 'dist/types/index.js'))};

/** The arguments of each function. Callbacks are left out, since what they receive may grow. */
type Arguments<Api> = {
  [Name in keyof Api as Api[Name] extends (...all: never) => unknown ? Name : never]:
    Api[Name] extends (...all: infer All) => unknown ? WithoutCallbacks<All> : never;
};
type WithoutCallbacks<All> = { [At in keyof All]: Plain<All[At]> };
type Plain<Value> = Value extends (...all: never) => unknown ? unknown
  : 'onProgress' extends keyof Value ? Omit<Value, 'onProgress' | 'onStatus'>
  : Value;

type StillFits<Old, New> = Pick<Arguments<New>, keyof Arguments<New> & keyof Old>;

export const functions = (old: Arguments<typeof Released>): StillFits<typeof Released, typeof Today> => old;
export const cluster = (old: Arguments<Released.Cluster>): StillFits<Released.Cluster, Today.Cluster> => old;
export const clusters = (old: Arguments<Released.Clusters>): StillFits<Released.Clusters, Today.Clusters> => old;
export const run = (old: Arguments<Released.Run>): StillFits<Released.Run, Today.Run> => old;
`;

test.for(RELEASES)('every call that compiled against %s still compiles', { timeout: 300_000 }, async (commit) => {
  const user = await newUser();
  user.write({ 'calls.mts': program(await buildRelease(commit), repository) });
  const settings = [
    '--ignoreConfig',
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--types',
    'node',
  ];
  const tsc = join(repository, 'node_modules/.bin/tsc');
  const compiled = await runProcess(tsc, [...settings, join(user.project, 'calls.mts')], { cwd: repository });
  expect(compiled).toMatchObject({ code: 0, stdout: '' });
});
