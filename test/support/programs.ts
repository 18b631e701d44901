import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, mkdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unpackPackages } from '../../src/sandbox/packages.js';
import { runProcess } from './process.js';
import { sharedPackages } from './repository.js';

/**
 * The path of a program: the machine's own if it has one, else from a Debian package unpacked into the cache.
 * Its folder can go on a PATH. A program that needs its files under /usr belongs in `startCluster({packages})`.
 */
export async function debianProgram(packages: string | string[], binary: string): Promise<string> {
  const installed = findProgram(binary);
  if (installed) return installed;
  const folder = await unpackPackages([packages].flat(), { onNote: console.error, cache: sharedPackages });
  const program = findProgram(binary, [`${folder}/usr/bin`, `${folder}/usr/sbin`]);
  if (!program) throw new Error(`${packages} holds no program named ${binary}.`);
  const launcher = join(folder, 'launchers', binary);
  const script = [
    '#!/bin/sh',
    'tree=$(dirname "$(readlink -f "$0")")/..',
    'export LD_LIBRARY_PATH="$tree/usr/lib/$(uname -m)-linux-gnu:$tree/usr/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"',
    `exec "$tree${program.slice(folder.length)}" "$@"\n`,
  ];
  const draft = `${launcher}.${crypto.randomUUID()}`;
  mkdirSync(dirname(launcher), { recursive: true });
  writeFileSync(draft, script.join('\n'), { mode: 0o755 });
  renameSync(draft, launcher);
  return launcher;
}

/** The prefix of a cached environment of conda-forge packages. Its programs are in `bin`. */
export async function condaEnvironment(name: string, packages: string[]): Promise<string> {
  const key = createHash('sha256').update(packages.join('\n')).digest('hex').slice(0, 10);
  const prefix = join(sharedPackages, `conda-${name}-${key}`);
  if (existsSync(join(prefix, 'complete'))) return prefix;
  const micromamba = findProgram('micromamba');
  if (!micromamba) {
    throw new Error(`These tests take ${packages.join(', ')} from conda-forge. Put micromamba on the PATH first.`);
  }
  console.error(`Installing ${packages.join(', ')} from conda-forge into ${prefix} (once)`);
  mkdirSync(sharedPackages, { recursive: true });
  // An environment cannot be moved, so it is made in place. The file `complete` marks it as finished.
  const script = `micromamba=$1 prefix=$2; shift 2
    [ ! -e "$prefix/complete" ] || exit 0
    rm -rf "$prefix"
    "$micromamba" create -qy -p "$prefix" --override-channels -c conda-forge "$@" && touch "$prefix/complete"`;
  const made = await runProcess('flock', [`${prefix}.lock`, 'sh', '-c', script, 'sh', micromamba, prefix, ...packages]);
  if (made.code !== 0) throw new Error(`micromamba could not install ${packages.join(', ')}:\n${made.stderr}`);
  return prefix;
}

function findProgram(name: string, folders = process.env.PATH.split(':')) {
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

/** False also for a path in a folder that this user cannot read. */
function isProgram(path: string) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
