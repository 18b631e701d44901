import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { hashInputs } from '../../src/snapshot/index.js';
import { MAX_FILES, tooManyFiles } from '../../src/snapshot/limits.js';
import { contentsOf, makeProject } from './project.js';

const IGNORING = {
  '.gitignore': '*.log\nbuild/\n/top\n# comment\n\\#hash\n',
  '#hash': '',
  'A.LOG': '',
  'a.log': '',
  top: '',
  'build/x': '',
  'src/top': '',
  'src/.gitignore': '!keep.log\r\n!build/\r\n/only-here\r\ndeep/*.tmp\r\n',
  'src/keep.log': '',
  'src/drop.log': '',
  'src/build/kept': '',
  'src/only-here': '',
  'src/deep/only-here': '',
  'src/deep/a.tmp': '',
  'src/other/deep/a.tmp': '',
  'odd [1]*?/.gitignore': 'x\n',
  'odd [1]*?/in/x': '',
  'odd [1]*?/y': '',
  'pulled/.gitignore': '*\n',
  'pulled/result': '',
};

test('ignore files count as they do for git, outside a repository and without git', async () => {
  const project = makeProject(IGNORING);
  const outside = await project.take();
  project.git('init');
  const expected = project.git('ls-files', '-oz', '--exclude-standard').split('\0').filter(Boolean).sort();
  expect(expected).toContain('src/build/kept');
  expect(outside.list().map(({ path }) => path)).toEqual(expected);
  expect(outside.git).toBeNull();
  expect(await project.paths()).toEqual(expected);
  vi.stubEnv('PATH', project.home);
  expect(await project.paths()).toEqual(expected);
});

test('ships tracked, untracked, submodule and nested files, less .sortieignore', async () => {
  const project = makeProject({
    '.gitignore': '*.log\n.sortieignore\n',
    '.sortieignore': '*.md\nvendor/docs/\n',
    'forced.log': '',
    deleted: '',
    'moved/file': '',
    'README.md': '',
    'src/.sortieignore': '!notes.md\n',
    'src/notes.md': '',
    '../origin/lib.py': '',
    '../origin/docs/page': '',
  });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'one']]) project.git('-C', '../origin', ...args);
  project.git('init');
  project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', join(project.home, 'origin'), 'vendor');
  project.git('add', '-f', '.');
  project.write({ 'other.log': '', 'é new': '', 'vendor/new.py': '', 'nested/a': '', 'nested/b': '' });
  project.write({ 'nested/.gitignore': 'b\n', 'elsewhere/file': '' });
  project.git('-C', 'nested', 'init');
  project.remove('deleted');
  project.remove('moved');
  project.write({ moved: { link: 'elsewhere' } });
  expect((await project.paths()).join(', ')).toBe(
    '.gitignore, .gitmodules, .sortieignore, elsewhere/file, forced.log, moved, nested/.gitignore, nested/a, ' +
      'src/.sortieignore, src/notes.md, vendor/lib.py, vendor/new.py, é new',
  );
});

test('the root may be a subfolder of a repository, even an ignored one', async () => {
  const project = makeProject({ '.gitignore': '*.log\nscratch/\n', 'a/x': '', 'a/y.log': '', 'b/z.log': '' });
  project.write({ 'scratch/try.py': '' });
  project.git('init');
  expect(await project.paths({ root: join(project.root, 'a') })).toEqual(['x']);
  expect(await project.paths({ root: join(project.root, 'b') })).toEqual([]);
  expect(await project.paths({ root: join(project.root, 'scratch') })).toEqual(['try.py']);
});

test('records the commit and whether the tree is dirty', async () => {
  const project = makeProject({ a: '1' });
  project.git('init');
  expect((await project.take()).git).toEqual({ commit: null, dirty: true });
  project.git('add', '.');
  project.git('commit', '-m', 'one');
  const commit = project.git('rev-parse', 'HEAD');
  expect((await project.take()).git).toEqual({ commit, dirty: false });
  project.write({ b: '' });
  expect((await project.take()).git).toEqual({ commit, dirty: true });
  project.remove('b');
  project.write({ a: '22' });
  expect((await project.take()).git).toEqual({ commit, dirty: true });
  expect(await project.take({ skipGitState: true })).toMatchObject({ git: null, fileCount: 1 });
});

