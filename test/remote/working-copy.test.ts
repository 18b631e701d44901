// Installing and updating a working copy, from real snapshots of a project.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { planText } from '../../src/protocol/plan.js';
import { makeProject } from '../snapshot/project.js';
import { runProcess } from '../support/process.js';
import { ODD_NAMES } from '../support/trees.js';
import { newStore, writeFiles } from './store.js';

const IN_2024 = Date.UTC(2024, 0, 1) / 1000;
const DAY = 86_400;
const MAKEFILE = 'out: gen\n\tcp gen out\ngen: source\n\tcp source gen\n';

function newCopy(files: Record<string, string>) {
  const project = makeProject(files);
  const store = newStore();
  const unit = join(store.path, 'runs/r');
  const work = join(unit, 'work');
  const inRun = async (script: string, how: 'exec' | 'job' = 'job') => {
    const { id, packs, dead, previous, edited } = await project.ship();
    for (const pack of packs) writeFiles(unit, { [`packs/${pack.id}.tgz`]: project.store.get(pack.id) });
    const edits = planText([
      ['previous', previous?.id],
      ['removed', previous?.removed],
      ['edited', edited],
      ['edited_pack', edited && packs.find(({ isNew }) => isNew)?.id],
    ]);
    const code = planText([
      ['code', id],
      ['pack', packs.map((pack) => pack.id)],
      ['dead', dead],
    ]);
    writeFiles(unit, { plan: code + (how === 'exec' ? edits : '') });
    const { code: status, stderr } = await store.run(`CTX_RUN_DIR=${unit}; cd ${unit}; load_plan plan; ${script}`);
    expect(status, stderr).toBe(0);
    return stderr;
  };
  return {
    project,
    unit,
    work,
    inRun,
    /** As at the start of an attempt. Like `sync`, it gives the notes to the user. */
    install: () => inRun('store_install_code "$PWD"'),
    sync: () => inRun('store_adopt_prepared_copy "$PWD" && store_sync_code "$PWD"', 'exec'),
    date(times: Record<string, number>) {
      for (const [path, time] of Object.entries(times)) fs.lutimesSync(join(project.root, path), time, time);
    },
    read: (path: string) => fs.readFileSync(join(work, path), 'utf8'),
    list: (path = '.') => fs.readdirSync(join(work, path)).sort(),
    timeOf: (path: string) => fs.lstatSync(join(work, path)).mtimeMs,
    sh: async (script: string) => (await runProcess('bash', ['-c', script], { cwd: work })).stdout,
    /** The files that `pull` would take for results. */
    async results() {
      const paths = await store.output(
        `cd ${unit}; cat shipped @(products) >../known; list_files work | only_in - ../known | paths_of`,
      );
      return paths.split('\0').filter(Boolean).sort();
    },
    /** Makes all of the run older by some days, as the passing of time would. */
    age: (days: number) =>
      store.output(`cd ${unit}; [[ ! -e shipped ]] || list_files work | in_both - shipped | paths_of >../kept
        find . ! -type d -exec bash -c 'for f; do touch -h -r "$f" -d "-${days} days" "$f"; done' - {} +
        [[ ! -e shipped ]] || list_named_files work <../kept | restamp shipped`),
  };
}

type Copy = ReturnType<typeof newCopy>;

async function expectSafeFromPurge({ sh }: Copy) {
  expect(await sh('find . -mmin +60 -o -amin +60 -o -newermt now')).toBe('');
}

