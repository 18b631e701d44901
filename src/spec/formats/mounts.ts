// `file_mounts`, `envs` and `workdir`, which SkyPilot and Oumi have in common.
import { existsSync } from 'node:fs';
import { dirname, posix, relative } from 'node:path';
import { localPath } from '../local-paths.js';
import type { Spot } from '../origin.js';
import { isBlank, line, literal, map } from '../shape.js';
import type { Job } from '../types.js';
import { variableName } from '../values.js';
import { type Conversion, shellQuote } from './conversion.js';
import { anything } from './sky-resources.js';

/** Where in the run's folder the files lie that belong outside it. */
const MOUNTS = '.mounts';

export interface Mounts {
  files: Record<string, string>;
  /** Paths within the home folder. */
  inHome: string[];
  absolute: { path: string; spot: Spot; source: unknown }[];
}

/** A variable with no value must come from the caller, which is what a secret does. */
export function readVariables(value: unknown, spot: Spot): { given: Record<string, string>; wanted: string[] } {
  const entries = Object.entries(isBlank(value) ? {} : map(anything, variableName).read(value, spot));
  const given = entries
    .filter(([, each]) => !isBlank(each))
    .map(([name, each]) => [name, literal.read(each, spot.at(name))]);
  return {
    given: Object.fromEntries(given),
    wanted: entries.filter(([, each]) => isBlank(each)).map(([name]) => name),
  };
}

export function readWorkdir(value: unknown, spot: Spot, env: Job['env'], conversion: Conversion): Job['workdir'] {
  if (isBlank(value)) return false;
  conversion.trace(['workdir'], spot);
  const local = locate(fill(line.read(value, spot), env, conversion), conversion);
  // These jobs start at the top of their folder, also when the caller stands further down.
  return /^(\.\.|[/~])/.test(local) ? { local } : local;
}

export function readMounts(value: unknown, spot: Spot, env: Job['env'], conversion: Conversion): Mounts {
  const mounts: Mounts = { files: {}, inHome: [], absolute: [] };
  for (const [typed, source] of Object.entries(isBlank(value) ? {} : map(anything).read(value, spot))) {
    const here = spot.at(typed);
    const local = typeof source === 'string' ? fill(source, env, conversion) : undefined;
    if (local === undefined || /^\w+:\/\//.test(local)) {
      const hint = 'Copy the data to the cluster (sortie cp) and reach it with links, or download it in setup.';
      conversion.refuse(here, 'sortie cannot mount a bucket or a URL.', hint, { file_mounts: { [typed]: source } });
      continue;
    }
    const target = posix.normalize(fill(typed, env, conversion)).replace(/\/$/, '');
    const [, inHome] = /^(?:~|\$HOME|\$\{HOME\})\/(.*)/.exec(target) ?? [];
    let path = inHome?.replace(/^sky_workdir\//, '') ?? target;
    if (path === inHome) {
      mounts.inHome.push(inHome);
      path = `${MOUNTS}/home/${inHome}`;
    } else if (target.startsWith('/')) {
      mounts.absolute.push({ path: target, spot: here, source });
      path = MOUNTS + target;
    }
    mounts.files[path] = locate(local, conversion);
    conversion.trace(['files', path], here);
  }
  return mounts;
}

/**
 * A cluster's user cannot create /data. So where the job's own text and variables name such a mount, they are pointed at
 * the shipped copy. Returns the changed texts, and bash lines that change the variables.
 */
export function redirect(mounts: Mounts, texts: string[], env: Job['env'], conversion: Conversion) {
  const shipped = `\${SORTIE_PROJECT}/${MOUNTS}`;
  const lines: string[] = [];
  let result = texts;
  for (const { path, spot, source } of mounts.absolute) {
    const escaped = path.replace(/[^\w/]/g, '\\$&');
    const mention = new RegExp(`(?<=^|[\\s="'<>(,:])${escaped}(?![\\w.-])`, 'g');
    const variables = Object.entries(env ?? {}).filter(([, value]) => `${value}/`.startsWith(`${path}/`));
    const before = texts.flatMap((text) => [...text.matchAll(mention)].map(({ index }) => text.slice(0, index)));
    if (before.some(blocksExpansion) || before.length + variables.length === 0) {
      const hint = 'Mount it under ~/ or at a relative path, or run in a container image.';
      conversion.refuse(spot, `A cluster's user cannot create ${path}.`, hint, { file_mounts: { [path]: source } });
      delete mounts.files[MOUNTS + path];
      continue;
    }
    conversion.note(
      spot,
      `${path} cannot be created, so setup, run and envs name ${MOUNTS}${path} in the run's folder instead.`,
    );
    result = result.map((text) => text.replace(mention, (found) => shipped + found));
    for (const [name] of variables)
      lines.push(`[[ $${name}/ != ${shellQuote(path)}/* ]] || ${name}=${shipped}$${name}`);
  }
  return { texts: result, lines };
}

export const containerMounts = ({ absolute }: Mounts): Record<string, string> =>
  Object.fromEntries(absolute.map(({ path }) => [path, `$SORTIE_PROJECT/${MOUNTS}${path}`]));

/** Whether bash text ends inside single quotes or a quoted here-document, where no variable is filled in. */
function blocksExpansion(text: string): boolean {
  const closed = /<<-?\s*(['"])(\w+)\1[\s\S]*?\n\s*\2\n|\\[\s\S]|"(?:[^"\\]|\\[\s\S])*(?:"|$)|'[^']*'|(?<!\S)#.*/g;
  const open = text.replace(closed, '');
  return open.includes("'") || /<<-?\s*\n|<<-?\s*[^\w\s<].*\n/.test(open);
}

function fill(text: string, env: Job['env'], conversion: Conversion): string {
  const values = new Map(Object.entries({ ...env, ...conversion.file.env }));
  return text.replace(/\$\{(\w+)\}|\$(\w+)/g, (whole, braced, bare) => String(values.get(braced ?? bare) ?? whole));
}

/** These tools take paths from the caller's folder. One that exists only beside the file is taken from there. */
function locate(path: string, { file }: Conversion): string {
  const beside = localPath(dirname(file.path), path);
  return !existsSync(localPath(file.cwd, path)) && existsSync(beside) ? relative(file.cwd, beside) : path;
}