test('`files` replace what the project has there, and `exclude` leaves paths out', async () => {
  const project = makeProject({ 'conf/old': '', lib: '', 'data/x': '', database: 'kept', '../vocab': 'words' });
  project.write({ '../more/.gitignore': '*', '../more/w': 'w', '../alias': { link: 'vocab' } });
  const files = { './conf/': join(project.home, 'more'), 'lib/vocab': join(project.home, 'alias') };
  const extras = { 'conf/.gitignore': '*', 'conf/w': 'w', 'lib/vocab': 'words' };
  expect(contentsOf(project.unpack(await project.ship({ files, exclude: ['data'] })))).toEqual({
    ...extras,
    database: 'kept',
  });
  expect(contentsOf(project.unpack(await project.ship({ root: undefined, files })))).toEqual(extras);
});

test('refuses a missing source, a path outside the run and an aborted call', async () => {
  const project = makeProject({ a: '' });
  await expect(project.take({ files: { x: join(project.home, 'nope') } })).rejects.toThrow(/nope" does not exist/);
  await expect(project.take({ files: { '../x': project.root } })).rejects.toThrow(/outside the run's folder/);
  await expect(project.take({ root: join(project.root, 'a') })).rejects.toThrow(/not a folder/);
  await expect(project.take({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'aborted' });
});

test('skips fifos, and says so when a name is not UTF-8', async () => {
  const project = makeProject({ a: '' });
  execFileSync('mkfifo', [join(project.root, 'pipe')]);
  fs.writeFileSync(Buffer.concat([Buffer.from(`${project.root}/caf`), Buffer.of(0xe9)]), '');
  expect(await project.paths()).toEqual(['a']);
  expect(project.notes).toEqual([expect.stringContaining('not UTF-8')]);
});

test('a project over the limit is refused with its largest folders', async () => {
  const project = makeProject({ 'data/raw/big': '', 'data/list': 'x', 'main.py': 'x'.repeat(2048) });
  fs.truncateSync(join(project.root, 'data/raw/big'), 3 * 1024 ** 4);
  await expect(project.take()).rejects.toMatchObject({
    code: 'too_large',
    message: 'The project is 3 TB, over the limit of 1 GB. Largest: data/raw/ (3 TB), main.py (2 KB).',
    hint: expect.stringMatching(/\.sortieignore.*--max-upload/),
  });
  project.write({ '.sortieignore': 'raw/' });
  await expect(project.take({ maxBytes: 1024 })).rejects.toThrow('limit of 1 KB');
  expect((await project.take({ maxBytes: 4096 })).fileCount).toBe(3);
});

test('too many files are reported by folder', () => {
  const paths = ['main.py', ...Array.from({ length: MAX_FILES }, (_, index) => `venv/lib/${index}`)];
  expect(tooManyFiles(new Map(paths.map((path) => [path, { path }]))).message).toBe(
    'The project has more than 200,000 files. Largest so far: venv/lib/ (200,000 files), main.py (1 file).',
  );
});

test('warns once about what looks like a credential, without quoting it', async () => {
  const token = `hf_${'a'.repeat(34)}`;
  const project = makeProject({ '.env': 'A=1', '.env.example': 'A=', 'id_rsa.pub': 'x', 'a.py': `t = "${token}"` });
  await project.ship();
  await project.ship();
  expect(project.notes).toEqual([expect.stringMatching(/^"\.env", "a\.py" look like credentials/)]);
  expect(project.notes[0]).not.toContain(token);
});

test('hashInputs follows names and contents, not places, times or order', async () => {
  const files = { 'uv.lock': '1', 'pkg/a': '2' };
  const [one, two] = [makeProject(files), makeProject(files)];
  const hash = ({ root }, names = ['uv.lock', 'pkg']) =>
    hashInputs(
      names.map((name) => join(root, name)),
      root,
    );
  const original = await hash(one);
  expect(await hash(two, ['pkg', 'uv.lock'])).toBe(original);
  two.write({ 'pkg/a': '3' });
  expect(await hash(two)).not.toBe(original);
  fs.renameSync(join(one.root, 'pkg/a'), join(one.root, 'pkg/b'));
  expect(await hash(one)).not.toBe(original);
  await expect(hash(one, ['absent'])).rejects.toMatchObject({ code: 'invalid_job' });
});
