// What the start of a task costs, in figures that do not depend on how busy this machine is.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { countForks } from '../support/forks.js';
import { newUser } from '../support/user.js';

const lab = await startCluster();
const DEBUG = { env: { SORTIE_DEBUG: '1' } };
const SWEEP = ['--sweep', 'n=0,1,2', '--parallel', '1', '--', 'echo', '{n}'];

test('a task in a shared folder forks at most 20 times', async () => {
  const user = await newUser(lab);
  user.write({ 'a/file': 'text' });
  const { byTask, ofProfile } = await countForks(lab, async () => {
    const { stdout } = await user.sortie(['run', '--folder', 'shared', ...SWEEP]);
    expect(stdout).toBe('[task 0] 0\n[task 1] 1\n[task 2] 2\n');
  });
  expect(byTask).toHaveLength(3);
  // The first task unpacks the project. Debian's profile forks once, and that of other systems more often.
  for (const forks of byTask.slice(1)) expect(forks - ofProfile).toBeLessThanOrEqual(19);
  expect(byTask[1]).toBeGreaterThan(5);
});

test('a job whose program a purge has deleted still gets to the functions that it has not parsed', async () => {
  const user = await newUser(lab);
  const command = ['sh', '-c', 'rm $SORTIE_RUN_FOLDER/packs/*.sh $SORTIE_RUN_FOLDER/../../packs/*.sh; exit 3'];
  const { id, directory } = await user.json(['run', '--', ...command], DEBUG);
  expect(await user.json(['status', id])).toMatchObject([{ state: 'failed', exitCode: 3 }]);
  expect(unusualFunctions(join(directory, '..'))).not.toEqual([]);
});

/** The functions that made a process parse the whole program. */
function unusualFunctions(runFolder: string, { after = '' } = {}): string[] {
  const traces = readdirSync(runFolder).filter((name) => name.startsWith('debug.'));
  const lines = traces.flatMap((name) => readFileSync(join(runFolder, name), 'utf8').split('\n')).sort();
  const start = lines.findIndex((line) => line.includes(after));
  expect(start).toBeGreaterThanOrEqual(0);
  return lines.slice(start).flatMap((line) => /define_the_rest: for (\w+)/.exec(line)?.[1] ?? []);
}

const hint = 'Add these to scripts/remote/usual-functions.ts';

test.each(['shared', 'separate'])('a task in a %s folder parses only the usual functions', async (folder) => {
  const user = await newUser(lab);
  user.write({ 'a/file': 'text' });
  const { id, directory } = await user.json(['run', '--folder', folder, ...SWEEP], DEBUG);
  const unusual = unusualFunctions(join(directory, '..'), { after: `${id}.1 attempt 1` });
  // On a busy machine, one task may well do something that the other does not.
  expect(
    unusual.filter((name, at) => unusual.indexOf(name) < at),
    hint,
  ).toEqual([]);
});

test('so does an exec after an edit', async () => {
  const user = await newUser(lab);
  user.write({ 'a/file.py': 'old' });
  const { directory } = await user.json(['up', 'dev'], DEBUG);
  const before = unusualFunctions(join(directory, '..'));
  // An allocation is not usual.
  expect(before).not.toEqual([]);
  user.write({ 'a/file.py': 'edited' });
  expect((await user.sortie(['exec', 'dev', '--', 'cat', 'a/file.py'], DEBUG)).stdout).toBe('edited');
  expect(unusualFunctions(join(directory, '..')).slice(before.length), hint).toEqual([]);
});