describe.for(['sync', 'install'] as const)('an edit on the cluster, at the next %s', (step) => {
  test.for([
    ['edited', { 'src/a.py': 'local' }],
    ['edited, with a new file', { 'src/a.py': 'local', added: '' }],
    ['deleted', undefined],
    ['replaced by a folder', { 'src/a.py/inner': 'local' }],
    ['replaced by a link', { 'src/a.py': { link: 'b' } }],
  ] as const)('is kept when the file is %s', async ([how, files]) => {
    const copy = newCopy({ 'src/a.py': 'first', 'src/b': 'b' });
    await copy.install();
    writeFiles(copy.work, { 'src/a.py': 'node!', 'src/b': 'only there' });
    if (!how.startsWith('edited')) copy.project.remove('src/a.py');
    if (files) copy.project.write(files);
    expect(await copy[step]()).toMatch(/src\/a\.py was changed both .* is now src\/a\.py\.cluster-edit\.\n$/);
    expect(copy.list('src')).toEqual([...(files ? ['a.py'] : []), 'a.py.cluster-edit', 'b']);
    expect([copy.read('src/a.py.cluster-edit'), copy.read('src/b')]).toEqual(['node!', 'only there']);
    if (how.startsWith('edited')) expect(copy.read('src/a.py')).toBe('local');
    expect(await copy.results()).toEqual(['src/a.py.cluster-edit', 'src/b']);
  });

  test('never replaces one that was kept before, whatever the name', async () => {
    const names = [...ODD_NAMES, 'x'.repeat(255)];
    const all = (text: string) => Object.fromEntries(names.map((name) => [name, text]));
    const copy = newCopy(all('first'));
    await copy.install();
    for (const round of [1, 2]) {
      writeFiles(copy.work, all(`node ${round}`));
      copy.project.write(all(`local ${round}`));
      await copy[step]();
    }
    for (const name of names) {
      const kept = `${name.slice(0, 230)}.cluster-edit`;
      expect([name, kept, `${kept}.2`].map(copy.read)).toEqual(['local 2', 'node 1', 'node 2']);
    }
  });

  test('is no conflict if it only touched the file, or equals the local edit', async () => {
    const copy = newCopy({ touched: 'first', same: 'first' });
    await copy.install();
    await copy.sh('touch touched; printf both >same');
    copy.project.write({ touched: 'local', same: 'both' });
    expect(await copy[step]()).toBe('');
    expect([copy.list(), copy.read('touched'), await copy.results()]).toEqual([['same', 'touched'], 'local', []]);
  });

  test('that links a folder to another place keeps the sync out of that place', async () => {
    const copy = newCopy({ 'data/edited': 'first', 'data/deleted': 'first' });
    await copy.install();
    await copy.sh('mv data ../elsewhere; ln -s ../elsewhere data');
    copy.project.write({ 'data/edited': 'local' });
    expect(await copy[step]()).toContain('left out 1 file');
    copy.project.remove('data/deleted');
    await copy[step]();
    expect(await copy.sh('grep -r . ../elsewhere | sort')).toBe(
      '../elsewhere/deleted:first\n../elsewhere/edited:first\n',
    );
  });
});

