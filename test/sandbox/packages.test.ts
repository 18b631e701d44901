// Real apt and dpkg, with a package archive and a database of installed packages that the test makes.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { unpackPackages } from '../../src/sandbox/packages.js';
import { temporaryFolder } from '../support/folder.js';

const browser = { Package: 'browser', Version: '2', Depends: 'browser-data (= 2), libshared' };
const data = { Package: 'browser-data', Version: '2', Source: 'browser' };
const library = { Package: 'libshared', Version: '2' };
const driver = { Package: 'browser-driver', Version: '1', Depends: 'browser (= 1)' };

afterEach(() => vi.unstubAllEnvs());

function stanza(fields) {
  const all = { ...fields, Architecture: 'all', Maintainer: 'Test <test@example.org>', Description: 'A test' };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\n`);
  return lines.join('');
}

/** Builds a package that holds one file, /usr/share/test/NAME, and returns its entry for the archive's index. */
function buildPackage(archive, fields) {
  const tree = join(archive, fields.Package);
  for (const folder of ['DEBIAN', 'usr/share/test']) mkdirSync(join(tree, folder), { recursive: true });
  writeFileSync(join(tree, 'DEBIAN/control'), stanza(fields));
  writeFileSync(join(tree, 'usr/share/test', fields.Package), '');
  execFileSync('dpkg-deb', ['--build', '--nocheck', tree, `${tree}.deb`], { stdio: 'pipe' });
  const bytes = readFileSync(`${tree}.deb`);
  const SHA256 = createHash('sha256').update(bytes).digest('hex');
  return stanza({ ...fields, Filename: `./${fields.Package}.deb`, Size: bytes.length, SHA256 });
}

/** Returns a function that unpacks `browser` on a machine with the given packages, and lists what was unpacked. */
function machine() {
  const folder = temporaryFolder();
  const index = [browser, data, library].map((fields) => buildPackage(folder, fields));
  writeFileSync(join(folder, 'Packages'), index.join('\n'));
  writeFileSync(join(folder, 'sources.list'), `deb [trusted=yes] copy:${folder} ./\n`);
  writeFileSync(join(folder, 'apt.conf'), `Dir::Etc "${folder}"; Dir::State::status "${folder}/status";\n`);
  vi.stubEnv('APT_CONFIG', join(folder, 'apt.conf'));
  vi.stubEnv('DPKG_ADMINDIR', folder);

  return async (installed) => {
    const status = installed.map((fields) => stanza({ Status: 'install ok installed', ...fields }));
    writeFileSync(join(folder, 'status'), status.join('\n'));
    const tree = await unpackPackages(['browser'], { cache: join(folder, 'cache') });
    return readdirSync(join(tree, 'usr/share/test')).sort();
  };
}

test.for([
  ['the package is installed', [browser, data]],
  ['only its data is installed', [data]],
  ['a version that the archive lacks is installed', [{ Package: 'browser', Version: '3' }]],
  ['an old version is on hold', [{ Package: 'browser', Version: '1', Status: 'hold ok installed' }]],
  ['an installed package needs an old version', [{ Package: 'browser', Version: '1' }, driver]],
  ['an installed package has lost its dependency', [driver]],
])('the unpacked copy is whole when %s', async ([, installed]) => {
  expect(await machine()([...installed, library])).toEqual(['browser', 'browser-data']);
});

test("the machine's library is used until it is removed, and then unpacked", async () => {
  const unpack = machine();
  expect(await unpack([library])).toEqual(['browser', 'browser-data']);
  expect(await unpack([])).toEqual(['browser', 'browser-data', 'libshared']);
});

test('a dependency that is too old is unpacked, even if it is on hold', async () => {
  const old = { ...data, Source: 'elsewhere', Version: '1', Status: 'hold ok installed' };
  expect(await machine()([old, library])).toEqual(['browser', 'browser-data']);
});
