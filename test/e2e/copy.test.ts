import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { ODD_NAMES, treeOf } from '../support/trees.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const MB = 1024 * 1024;
const paths = ({ files }) => files.map(({ path }) => path);

test('a folder goes there and back whole, then only what changed, and nothing is deleted', async () => {
  const user = await newUser(lab);
  const cluster = await user.connect();
  const [data, there, back] = [join(user.project, 'data'), `${user.root}/deep/data`, join(user.project, 'back')];
  const many = Array.from({ length: 1200 }, (_, at) => `many/${at}`);
  user.write(Object.fromEntries([...ODD_NAMES, ...many].map((name) => [`data/${name}`, name])));
  user.write({ 'data/big': randomBytes(9 * MB), 'data/empty': '', 'data/tool': 'one' });
  writeFileSync(Buffer.from(`${data}/latin\xe9`, 'latin1'), 'not UTF-8');
  chmodSync(join(data, 'tool'), 0o755);
  mkdirSync(join(data, 'hollow'));
  symlinkSync('/nowhere', join(data, 'link'));

  const { files } = await cluster.upload(data, there);
  await cluster.download(there, back);
  expect(treeOf(there)).toEqual(treeOf(data));
  expect(treeOf(back)).toEqual(treeOf(data));
  expect(statSync(join(back, 'tool')).mode & 0o100).toBeTruthy();

  user.write({ 'data/tool': 'two', [`${there}/theirs`]: 'kept', 'back/mine': 'kept' });
  expect(await cluster.upload(data, there)).toMatchObject({ files: [{ path: 'tool' }], unchanged: files.length - 1 });
  expect(paths(await cluster.download(there, back)).sort()).toEqual(['theirs', 'tool']);
  expect(readFileSync(join(back, 'mine'), 'utf8') + readFileSync(join(back, 'tool'), 'utf8')).toBe('kepttwo');
});

test('cp reads its paths as people write them', async () => {
  const user = await newUser(lab);
  const home = basename(user.root);
  const cp = async (source, target, more?) => {
    const result = await user.sortie(['cp', source, target], more);
    expect(result.code, result.stderr).toBe(0);
    return result;
  };
  const bytes = randomBytes(9 * MB);
  user.write({ 'set/a': 'a', 'one.txt': '1' });
  await cp('set', `lab:~/${home}/in/`);
  await cp('set/', `:$HOME/${home}/in/set/`);
  await cp('one.txt', `lab:${home}/in`);
  await cp('-', `lab:${home}/in/piped`, { input: bytes });
  expect(Object.keys(treeOf(`${user.root}/in`)).sort()).toEqual(['one.txt', 'piped', 'set', 'set/a']);
  expect((await cp(`lab:${home}/in/piped`, '-')).stdoutBytes.equals(bytes)).toBe(true);
  await cp(`lab:${home}/in`, '.');
  await cp(`lab:${home}/in/one.txt`, 'two.txt');
  expect(treeOf(join(user.project, 'in'))).toEqual(treeOf(`${user.root}/in`));
  expect(readFileSync(join(user.project, 'two.txt'), 'utf8')).toBe('1');
});

test('what cannot be copied is refused, and links in the target are not written through', async () => {
  const user = await newUser(lab);
  const cluster = await user.connect();
  const [here, there, outside] = [join(user.project, 'set'), `${user.root}/set`, `${user.root}/outside`];
  user.write({ 'set/up/a': 'a', [`${there}/down/b`]: 'b' });
  mkdirSync(outside);
  symlinkSync(outside, `${there}/up`);
  symlinkSync(outside, `${here}/down`);
  await expect(cluster.upload(here, there)).rejects.toMatchObject({ code: 'conflict' });
  await expect(cluster.download(there, here)).rejects.toMatchObject({ code: 'conflict' });
  expect(readdirSync(outside)).toEqual([]);
  await expect(cluster.upload(`${here}/none`, there)).rejects.toMatchObject({ code: 'not_found' });
  await expect(cluster.download(`${there}/none`, here)).rejects.toMatchObject({ code: 'not_found' });
  await expect(cluster.upload(here, '$NOT_SET/x')).rejects.toThrow('uses $NOT_SET, which is not set');
  await expect(cluster.download(there, `${here}/up/a`)).rejects.toMatchObject({ name: 'SortieError' });
  await expect(cluster.upload(`${here}/up/a`, `${there}/down/b/c`)).rejects.toThrow(/File exists|Not a directory/);
  expect((await user.sortie(['cp', '-', `lab:${there}`], { input: 'x' })).stderr).toContain('no name of its own');
});

test.each(['upload', 'download'])('%s outlasts a cut link, and carries on after being stopped', async (action) => {
  const user = await newUser(lab);
  const cluster = await user.connect();
  const [from, to] = action === 'upload' ? [user.project, user.root] : [user.root, user.project];
  user.write({ [`${from}/big`]: randomBytes(44 * MB) });
  const stop = new AbortController();
  let isCut = false;
  const disturb = ({ bytes }) => {
    if (bytes > 9 * MB && !isCut) lab.link.cut();
    isCut ||= bytes > 9 * MB;
    if (bytes > 30 * MB) stop.abort();
  };
  const broken = cluster[action](`${from}/big`, `${to}/big`, { signal: stop.signal, onProgress: disturb });
  await expect(broken).rejects.toMatchObject({ code: 'aborted' });
  expect(readdirSync(to)).not.toContain('big');

  const seen = [];
  await cluster[action](`${from}/big`, `${to}/big`, { onProgress: ({ bytes }) => seen.push(bytes) });
  expect(seen.find(Boolean)).toBeGreaterThanOrEqual(24 * MB);
  expect(seen.at(-1)).toBe(44 * MB);
  expect(treeOf(to)).toEqual(treeOf(from));
});
