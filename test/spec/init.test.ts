import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { describeProject } from '../../src/spec/init.js';
import { folderWith, specOf } from './folder.js';

test.each([
  ['uv', { 'uv.lock': '', 'pyproject.toml': '', 'requirements.txt': '' }, ['pyproject.toml', 'uv.lock']],
  [
    'pip',
    { 'requirements.txt': '-r more/base.txt\n-e .\n', 'more/base.txt': '' },
    ['requirements.txt', 'more/base.txt'],
  ],
  ['conda', { 'environment.yml': '' }, ['environment.yml']],
  ['npm', { 'package.json': '', 'package-lock.json': '' }, ['package.json', 'package-lock.json']],
  ['none', {}, undefined],
])('describes a project of kind %s', async (kind, files, inputs) => {
  const cwd = folderWith(files);
  const described = describeProject(cwd);
  writeFileSync(join(cwd, 'sortie.yaml'), described.text);
  const { setup } = await specOf({ cwd, args: ['true'] });
  expect(described.kind).toBe(kind);
  expect(setup?.inputs.map((path) => relative(cwd, path))).toEqual(inputs);
});

test("a src layout is imported from the run's own copy", () => {
  expect(describeProject(folderWith({ 'uv.lock': '', 'src/a.py': '' })).text).toContain(
    'PYTHONPATH="$SORTIE_PROJECT/src:',
  );
});
