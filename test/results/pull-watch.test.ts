import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Job } from '../../src/spec/types.js';
import { sharedCluster } from '../support/cluster.js';
import { ODD_NAMES, treeOf } from '../support/trees.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const user = await newUser(lab);
const cluster = await user.connect();
const submit = (job: Job) => cluster.submit({ memory: '50M', ...job }, { cwd: user.project });
const outside = (name: string) => join(user.home, name);
const contentOf = (path: string) => (fs.existsSync(path) ? fs.readFileSync(path) : undefined);
// The names are random, so that a listing of them does not compress well.
user.write(Object.fromEntries(Array.from({ length: 2000 }, () => [`source/${randomBytes(20).toString('hex')}`, ''])));

function newGate() {
  const path = join(lab.home, `gate-${crypto.randomUUID()}`);
  return { wait: `until [ -e ${path} ]; do sleep 0.2; done`, open: () => fs.writeFileSync(path, '') };
}

/** A job that waits, while the test writes files in its place. */
async function waitingRun(name: string) {
  const gate = newGate();
  const run = await submit({ run: `touch began; ${gate.wait}` });
  const directory = await until(async () => (await run.status()).directory);
  await until(() => fs.existsSync(join(directory, 'began')));
  const to = outside(name);
  const [there, here] = [directory, to].map((folder) => (file: string) => join(folder, file));
  const isAlike = (file: string) => contentOf(here(file))?.equals(contentOf(there(file)));
  const arrival = (...files: string[]) => until(() => files.every(isAlike), `${files} to arrive`);
  return { run, to, there, here, arrival, end: gate.open };
}

// These two use the link itself, so they go one at a time.
test('only appended bytes cross the link, and they reach a reader that has the file open', async () => {
  const { run, to, there, here, arrival, end } = await waitingRun('appended');
  fs.writeFileSync(there('events'), randomBytes(3_000_000));
  fs.writeFileSync(there('empty'), '');
  fs.writeFileSync(there('long'), randomBytes(1_000_000));
  const watching = run.pull({ to, watch: true });
  await arrival('events', 'empty', 'long');
  const reader = fs.openSync(here('events'), 'r');
  const carried = () => lab.link.uploadedBytes() + lab.link.downloadedBytes();

  const before = carried();
  for (let round = 0; round < 2; round++) {
    for (const file of ['events', 'empty']) fs.appendFileSync(there(file), randomBytes(10_000));
    await arrival('events', 'empty');
  }
  // One listing of the shipped files alone is over 100,000 bytes.
  expect(carried() - before).toBeGreaterThan(40_000);
  expect(carried() - before).toBeLessThan(40_000 + 60_000);

  // A tail of more than one piece, in the last round or the one before it.
  fs.appendFileSync(there('long'), randomBytes(5_000_000));
  const beforeEnd = carried();
  end();
  const { files, unchanged } = await watching;
  expect(carried() - beforeEnd).toBeLessThan(5_500_000);
  await arrival('long');
  expect(fs.readFileSync(reader).equals(contentOf(there('events')))).toBe(true);
  fs.closeSync(reader);
  expect({ files, unchanged }).toEqual({
    files: [
      { path: 'began', size: 0 },
      { path: 'empty', size: 20_000 },
      { path: 'events', size: 3_020_000 },
      { path: 'long', size: 6_000_000 },
    ],
    unchanged: 0,
  });

  // So it is for a later pull without a watch.
  fs.appendFileSync(there('long'), 'more');
  const beforePull = carried();
  expect((await run.pull({ to })).files).toEqual([{ path: 'long', size: 6_000_004 }]);
  expect(carried() - beforePull).toBeLessThan(500_000);
  await arrival('long');
});

test('a watch outlives a cut connection, and the next carries on after one that was killed', async () => {
  const { run, to, there, here, arrival, end } = await waitingRun('cut');
  const killed = user.start(['pull', run.id, '--watch', '--to', to]);
  fs.writeFileSync(there('log'), 'one\n');
  await arrival('log');
  const { ino } = fs.statSync(here('log'));
  lab.link.cut();
  fs.appendFileSync(there('log'), 'two\n');
  await arrival('log');
  killed.kill('SIGKILL');
  await killed.ended;
  // As if it had not got to record what it wrote.
  fs.rmSync(join(user.env.XDG_CACHE_HOME, 'sortie/pulled'), { recursive: true });

  fs.appendFileSync(there('log'), 'three\n');
  const watch = user.start(['pull', run.id, '--watch', '--to', to, '--json']);
  await arrival('log');
  fs.appendFileSync(there('log'), 'four\n');
  end();
  const { code, stdout } = await watch.ended;
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { directory: to, files: [{ path: 'log', size: 19 }] }]);
  expect([fs.readFileSync(here('log'), 'utf8'), fs.statSync(here('log')).ino]).toEqual([
    'one\ntwo\nthree\nfour\n',
    ino,
  ]);
});

