// Finds the Node that goes into a wheel: its program, its licence, and the platform that it runs on.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export class WheelError extends Error {}

const USE_ARCHIVE = 'Download an archive from https://nodejs.org/dist/ and name it with --node-archive.';
/** Relative to the folder that holds bin/node: in an official archive, and in the packages made from one. */
const LICENSE_PATHS = ['LICENSE', 'share/doc/nodejs/LICENSE', 'share/doc/node/LICENSE'];
const ELF_MACHINES = { 62: 'x86_64', 183: 'aarch64', 21: 'ppc64le' };
const MACH_O_CPUS = { 16777223: 'x86_64', 16777228: 'arm64' };
const MACH_O_MAGIC = 0xfeedfacf;
const LC_BUILD_VERSION = 0x32;

/** The Node that runs this build. With `forThisMachine`, one that cannot be copied is used where it is. */
export function runningNode({ forThisMachine }) {
  const path = realpathSync(process.execPath);
  const program = readFileSync(path);
  const license = readLicense(dirname(dirname(path)));
  // A distribution's Node, and Homebrew's and conda's, are spread over shared libraries.
  const variables = Object.entries(process.config.variables);
  const isWhole = !variables.some(([name, value]) => /^node_shared(_|$)/.test(name) && `${value}` === 'true');
  if (isWhole && license) return { program, license, platform: platformOf(program) };
  if (!forThisMachine) {
    const why = isWhole ? 'its licence is not installed beside it' : 'it needs libraries of this machine';
    throw new WheelError(`${path} cannot go into a wheel, because ${why}.\n${USE_ARCHIVE}`);
  }
  // The name on the PATH outlives an upgrade of Node, and the path behind that link may not.
  const onPath = execFileSync('sh', ['-c', 'command -v node'], { encoding: 'utf8' }).trim();
  const launcher = `#!/bin/sh\nexec '${onPath.replaceAll("'", "'\\''")}' "$@"\n`;
  return { program: Buffer.from(launcher), platform: platformOf(program).replace(/^\w+linux_\d+_\d+/, 'linux') };
}

/** The Node in an archive such as node-v22.11.0-darwin-arm64.tar.gz. */
export function archivedNode(archive) {
  if (!existsSync(archive)) throw new WheelError(`There is no ${archive}.`);
  const folder = mkdtempSync(join(tmpdir(), 'sortie-node-'));
  try {
    unpack(archive, folder);
    const [top = ''] = readdirSync(folder);
    const [path, license] = [join(folder, top, 'bin', 'node'), readLicense(join(folder, top))];
    if (!existsSync(path) || !license) throw new WheelError(`${archive} lacks bin/node or LICENSE.\n${USE_ARCHIVE}`);
    const [major, minor] = /^node-v(\d+)\.(\d+)/.exec(top)?.slice(1).map(Number) ?? [];
    if (major < 20 || (major === 20 && minor < 17)) {
      throw new WheelError(`${archive} holds Node ${major}.${minor}, and sortie needs 20.17 or later.`);
    }
    const program = readFileSync(path);
    return { program, license, platform: platformOf(program) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** A wheel with the wrong tag would install, and then fail to start. */
export function requireMatchingTag(tag, platform) {
  const [given, found] = [tag, platform].map((each) => {
    const [, system, machine] = /^(macosx|musllinux|(?:many)?linux)(?:\d+|_\d+_\d+)?_([a-z]\w+)$/.exec(each) ?? [];
    return `${system?.replace('many', '')} ${machine}`;
  });
  if (given !== found) throw new WheelError(`--platform is ${tag}, but this Node is for ${platform}.`);
}

function unpack(archive, folder) {
  try {
    execFileSync('tar', ['-xf', archive, '-C', folder], { stdio: 'pipe' });
  } catch (error) {
    throw new WheelError(`Cannot unpack ${archive}: ${String(error.stderr ?? error.message).trim()}\n${USE_ARCHIVE}`);
  }
}

function readLicense(prefix) {
  const path = LICENSE_PATHS.map((each) => join(prefix, each)).find(existsSync);
  const text = path && readFileSync(path);
  // Under a prefix such as /usr/local, the file may be another program's.
  return text?.includes('Node.js') ? text : undefined;
}

/** The wheel's platform tag, from what the program itself says that it needs. */
function platformOf(program) {
  const platform = program.length > 32 && (linuxPlatform(program) ?? macPlatform(program));
  if (!platform) throw new WheelError(`This Node is not a 64-bit program for Linux or macOS.\n${USE_ARCHIVE}`);
  return platform;
}

function linuxPlatform(program) {
  const machine = program.toString('latin1', 0, 4) === '\x7fELF' && ELF_MACHINES[program.readUInt16LE(18)];
  if (!machine) return undefined;
  const minors = [...program.toString('latin1').matchAll(/\0GLIBC_2\.(\d+)/g)].map(([, minor]) => Number(minor));
  return minors.length > 0 ? `manylinux_2_${Math.max(17, ...minors)}_${machine}` : `musllinux_1_2_${machine}`;
}

function macPlatform(program) {
  const machine = program.readUInt32LE(0) === MACH_O_MAGIC && MACH_O_CPUS[program.readUInt32LE(4)];
  if (!machine) return undefined;
  let major = 11;
  for (let left = program.readUInt32LE(16), at = 32; left > 0; left--, at += program.readUInt32LE(at + 4)) {
    if (program.readUInt32LE(at) === LC_BUILD_VERSION) major = Math.max(major, program.readUInt16LE(at + 14));
  }
  // From macOS 11 on, pip knows only whole versions.
  return `macosx_${major}_0_${machine}`;
}
