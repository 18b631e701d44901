import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unpackPackages } from '../../src/sandbox/packages.js';
import { sharedPackages } from './repository.js';

const options = { onNote: (text: string) => console.error(text), cache: sharedPackages };
const basics = ['base-files', '?essential', 'mawk', 'mount', 'netbase', 'procps', 'python3', 'rsync'];

/** Unpacks packages of a Debian release, such as `trixie`, with all that they depend on. Returns their folder. */
export async function unpackFromRelease(release: string, packages: string[]) {
  const keys = await unpackPackages(['debian-archive-keyring'], options);
  const sources = join(sharedPackages, `${release}.list`);
  const keyring = join(keys, 'usr/share/keyrings/debian-archive-keyring.gpg');
  put(sources, (draft) => writeFileSync(draft, `deb [signed-by=${keyring}] ${debianMirror()} ${release} main\n`));
  return unpackPackages(packages, { ...options, sources });
}

/** A whole Debian release to stand in for the machine's /usr and /etc. It is only unpacked, so it needs no root. */
export async function debianSystem(release: string, clusterPackages: string[], extras: string[]) {
  const system = await unpackFromRelease(release, [...basics, ...clusterPackages]);
  const layers = extras.length > 0 ? [await unpackFromRelease(release, extras)] : [];

  // What installing would have added.
  put(join(system, 'etc/profile'), (draft) => copyFileSync(join(system, 'usr/share/base-files/profile'), draft));
  put(join(system, 'usr/bin/awk'), (draft) => copyFileSync(join(system, 'usr/bin/mawk'), draft));
  // The machine's Node may live under the /usr that is being hidden.
  const node = join(sharedPackages, `node-${process.version}`, 'node');
  put(node, (draft) => copyFileSync(process.execPath, draft));
  return { system, layers, path: [dirname(node)] };
}

function debianMirror() {
  if (process.env.SORTIE_TEST_MIRROR) return process.env.SORTIE_TEST_MIRROR;
  const indexes = execFileSync('apt-get', ['update', '--print-uris'], { encoding: 'utf8' });
  const mirror = /^'(\S+\/debian)\/dists\/(?:bookworm|trixie)\/InRelease'/m.exec(indexes)?.[1];
  if (!mirror) throw new Error("This machine's apt uses no Debian mirror. Set SORTIE_TEST_MIRROR to the URL of one.");
  return mirror;
}

/** Creates a file atomically, unless it exists. */
function put(path: string, write: (draft: string) => void) {
  if (existsSync(path)) return;
  const draft = `${path}.${crypto.randomUUID()}`;
  mkdirSync(dirname(path), { recursive: true });
  write(draft);
  renameSync(draft, path);
}
