// Which files `rm --files` deletes.
import { expect, test } from 'vitest';
import { shellWord } from '../../src/cli/show/words.js';
import { regexOfPatterns } from '../../src/runs/disk/file-patterns.js';
import { storeWithRuns } from './store.js';

const RUN = 'a-aaaaaa';
const listOf = (...paths: string[]) => paths.map((path) => `1:2.3/${path}\0`).join('');
const removeFiles = (patterns) => `commit_remove_files ${shellWord(regexOfPatterns(patterns))} '' ${RUN} 1 ${RUN}`;

function storeWith(paths: string[], records: Record<string, string> = { shipped: '' }) {
  const store = storeWithRuns({ [RUN]: { ...records, ...Object.fromEntries(paths.map((path) => [path, ''])) } });
  return { ...store, gone: () => paths.filter((path) => !store.has(`runs/${RUN}/${path}`)) };
}

const NAMES = ['a.pt', 'apt', 'a.pth', 'é.pt', 'out/1.pt', 'out/deep/b.pt', 'x/out/c', '-rf (1)+$[z]\n.pt', 'y/out'];

test.concurrent.for([
  ['*.pt', ['a.pt', 'é.pt', 'out/1.pt', 'out/deep/b.pt', '-rf (1)+$[z]\n.pt']],
  ['./?.pt', ['a.pt', 'é.pt']],
  ['out/*.pt', ['out/1.pt']],
  ['out/**/*.pt', ['out/1.pt', 'out/deep/b.pt']],
  ['out/', ['out/1.pt', 'out/deep/b.pt', 'x/out/c']],
  ['/out', ['out/1.pt', 'out/deep/b.pt']],
  ['[!a-z].pt', ['é.pt', 'out/1.pt']],
  [
    ['[0-9].pt', 'é.*'],
    ['é.pt', 'out/1.pt'],
  ],
  ['-rf (1)+$\\[z]*', ['-rf (1)+$[z]\n.pt']],
  ['a.pt)|(.*', []],
  ['work', []],
])('the pattern %j', async ([patterns, expected]) => {
  const store = storeWith(NAMES.map((name) => `work/${name}`));
  await store.output(removeFiles(patterns));
  expect(store.gone()).toEqual(expected.map((name) => `work/${name}`));
});

test.for(['', ' ', '.', '/', '../x', 'a/../../b', '!best.pt', '[9-0]', '[é]', '[[:alpha:]]', []])(
  'the pattern %j is refused',
  (pattern) => expect(() => regexOfPatterns(pattern)).toThrow('The file pattern'),
);

test("even * spares sortie's records, the project's files and the setup's", async () => {
  const made = ['work/made', 'attempt.1/work/made', 'tasks/7/work/code', 'tasks/8/attempt.2/work/deep/made'];
  const records = ['attempt.1/log', 'packs/p.tgz', 'returned/0.0', 'tasks/7/result.json', 'attached/work/call'];
  const others = ['work/code', 'work/two\nlines', 'work/.venv/lib', 'attempt.1/work/code', 'tasks/8/work/own'];
  const store = storeWith([...made, ...records, ...others], {
    shipped: listOf('code', 'two\nlines'),
    products: listOf('.venv/lib'),
    'tasks/8/products': listOf('own'),
  });
  await store.output(removeFiles('*'));
  expect(store.gone()).toEqual(made);
  expect(store.has(`runs/${RUN}/claim.2`)).toBe(false);
});

test('no link is followed or deleted, also where it stands for a folder of the run', async () => {
  const store = storeWith(['work/made', 'tasks/1/result.json']);
  store.write({ '../mine/file': '', '../mine/work/file': '' });
  const links = ['work/data', 'tasks/1/work', 'tasks/2', 'attempt.1'];
  await store.output(
    `for link in ${links.join(' ')}; do ln -s "$ROOT/mine" runs/${RUN}/$link; done; ${removeFiles('*')}`,
  );
  expect(store.gone()).toEqual(['work/made']);
  expect([store.has(`runs/${RUN}/work/data/file`), store.has('../mine/work/file')]).toEqual([true, true]);
});

test('nothing goes if the list of shipped files is lost or unreadable', async () => {
  const [lost, closed] = [storeWith(['work/code'], {}), storeWith(['work/code'], { shipped: listOf('code') })];
  await lost.output(removeFiles('*'));
  closed.replay('grep', { code: 2, stderr: 'grep: ./shipped: Input/output error\n' });
  expect(await closed.run(removeFiles('*'))).toMatchObject({ code: 1 });
  expect([lost.gone(), closed.gone()]).toEqual([[], []]);
});

test('a sweep is gone through in batches', async () => {
  const paths = Array.from({ length: 205 }, (_, task) => `tasks/${task}/work/a.pt`);
  const store = storeWith(paths);
  await store.output(removeFiles('a.pt'));
  expect(store.gone()).toEqual(paths);
});
