import { lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { readCacheFile, writeCacheFile } from '../../src/core/cache-file.js';
import { loadConfig, resolveCluster } from '../../src/spec/config.js';
import { removeCluster, saveCluster } from '../../src/spec/config-edit.js';
import { folderWith, refusal, savedForms } from './folder.js';

afterEach(() => vi.unstubAllEnvs());

function useConfig(content, others = {}) {
  const folder = folderWith(content === undefined ? others : { 'config.yaml': content, ...others });
  vi.stubEnv('SORTIE_CONFIG', join(folder, 'config.yaml'));
  vi.stubEnv('XDG_CACHE_HOME', join(folder, 'cache'));
  return { folder, path: join(folder, 'config.yaml') };
}

const text =
  'Default: lab\nclusters:\n  lab:\n    ssh: {host: h, identity_file: key}\n    defaults: {time: 1:30:00}\n  here:\n';

test.each([text, ...savedForms(text)].map((form, index) => [index, form]))(
  'reads a config (form %i)',
  async (_, form) => {
    const { folder, path } = useConfig(form);
    const lab = { ssh: { host: 'h', identityFile: join(folder, 'key') }, defaults: { time: '1:30:00' } };
    expect(await loadConfig()).toEqual({ path, default: 'lab', clusters: { lab, here: {} } });
  },
);

test('the cache serves only the same text, and may be broken', async () => {
  const { folder, path } = useConfig('default: aa');
  await loadConfig();
  const cache = join(folder, 'cache/sortie/config', readdirSync(join(folder, 'cache/sortie/config'))[0]);
  writeFileSync(cache, readFileSync(cache, 'utf8').replace('"default":"aa"', '"default":"damaged"'));
  expect((await loadConfig()).default).toBe('aa');
  writeCacheFile(cache, { ...readCacheFile<object>(cache), value: { default: 'cached' } });
  expect((await loadConfig()).default).toBe('cached');
  writeFileSync(path, 'default: bb');
  expect((await loadConfig()).default).toBe('bb');
  writeFileSync(cache, '{');
  expect((await loadConfig()).default).toBe('bb');
});

test.each([
  ['version: 2\nnovel: 1', /version 2.*Upgrade sortie/],
  ['clusters: {a: {shh: x}}', /^invalid_config .*config.yaml:1:16: .*Did you mean ssh/],
  ['clusters: {a: {ssh: -oProxyCommand=x}}', /cannot be an SSH host/],
  ['clusters: {a: {ssh: me@-x}}', /not an SSH target/],
  ['clusters: {a: {ssh: "h:99999"}}', /not an SSH target/],
  ['clusters: {a: {preset: narwal}}', /Did you mean narval/],
  ['clusters: {a: {defaults: {memory: 4}}}', /:1:35: .*no unit/],
  ['clusters: {"a:b": {}}', /cluster's name/],
])('refuses %j', async (content, expected) => {
  useConfig(content);
  expect(await refusal(loadConfig())).toMatch(expected);
});

test('reads SSH targets', async () => {
  const ssh = async (target) => (await resolveCluster('a', { ssh: target })).ssh;
  expect(await ssh('lab')).toEqual({ host: 'lab' });
  expect(await ssh('me@uni.example@login:2222')).toEqual({ user: 'me@uni.example', host: 'login', port: 2222 });
  expect(await ssh('me@[::1]:22')).toEqual({ user: 'me', host: '::1', port: 22 });
});

test("a preset's port and host key go only with its own host", async () => {
  const ssh = async (stated) => (await resolveCluster('a', { preset: 'mila', ssh: stated })).ssh;
  expect(await ssh({ user: 'me' })).toMatchObject({
    user: 'me',
    port: 2222,
    hostKey: expect.stringMatching(/^ssh-ed25519 /),
  });
  expect(await ssh('elsewhere')).toEqual({ host: 'elsewhere' });
  vi.stubEnv('PATH', folderWith());
  expect((await ssh(undefined)).host).toBe('login.server.mila.quebec');
  vi.stubEnv('PATH', folderWith({ sbatch: '' }));
  expect(await ssh(undefined)).toBeUndefined();
});

test('a preset may be a file, and the config overrides any part', async () => {
  const preset =
    'prolog: a\nproxy: login\ngpus: {A100: x, v100: y}\ndefaults: {cpus: 1}\ncontainer: {mounts: {/s: /s}}';
  const own =
    '{preset: ./site.yaml, proxy: none, gpus: {v100: z}, defaults: {cpus: 2}, container: {mounts: {/s: none}}}';
  useConfig(`clusters: {a: ${own}}`, { 'site.yaml': preset });
  expect(await resolveCluster('a', (await loadConfig()).clusters.a)).toEqual({
    name: 'a',
    root: '~/.sortie',
    prolog: 'a',
    gpus: { a100: 'x', v100: 'z' },
    features: {},
    defaults: [{ cpus: 1 }, { cpus: 2 }],
    container: { mounts: {}, env: {} },
  });
});

test('edits keep comments, typed values and a symlink', async () => {
  const { folder, path } = useConfig(undefined, {
    real: '# mine\ndefault: b\nclusters:\n  a:\n    defaults: {env: {V: 1.10}} # pinned\n  b: {ssh: b}\n',
  });
  symlinkSync(join(folder, 'real'), path);
  await saveCluster('c', { ssh: 'me@c', prolog: '', root: '~' });
  await removeCluster('b');
  expect(readFileSync(path, 'utf8')).toBe(
    '# mine\nversion: 1\nclusters:\n  a:\n    defaults: {env: {V: 1.10}} # pinned\n  c:\n    ssh: me@c\n    prolog: ""\n    root: "~"\n',
  );
  expect(lstatSync(path).isSymbolicLink()).toBe(true);
  expect(await refusal(removeCluster('b'))).toMatch(/^unknown_cluster/);
});

test('edits made together are all kept, and a broken config is left alone', async () => {
  const { path } = useConfig(undefined);
  await Promise.all([...'abcd'].map((name) => saveCluster(name, {})));
  expect(Object.keys((await loadConfig()).clusters).sort()).toEqual([...'abcd']);
  writeFileSync(path, 'clusters: [');
  expect(await refusal(saveCluster('e', {}))).toMatch(/Broken YAML/);
  expect(readFileSync(path, 'utf8')).toBe('clusters: [');
});
