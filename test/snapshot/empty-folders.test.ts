import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeProject } from './project.js';

const makeFolders = (root: string, ...paths: string[]) => {
  for (const path of paths) mkdirSync(join(root, path), { recursive: true });
};

test.each(['with git', 'without git'])('empty folders are shipped unless they are ignored, %s', async (way) => {
  const project = makeProject({
    '.gitignore': 'cache/\nlogs/*\n*.csv\n',
    '.sortieignore': 'private\n',
    'src/main.py': '',
    'emptied/old/file': '',
    'tables/only.csv': '',
    '.venv/.gitignore': '*\n',
  });
  if (way === 'with git') {
    project.git('init');
    project.git('add', '.');
  }
  project.remove('emptied/old');
  project.write({ 'new/file': '' });
  const shipped = [':odd [name]/a', 'emptied', 'logs', 'new/deep/er', 'results', 'src/out'];
  makeFolders(project.root, ...shipped, 'cache', 'new/cache', 'private', 'new/private/a', 'linked', '.venv/include');
  expect((await project.take({ exclude: ['linked'] })).folders).toEqual(shipped);
});

test("git's own rules count, also in a project that the repository does not track yet", async () => {
  const project = makeProject({ 'sub/file': '' });
  project.git('init');
  makeFolders(project.root, '.git/info', 'sub/a/mine', 'sub/a/kept', 'sub/mine');
  writeFileSync(join(project.root, '.git/info/exclude'), 'mine\n');
  expect((await project.take()).folders).toEqual(['sub/a/kept']);
  expect((await project.take({ root: join(project.root, 'sub') })).folders).toEqual(['a/kept']);
});

test('a new empty folder makes another snapshot, with nothing to upload', async () => {
  const project = makeProject({ file: '' });
  const before = await project.ship();
  makeFolders(project.root, 'results');
  const after = await project.take({ files: { extra: join(project.root, 'results') } });
  expect(after.folders).toEqual(['extra', 'results']);
  expect(after.id).not.toBe(before.id);
  expect(after.packs.filter(({ isNew }) => isNew)).toEqual([]);
});