describe('the times of shipped files', () => {
  const makeProjectOf2024 = () => {
    const copy = newCopy({ Makefile: MAKEFILE, source: 'one', gen: 'one' });
    copy.date({ Makefile: IN_2024, source: IN_2024, gen: IN_2024 + DAY });
    return copy;
  };

  test('are in the present, and in their old order', async () => {
    const names = ['old', 'twin', 'later', 'recent', 'future'];
    const copy = newCopy(Object.fromEntries(names.map((name) => [name, name])));
    const now = Math.floor(Date.now() / 1000);
    copy.date({ old: IN_2024, twin: IN_2024, later: IN_2024 + 1, recent: now - 60, future: now + DAY });
    await copy.install();
    await expectSafeFromPurge(copy);
    const [old, twin, later, recent, future] = names.map(copy.timeOf);
    expect([old === twin, twin < later, later < recent, recent < future]).toEqual([true, true, true, true]);
    expect(await copy.results()).toEqual([]);
  });

  test('are never turned around, however many there are', async () => {
    const names = Array.from({ length: 800 }, (_, at) => `f${at}`);
    const copy = newCopy(Object.fromEntries(names.map((name) => [name, ''])));
    copy.date(Object.fromEntries(names.map((name, at) => [name, IN_2024 + at * 100])));
    await copy.install();
    await expectSafeFromPurge(copy);
    const times = names.map(copy.timeOf);
    expect(times).toEqual(times.toSorted());
    expect(new Set(times.slice(-500)).size).toBe(500);
  });

  test.for(['sync', 'install'] as const)('make rebuilds what %s has changed, and nothing else', async (step) => {
    const copy = makeProjectOf2024();
    await copy.install();
    expect(await copy.sh('make')).toBe('cp gen out\n');
    copy.project.write({ unrelated: '' });
    await copy[step]();
    expect(await copy.sh('make')).toContain('up to date');

    copy.project.write({ source: 'two' });
    copy.date({ source: IN_2024 + 1 });
    await copy[step]();
    await expectSafeFromPurge(copy);
    expect(await copy.sh('make')).toBe('cp source gen\ncp gen out\n');
    expect(copy.read('out')).toBe('two');
  });

  test.for([
    ['gen', 'cp gen out\n'],
    ['source', 'cp source gen\ncp gen out\n'],
  ])('keep their order in a sync whose newest file is %s', async ([newest, commands]) => {
    const copy = makeProjectOf2024();
    await copy.install();
    await copy.sh('make');
    copy.project.write({ source: 'two', gen: 'too' });
    copy.date({ source: IN_2024 + 2 * DAY, gen: IN_2024 + 2 * DAY, [newest]: IN_2024 + 3 * DAY });
    await copy.sync();
    expect(await copy.sh('make')).toBe(commands);
  });

  test('do not let Python run the bytecode of an edit within the same second', async () => {
    const copy = newCopy({ 'm.py': 'print(0)' });
    await copy.install();
    for (const number of [1, 2, 3, 4]) {
      copy.project.write({ 'm.py': `print(${number})` });
      await copy.sync();
      expect(await copy.sh('env -u PYTHONDONTWRITEBYTECODE python3 -c "import m"')).toBe(`${number}\n`);
    }
  });

  test('are as before when a trimmed task runs again, unless its code has changed', async () => {
    const copy = makeProjectOf2024();
    await copy.install();
    await copy.sh('make');
    await copy.inRun('store_trim_copy "$PWD"');
    await copy.age(1);
    await copy.install();
    expect([await copy.sh('make -q; echo $?'), await copy.results()]).toEqual(['0\n', ['out']]);
    await copy.inRun('store_trim_copy "$PWD"');
    copy.project.write({ source: 'two' });
    await copy.install();
    expect(await copy.sh('make -s; cat out')).toBe('two');
  });

  test('are renewed when an old copy is used again, and what a purge took comes back', async () => {
    const copy = makeProjectOf2024();
    copy.project.write({ purged: 'code' });
    await copy.install();
    await copy.sh('make');
    await copy.age(25);
    fs.rmSync(join(copy.work, 'purged'));
    expect(await copy.install()).toBe('');
    expect(await copy.sh('find . -type f -mmin +60')).toBe('');
    expect([copy.read('purged'), await copy.sh('make -q; echo $?')]).toEqual(['code', '0\n']);
    expect(await copy.results()).toEqual(['out']);
  });

  describe('from a shared setup', () => {
    const build = (copy: Copy, name: string) =>
      copy.inRun(`mkdir ${name}.build; store_install_code "$PWD/${name}.build" && make -sC ${name}.build/work`);
    const copyFrom = (copy: Copy, name: string) =>
      copy.inRun(`mkdir -p work; store_copy_prepared "$PWD/${name}" "$PWD"`);

    test('are in the present too, and its products stay built', async () => {
      const copy = makeProjectOf2024();
      await build(copy, 'one');
      await copy.inRun(`find one.build/work -exec bash -c 'for f; do touch -r "$f" -d "-20 days" "$f"; done' - {} +`);
      await copyFrom(copy, 'one');
      await expectSafeFromPurge(copy);
      expect([await copy.sh('make -q; echo $?'), await copy.results()]).toEqual(['0\n', []]);
      copy.project.write({ source: 'two' });
      expect(await copy.sync()).toBe('');
      expect(await copy.results()).toEqual([]);
      expect(await copy.sh('cat out; make -s; cat out')).toBe('onetwo');
    });

    test('do not make a second build replace what only the job has changed', async () => {
      const copy = makeProjectOf2024();
      copy.project.write({ config: 'first' });
      copy.date({ config: IN_2024 - DAY });
      await build(copy, 'one');
      await copyFrom(copy, 'one');
      writeFiles(copy.work, { config: 'tuned' });
      copy.project.write({ source: 'two', more: '' });
      await build(copy, 'two');
      expect(await copyFrom(copy, 'two')).toBe('');
      expect([copy.read('config'), copy.read('out'), await copy.results()]).toEqual(['tuned', 'two', ['config']]);
    });
  });
});

test('a run does not inherit the age of the packs and the program that it links', async () => {
  const store = newStore();
  store.write({ 'packs/abc.tgz': 'pack', 'packs/program.sh': 'program', 'runs/r/packs/other': '' });
  await store.output('touch -d 2024-01-01 packs/*; store_link_packs _ "$PWD/runs/r/packs" abc');
  expect(store.list('runs/r/packs')).toEqual(['abc.tgz', 'other', 'program.sh']);
  expect(await store.output('find runs/r/packs -mmin +60 -o -amin +60')).toBe('');
});