describe.concurrent('a watch', () => {
  test('is right about files that were not only appended to', async () => {
    const { run, to, there, here, arrival, end } = await waitingRun('rewritten');
    const first = randomBytes(300_000);
    const withMiddleChanged = Buffer.concat([first.subarray(0, 150_000), Buffer.from('new'), first.subarray(150_003)]);
    const longAgo = new Date(2020, 0, 1);
    const changes: Record<string, (path: string) => void> = {
      longer: (path) => fs.writeFileSync(path, randomBytes(300_100)),
      'much longer': (path) => fs.writeFileSync(path, randomBytes(5_000_000)),
      shorter: (path) => fs.truncateSync(path, 10),
      patched: (path) => fs.writeFileSync(path, Buffer.concat([withMiddleChanged, Buffer.from('end')])),
      backdated(path) {
        fs.writeFileSync(path, withMiddleChanged);
        fs.utimesSync(path, longAgo, longAgo);
      },
      replaced(path) {
        fs.writeFileSync(`${path}.new`, Buffer.concat([withMiddleChanged, first]));
        fs.renameSync(`${path}.new`, path);
      },
      'linked here': (path) => fs.appendFileSync(path, 'end'),
      ...Object.fromEntries(ODD_NAMES.map((name) => [name, (path) => fs.appendFileSync(path, name)])),
    };
    const names = Object.keys(changes);
    for (const name of names) fs.writeFileSync(there(name), ODD_NAMES.includes(name) ? name : first);
    fs.utimesSync(there('backdated'), longAgo, longAgo);
    fs.symlinkSync('.//longer', there('link'));
    const watching = run.pull({ to, watch: true });
    await arrival(...names, 'link');
    fs.linkSync(here('linked here'), outside('backup'));

    for (const name of names) changes[name](there(name));
    await arrival(...names);
    end();
    await watching;
    const tree = treeOf(to);
    for (const [path, hash] of Object.entries(treeOf(there('.')))) {
      if (!path.startsWith('source')) expect(tree[path], path).toBe(hash);
    }
    expect(contentOf(outside('backup')).equals(first)).toBe(true);
  });

  test('keeps a local edit and what the run deletes, and goes on with the other files', async () => {
    const { run, to, there, here, arrival, end } = await waitingRun('edited');
    for (const name of ['notes', 'log', 'draft']) fs.writeFileSync(there(name), 'first');
    const watch = user.start(['pull', run.id, '--watch', '--to', to]);
    await arrival('notes', 'log', 'draft');
    fs.writeFileSync(here('notes'), 'mine');
    fs.appendFileSync(there('notes'), ' and more');
    fs.rmSync(there('draft'));
    await until(() => /Kept local files.*notes/.test(watch.stderr), 'the note');
    fs.appendFileSync(there('log'), ' and more');
    await arrival('log');
    end();
    expect(await watch.ended).toMatchObject({ code: 2, stderr: expect.stringMatching(/keeps them: draft.*--force/s) });
    expect(['notes', 'draft'].map((name) => `${contentOf(here(name))}`)).toEqual(['mine', 'first']);
  });

  test('waits for a pending run and for a path, and takes nothing from a setup that is at work', async () => {
    const [setupGate, endGate] = [newGate(), newGate()];
    const run = await submit({
      sbatch: { hold: true },
      jobs: {
        slow: { setup: `mkdir out; touch out/product; ${setupGate.wait}`, run: 'touch out/made out/big.pt' },
        other: { sweep: { n: [7] }, run: `mkdir out; touch unwanted; echo $n >out/n; ${endGate.wait}` },
      },
    });
    const to = outside('pending');
    const watch = user.start(['pull', run.id, 'out', '--watch', '--exclude', '*.pt', '--to', to]);
    await until(() => fs.existsSync(to), 'the watch to begin');
    const { jobs } = await run.status();
    await lab.sh(`scontrol release ${jobs.slow.slurmIds[0]}`);
    await until(() => fs.existsSync(join(jobs.slow.directory, 'out/product')));
    await lab.sh(`scontrol release ${jobs.other.slurmIds[0]}`);
    await until(() => `${contentOf(join(to, 'other/task-0/out/n'))}` === '7\n');
    expect(JSON.parse(`${contentOf(join(to, 'other/task-0/.sortie-params.json'))}`)).toEqual({ n: '7' });
    setupGate.open();
    endGate.open();
    expect(await watch.ended).toMatchObject({ code: 0 });
    expect(
      Object.keys(treeOf(to))
        .filter((path) => /out\/|unwanted/.test(path))
        .sort(),
    ).toEqual(['other/task-0/out/n', 'slow/out/made']);
  });

  test('of an experiment takes in a run that joins it, and stops on Ctrl-C', async () => {
    const gate = newGate();
    const first = await submit({ experiment: 'growing', run: `touch one; ${gate.wait}` });
    const to = outside('growing');
    const watching = cluster.pull({ experiment: 'growing' }, { to, watch: true });
    const stopped = user.start(['pull', '--experiment', 'growing', '--watch', '--to', outside('stopped')]);
    await until(() => [to, outside('stopped')].every((folder) => fs.existsSync(join(folder, first.id, 'one'))));
    stopped.kill('SIGINT');
    expect(await stopped.ended).toMatchObject({ code: 130, stderr: expect.stringContaining('nothing was cancelled') });
    const second = await submit({ experiment: 'growing', run: 'touch two; exit 1' });
    gate.open();
    expect(await watching).toMatchObject([
      { run: first.id, files: [{ path: 'one' }] },
      { run: second.id, files: [{ path: 'two' }], directory: join(to, second.id) },
    ]);
  });
});
