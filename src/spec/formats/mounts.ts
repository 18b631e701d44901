// `file_mounts`, `envs` and `workdir`, which SkyPilot and Oumi have in common.
import { existsSync } from 'node:fs';
import { dirname, posix, relative } from 'node:path';
import { localPath } from '../local-paths.js';
import type { Job } from '../types.js';
import { map } from '../validation/collections.js';
import { isBlank } from '../validation/plain-data.js';
import { line, literal } from '../validation/scalars.js';
import type { SourceLocation } from '../validation/source-location.js';
import { variableName } from '../validation/variable-names.js';
import { type Conversion, shellQuote } from './conversion.js';
import { anything } from './loose-shapes.js';

/** The folder, within the run's, for files that the task wants outside it. */
const MOUNTS = '.mounts';

export interface Mounts {
  files: Record<string, string>;
  /** Paths within the home folder. */
  inHome: string[];
  absolute: { path: string; where: SourceLocation; source: unknown }[];
}

/** A variable with no value must come from the caller, which is what a secret does. */
export function readVariables(
  value: unknown,
  where: SourceLocation,
): { given: Record<string, string>; wanted: string[] } {
  const entries = Object.entries(isBlank(value) ? {} : map(anything, variableName).read(value, where));
  const given = entries
    .filter(([, each]) => !isBlank(each))
    .map(([name, each]) => [name, literal.read(each, where.at(name))]);
  return {
    given: Object.fromEntries(given),
    wanted: entries.filter(([, each]) => isBlank(each)).map(([name]) => name),
  };
}

export function readWorkdir(
  value: unknown,
  where: SourceLocation,
  env: Job['env'],
  conversion: Conversion,
): Job['workdir'] {
  if (isBlank(value)) return false;
  conversion.trace(['workdir'], where);
  const local = locate(expandVariables(line.read(value, where), env, conversion), conversion);
  // These jobs start at the top of their folder, also when they are submitted from a subfolder.
  return /^(\.\.|[/~])/.test(local) ? { local } : local;
}

export function readMounts(value: unknown, where: SourceLocation, env: Job['env'], conversion: Conversion): Mounts {
  const mounts: Mounts = { files: {}, inHome: [], absolute: [] };
  for (const [typed, source] of Object.entries(isBlank(value) ? {} : map(anything).read(value, where))) {
    const here = where.at(typed);
    const local = typeof source === 'string' ? expandVariables(source, env, conversion) : undefined;
    if (local === undefined || /^\w+:\/\//.test(local)) {
      const hint = 'Copy the data to the cluster (sortie cp) and reach it with links, or download it in setup.';
      conversion.refuse(here, 'sortie cannot mount a bucket or a URL.', hint, { file_mounts: { [typed]: source } });
      continue;
    }
    const target = posix.normalize(expandVariables(typed, env, conversion)).replace(/\/$/, '');
    const [, inHome] = /^(?:~|\$HOME|\$\{HOME\})\/(.*)/.exec(target) ?? [];
    let path = inHome?.replace(/^sky_workdir\//, '') ?? target;
    if (path === inHome) {
      mounts.inHome.push(inHome);
      path = `${MOUNTS}/home/${inHome}`;
    } else if (target.startsWith('/')) {
      mounts.absolute.push({ path: target, where: here, source });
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
export function redirectAbsoluteMounts(mounts: Mounts, texts: string[], env: Job['env'], conversion: Conversion) {
  const shipped = `\${SORTIE_PROJECT}/${MOUNTS}`;
  const lines: string[] = [];
  let result = texts;
  for (const { path, where, source } of mounts.absolute) {
    const escaped = path.replace(/[^\w/]/g, '\\$&');
    const mention = new RegExp(`(?<=^|[\\s="'<>(,:])${escaped}(?![\\w.-])`, 'g');
    const variables = Object.entries(env ?? {}).filter(([, value]) => `${value}/`.startsWith(`${path}/`));
    const before = texts.flatMap((text) => [...text.matchAll(mention)].map(({ index }) => text.slice(0, index)));
    if (before.some(blocksExpansion) || before.length + variables.length === 0) {
      const hint = 'Mount it under ~/ or at a relative path, or run in a container image.';
      conversion.refuse(where, `A cluster's user cannot create ${path}.`, hint, { file_mounts: { [path]: source } });
      delete mounts.files[MOUNTS + path];
      continue;
    }
    conversion.note(
      where,
      `${path} cannot be created, so setup, run and envs name ${MOUNTS}${path} in the run's folder instead.`,
    );
    result = result.map((text) => text.replace(mention, (found) => shipped + found));
    for (const [name] of variables)
      lines.push(`[[ $${name}/ != ${shellQuote(path)}/* ]] || ${name}=${shipped}$${name}`);
  }
  return { texts: result, lines };
}

export const absoluteMounts = ({ absolute }: Mounts): Record<string, string> =>
  Object.fromEntries(absolute.map(({ path }) => [path, `$SORTIE_PROJECT/${MOUNTS}${path}`]));

/** Whether bash text ends inside single quotes or a quoted here-document, where no variable is filled in. */
function blocksExpansion(text: string): boolean {
  const closed = /<<-?\s*(['"])(\w+)\1[\s\S]*?\n\s*\2\n|\\[\s\S]|"(?:[^"\\]|\\[\s\S])*(?:"|$)|'[^']*'|(?<!\S)#.*/g;
  const open = text.replace(closed, '');
  return open.includes("'") || /<<-?\s*\n|<<-?\s*[^\w\s<].*\n/.test(open);
}

/** Expands the task's own variables, as SkyPilot does in paths. */
function expandVariables(text: string, env: Job['env'], conversion: Conversion): string {
  const values = new Map(Object.entries({ ...env, ...conversion.file.env }));
  return text.replace(/\$\{(\w+)\}|\$(\w+)/g, (whole, braced, bare) => String(values.get(braced ?? bare) ?? whole));
}

/** These tools take paths from the caller's folder. One that exists only beside the file is taken from there. */
function locate(path: string, { file }: Conversion): string {
  const beside = localPath(dirname(file.path), path);
  return !existsSync(localPath(file.cwd, path)) && existsSync(beside) ? relative(file.cwd, beside) : path;
}
