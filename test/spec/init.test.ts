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
  ['pip', { 'pyproject.toml': '[project]\nname = "a"\n' }, ['pyproject.toml']],
  ['none', { 'pyproject.toml': '[tool.ruff]\n' }, undefined],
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

test.each([
  ['[project]\ndependencies = ["numpy"]\n[build-system]\n', 'install -r "$SORTIE_ENV/requirements.txt"'],
  ['[project]\ndynamic = [\n  "version",\n  "dependencies",\n]\n', 'install -e .'],
  ['[build-system]\n[project]\n[project.scripts]\ntrain = "a:main"\n', 'install -e .'],
  ['[build-system]\n', 'install -e .'],
  ['[build-system]\n[tool.poetry.dependencies]\n', 'poetry install --no-root'],
])('a project with only the pyproject.toml %j is set up by %s', (toml, command) => {
  expect(describeProject(folderWith({ 'pyproject.toml': toml })).text).toContain(command);
});
