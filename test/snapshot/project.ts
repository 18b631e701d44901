import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { takeSnapshot } from '../../src/snapshot/index.js';

/** A folder to ship, with a cache of its own and a store of packs that stands for the cluster's. */
export function makeProject(files = {}) {
  const home = fs.mkdtempSync(join(tmpdir(), 'sortie-snapshot-'));
  const root = join(home, 'project');
  vi.stubEnv('XDG_CACHE_HOME', join(home, 'cache'));
  vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    fs.rmSync(home, { recursive: true, force: true });
  });
  fs.mkdirSync(root);
  const project = {
    home,
    root,
    store: new Map(),
    notes: [],
    write(contents) {
      for (const [path, content] of Object.entries(contents)) {
        const file = join(root, path);
        fs.mkdirSync(dirname(file), { recursive: true });
        if (typeof content.link === 'string') fs.symlinkSync(content.link, file);
        else fs.writeFileSync(file, content);
      }
    },
    remove: (path) => fs.rmSync(join(root, path), { recursive: true, force: true }),
    git: (...args) =>
      execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args], {
        cwd: root,
        encoding: 'utf8',
        stdio: 'pipe',
      }).trim(),
    take: (options = {}) =>
      takeSnapshot({ root, files: {}, cacheKey: 'lab', onNote: (note) => project.notes.push(note), ...options }),
    paths: async (options) => (await project.take(options)).list().map(({ path }) => path),
    async upload(snapshot) {
      for (const { id, isNew } of snapshot.packs) if (isNew) project.store.set(id, await buffer(snapshot.openPack(id)));
      await snapshot.commit();
      return snapshot;
    },
    ship: async (options) => project.upload(await project.take(options)),
    unpack(snapshot) {
      const copy = fs.mkdtempSync(join(home, 'copy-'));
      const input = Buffer.concat(snapshot.packs.map(({ id }) => project.store.get(id)));
      if (input.length > 0) execFileSync('tar', ['-xzi'], { cwd: copy, input, stdio: 'pipe', env: { LC_ALL: 'C' } });
      for (const path of snapshot.dead) fs.unlinkSync(join(copy, path));
      return copy;
    },
  };
  project.write(files);
  return project;
}

/** Every file and symlink under a folder, as text that differs if its content or kind does. */
export function contentsOf(folder, prefix = '') {
  const contents = {};
  for (const name of fs.readdirSync(folder)) {
    const file = join(folder, name);
    const stats = fs.lstatSync(file);
    if (stats.isDirectory()) Object.assign(contents, contentsOf(file, `${prefix}${name}/`));
    else if (stats.isSymbolicLink()) contents[prefix + name] = `-> ${fs.readlinkSync(file)}`;
    else contents[prefix + name] = (stats.mode & 0o100 ? '*' : '') + fs.readFileSync(file, 'latin1');
  }
  return contents;
}
