import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { examine } from '../../src/snapshot/examine.js';
import { foldersOf, hasSameStat } from '../../src/snapshot/packed-file.js';
import { TimeSlicer } from '../../src/snapshot/time-slicer.js';
import { contentsOf, makeProject } from './project.js';

const numbered = (count, size) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, `${index}`.padEnd(size)]));
const newPacks = (snapshot) => snapshot.packs.filter(({ isNew }) => isNew);

test('names, modes, links and bytes survive GNU tar', async () => {
  const project = makeProject({
    'é 日本/a\nb\\c': 'odd',
    '-dash': '',
    [`${'ü'.repeat(100)}/${'n'.repeat(200)}`]: 'long',
    ['x'.repeat(100)]: 'y'.repeat(512),
    'run.sh': '#!/bin/sh',
    weights: randomBytes(2_500_000),
    near: { link: 'run.sh' },
    far: { link: `/${'t'.repeat(150)}` },
  });
  fs.chmodSync(join(project.root, 'run.sh'), 0o700);
  fs.utimesSync(join(project.root, 'run.sh'), 1e9, 1e9 + 0.5);
  const copy = project.unpack(await project.ship());
  expect(contentsOf(copy)).toEqual(contentsOf(project.root));
  expect(fs.statSync(join(copy, 'run.sh')).mtimeMs).toBe(1e12);
});

test('a relaunch packs only what changed', async () => {
  const project = makeProject(numbered(10, 100));
  const first = await project.ship();
  expect(first).toMatchObject({ fileCount: 10, totalBytes: 1000, packs: [{ isNew: true, bytes: 10240 }] });
  expect(first.previous).toBeUndefined();
  fs.utimesSync(join(project.root, 'f0'), 5, 5);
  expect(await project.ship()).toMatchObject({ id: first.id, packs: [{ isNew: false }] });
  project.write({ f1: 'edited' });
  project.remove('f2');
  expect(await project.ship()).toMatchObject({
    packs: [{ id: first.packs[0].id }, { isNew: true, bytes: 1024 }],
    dead: ['f2'],
    previous: { id: first.id, removed: ['f2'] },
  });
  expect((await project.take({ cacheKey: 'other' })).packs).toMatchObject([{ isNew: true }]);
});

test('edits of files that were shipped are named, unless anything else has changed', async () => {
  const project = makeProject({ ...numbered(60, 100), near: { link: 'f0' } });
  const editedBy = async (files, removed?) => {
    if (removed) project.remove(removed);
    project.write(files);
    return (await project.ship()).edited?.toSorted();
  };
  expect(await editedBy({})).toBeUndefined();
  expect(await editedBy({ f1: 'a', f2: 'b' })).toEqual(['f1', 'f2']);
  expect(await editedBy({})).toBeUndefined();
  expect(await editedBy({ f1: 'c', added: '' })).toBeUndefined();
  expect(await editedBy({ f1: 'd' }, 'f3')).toBeUndefined();
  expect(await editedBy({ near: 'a file now' }, 'near')).toBeUndefined();
  expect(await editedBy({ f4: { link: 'f0' } }, 'f4')).toBeUndefined();
});

test('another laptop names the same first pack, and nothing is saved before commit', async () => {
  const [one, two] = [makeProject(numbered(3, 10)), makeProject(numbered(3, 10))];
  fs.utimesSync(join(two.root, 'f0'), 5, 5);
  const { packs } = await one.take();
  expect(packs[0].id).toMatch(/^[0-9a-f]{24}$/);
  expect((await two.take()).packs).toEqual(packs);
  expect((await one.take()).packs).toEqual(packs);
});

test('an edit that keeps size and mtime is seen, and is shipped with a later time', async () => {
  const project = makeProject();
  const times = [];
  for (const text of ['1', '2', undefined, '3']) {
    if (text) {
      project.write({ a: text });
      fs.utimesSync(join(project.root, 'a'), 1000, 1000);
    } else project.remove('a');
    const copy = project.unpack(await project.ship());
    expect(contentsOf(copy)).toEqual(text ? { a: text } : {});
    if (text) times.push(fs.statSync(join(copy, 'a')).mtimeMs / 1000);
  }
  expect(times).toEqual([1000, 1001, 1002]);
});

test.each([
  ['is not trusted within the tick of a coarse file system', 10_000, 11_000, false],
  ['is not trusted within the tick of a fine one', 10_000.5, 10_010, false],
  ['is trusted once the tick is over', 10_000.5, 11_000, true],
])('the stat of a file %s', async (_, written, statedAt, trusted) => {
  const project = makeProject({ a: '1' });
  const file = { path: 'a', mode: 0o644, size: 1, mtimeMs: written, ctimeMs: written, inode: 1 };
  const chosen = { files: new Map([['a', file]]), sourceOf: (path) => join(project.root, path) };
  const { current } = await examine(chosen, { entries: new Map(), retired: new Map() }, statedAt, new TimeSlicer());
  expect(hasSameStat(current.get('a'), file)).toBe(trusted);
});

