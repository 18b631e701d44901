import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addIgnoredHints } from '../../src/api/ignored-hint.js';
import { type CachedSnapshot, loadCache, saveCache } from '../../src/snapshot/cache.js';
import type { RunStatus } from '../../src/state/types.js';
import { makeProject } from './project.js';

const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 5\n`;

test.each([
  ['../lib', false],
  ['..', false],
  ['../..name', false],
  ['../..', true],
  ['../../project/lib', true],
  ['/scratch/data', true],
])('a symlink from a subfolder to %s: noted is %s', async (link, isNoted) => {
  const project = makeProject({ 'sub/link': { link } });
  expect((await project.take()).warnings()).toEqual(isNoted ? [expect.stringContaining(`-> "${link}"`)] : []);
  expect((await project.take({ exclude: ['sub/link'] })).warnings()).toEqual([]);
});

test('an LFS pointer is noted until it is fetched, also with a cache that does not list pointers', async () => {
  const project = makeProject({ 'a.bin': POINTER, 'notes.md': `A pointer looks like this:\n${POINTER}` });
  const noted = [expect.stringMatching(/^"a.bin" is a Git LFS pointer/)];
  expect((await project.ship()).warnings()).toEqual(noted);
  expect((await project.ship()).warnings()).toEqual(noted);

  const folder = join(project.home, 'cache/sortie/snapshots');
  const file = join(folder, readdirSync(folder)[0]);
  saveCache(file, { ...(loadCache(file) as CachedSnapshot), lfsPointers: undefined });
  expect((await project.ship()).warnings()).toEqual(noted);
  expect(loadCache(file)?.lfsPointers).toEqual(['a.bin']);

  project.write({ 'a.bin': 'hello' });
  expect((await project.ship()).warnings()).toEqual([]);
});

async function firstHint(log: string, start = '') {
  const project = makeProject({
    '.gitignore': 'data/*\nlocal_*\nbuild\n__pycache__\ntracked.txt\n',
    '.sortieignore': 'big/\n',
    'data/my set.csv': '',
    'data/x.npy': '',
    'big/w.pt': '',
    'build/tool': '',
    'app/main.py': '',
    'app/local_settings.py': '',
    'src/local_pkg/__init__.py': '',
    'gone/__pycache__/old.pyc': '',
    'tracked.txt': '',
    linked: { link: 'data' },
  });
  project.git('init');
  project.git('add', '-f', 'tracked.txt');
  const job = { workdir: { local: project.root, start } };
  const status = { id: 'r', state: 'failed', directory: '/r/work', job, lastLines: log.split('\n') } as RunStatus;
  await addIgnoredHints(status);
  return status.hints?.[0];
}

test.each([
  ["FileNotFoundError: [Errno 2] No such file or directory: 'data/my set.csv'", /^data\/my set.csv .*git ignores/],
  ["FileNotFoundError: [Errno 2] No such file or directory: '/r/work/big/w.pt'", /^big\/w.pt .*\.sortieignore/],
  ['FileNotFoundError: data/x.npy not found.', /^data\/x.npy /],
  ["ls: cannot access 'data/': No such file or directory", /^data /],
  ['bash: line 1: ./build/tool: No such file or directory', /^build\/tool /],
  ["Error: ENOENT: no such file or directory, open './data/x.npy'", /^data\/x.npy /],
  ['  File "/r/work/app/main.py", line 1\nModuleNotFoundError: No module named \'local_settings\'', /^app\/local_s/],
  ["ImportError: cannot import name 'local_settings' from 'app' (unknown location)", /^app\/local_settings.py /],
  ["ModuleNotFoundError: No module named 'local_pkg'", /^src\/local_pkg /],
])('the hint for: %s', async (log, expected) => {
  expect(await firstHint(log)).toMatch(expected);
});

test('a missing path starts in the folder that the job started in', async () => {
  expect(await firstHint('cat: ../data/x.npy: No such file or directory', 'app')).toMatch(/^data\/x.npy /);
  expect(await firstHint('cat: data/x.npy: No such file or directory', 'app')).toBeUndefined();
});

test.each([
  'cat: data/typo.csv: No such file or directory',
  'cat: tracked.txt: No such file or directory',
  'cat: /data/x.npy: No such file or directory',
  'cat: linked/x.npy: No such file or directory',
  'RuntimeError: could not load the data for this build',
  "ModuleNotFoundError: No module named 'gone'",
  'cat: data/x.npy: No such file or directory\nZeroDivisionError: division by zero',
])('no hint for: %s', async (log) => {
  expect(await firstHint(log)).toBeUndefined();
});

test('a large file is noted when a change makes it go again, and only then', async () => {
  const large = (first) => Buffer.alloc(20 * 1024 ** 2).fill(first, 0, 1);
  const project = makeProject({ 'weights.bin': large('a'), 'train.py': 'a' });
  expect((await project.ship()).warnings()).toEqual([]);
  project.write({ 'train.py': 'b' });
  expect((await project.ship()).warnings()).toEqual([]);
  project.write({ 'weights.bin': large('b') });
  const note = /^"weights.bin" has changed, so all 20 MB .*`sortie cp`.*`links`/;
  expect((await project.take()).warnings()).toEqual([expect.stringMatching(note)]);
  expect((await project.take({ exclude: ['weights.bin'] })).warnings()).toEqual([]);
});