test('an edit after the snapshot never enters a pack', async () => {
  const project = makeProject({ small: 'before', large: Buffer.alloc(2 << 20) });
  const frozen = await project.take();
  project.write({ small: 'after' });
  fs.appendFileSync(join(project.root, 'large'), 'more');
  const { small, large } = contentsOf(project.unpack(await project.upload(frozen)));
  expect([small, large.length]).toEqual(['before', 2 << 20]);

  const spoiled = await project.take();
  project.write({ large: Buffer.alloc(3 << 20, 1) });
  await expect(buffer(spoiled.openPack(newPacks(spoiled)[0].id))).rejects.toMatchObject({ code: 'conflict' });
});

test('a mostly dead pack is replaced', async () => {
  const project = makeProject({ big: 'x'.repeat(10_000), small: 'y' });
  await project.ship();
  project.remove('big');
  expect(await project.ship()).toMatchObject({ packs: [{ isNew: true, bytes: 1024 }], dead: [] });
});

test.each([
  ['the same file', () => 'f0'],
  ['different files', (round) => `f${round}`],
])(
  '200 relaunches editing %s stay short and small',
  async (_, nameOf) => {
    const project = makeProject(numbered(600, 500));
    let snapshot = await project.ship();
    const whole = snapshot.packs[0].bytes;
    let made = whole;
    for (let round = 0; round < 200; round++) {
      project.write({ [nameOf(round)]: `round ${round}`.padEnd(500) });
      snapshot = await project.ship();
      expect(snapshot.packs.length).toBeLessThan(12);
      expect(newPacks(snapshot)).toHaveLength(1);
      made += newPacks(snapshot)[0].bytes;
    }
    expect(made).toBeLessThan(3 * whole);
    expect(contentsOf(project.unpack(snapshot))).toEqual(contentsOf(project.root));
  },
  60_000,
);

test('another process reads the cache; a damaged one means a fresh start', async () => {
  const project = makeProject(numbered(5, 10));
  await project.ship();
  project.write({ é: 'new', f0: 'edited' });
  project.remove('f1');
  const { id } = await project.ship();
  vi.resetModules();
  const { takeSnapshot } = await import('../../src/snapshot/index.js');
  const again = await takeSnapshot({ root: project.root, files: {}, cacheKey: 'lab' });
  expect([again.id, newPacks(again), again.dead]).toEqual([id, [], ['f1']]);

  const folder = join(project.home, 'cache/sortie/snapshots');
  const cache = join(folder, fs.readdirSync(folder)[0]);
  for (const size of [fs.statSync(cache).size - 1, 0]) {
    fs.truncateSync(cache, size);
    expect((await project.take()).packs).toMatchObject([{ isNew: true }]);
  }
});

test('a cache that cannot be written costs only a note', async () => {
  const project = makeProject({ a: '1', '../cache': 'in the way' });
  await project.ship();
  expect(project.notes).toEqual([expect.stringContaining('will be sent again')]);
});

test('snapshots that overlap are each whole, whichever commits last', async () => {
  const project = makeProject(numbered(6, 10));
  await project.ship();
  project.write({ f0: 'one' });
  const early = await Promise.all([project.take(), project.take()]);
  project.write({ f0: 'two', f1: 'two' });
  await project.ship();
  for (const snapshot of early) expect(contentsOf(project.unpack(await project.upload(snapshot))).f0).toBe('one');
  expect(contentsOf(project.unpack(await project.ship()))).toEqual(contentsOf(project.root));
});

test('any sequence of edits and purges unpacks to the project', async () => {
  const path = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
  const content = fc.constantFrom('1', '2', 'x'.repeat(3000), { link: 'b' }, { link: '../up' }, { link: '/no' }, null);
  const edit = fc.record({ path, content, program: fc.boolean() });
  const round = fc.record({ edits: fc.array(edit, { maxLength: 4 }), purge: fc.nat(20) });
  const property = fc.asyncProperty(fc.array(round, { minLength: 14, maxLength: 20 }), async (rounds) => {
    const project = makeProject(numbered(8, 600));
    let before = [];
    for (const { edits, purge } of rounds) {
      for (const { path, content, program } of edits) {
        for (const folder of foldersOf(path)) {
          if (!fs.lstatSync(join(project.root, folder), { throwIfNoEntry: false })?.isDirectory()) {
            project.remove(folder);
          }
        }
        project.remove(path);
        if (content) project.write({ [path]: content });
        if (program && typeof content === 'string') fs.chmodSync(join(project.root, path), 0o755);
      }
      let snapshot = await project.take();
      const lost = snapshot.packs[purge]?.id;
      if (lost) {
        project.store.delete(lost);
        snapshot = await snapshot.withoutPacks([lost]);
      }
      const expected = contentsOf(project.root);
      expect(contentsOf(project.unpack(await project.upload(snapshot)))).toEqual(expected);
      expect(snapshot.previous?.removed ?? []).toEqual(before.filter((name) => !(name in expected)));
      before = Object.keys(expected).sort();
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 15 });
}, 60_000);
