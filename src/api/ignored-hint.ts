// The hint for a job that failed on a file or module that is on this machine, but was ignored and so never shipped.
import { posix, relative } from 'node:path';
import { SortieError } from '../core/errors.js';
import { ENVIRONMENT_HINT, findMissing } from '../slurm/log-causes.js';
import { findIgnored } from '../snapshot/ignored.js';
import { shellQuote } from '../spec/formats/conversion.js';
import type { RunStatus } from '../state/types.js';

/** Adds it to a detailed status. A pipeline gets those of its jobs. */
export async function addIgnoredHints(status: RunStatus): Promise<void> {
  for (const failed of status.jobs ? Object.values(status.jobs) : [status]) {
    const hint = await ignoredHint(failed);
    if (!hint) continue;
    for (const each of new Set([failed, status])) {
      each.hints = [hint, ...(each.hints ?? []).filter((other) => !other.includes(ENVIRONMENT_HINT))];
    }
  }
}

async function ignoredHint(status: RunStatus): Promise<string | undefined> {
  const { workdir, files = {}, links = {} } = status.job ?? {};
  if (status.state !== 'failed' || typeof workdir !== 'object' || !workdir.local) return undefined;

  const selection = { root: workdir.local, files, exclude: Object.keys(links) };
  const ignored = await findIgnored(selection, missingPaths(status, workdir.start ?? '')).catch((error) => {
    // The project has changed too much to tell.
    if (!(error instanceof SortieError)) throw error;
  });
  if (!ignored) return undefined;

  const { path, ignoredBy } = ignored;
  const why = ignoredBy === 'git' ? 'git ignores it (see .gitignore)' : '.sortieignore names it';
  const flag = `--file ${shellQuote(path)}=${shellQuote(posix.join(workdir.local, path))}`;
  const remedy =
    status.kind === 'allocation' ? `The flag is ${flag}` : `For this run: sortie retry ${status.id} ${flag}`;
  return `${path} exists on this machine, but was not shipped, because ${why}. Stop ignoring it, or list it under \`files\`. ${remedy}`;
}

/** Where in the project the things may lie that the end of the log misses. */
function missingPaths({ lastLines = [], directory, tasks = [], job }: RunStatus, start: string): string[] {
  const copies = [...tasks.map((task) => task.directory), directory ?? ''];
  const inProject = (path: string): string[] => {
    const copy = copies.find((each) => each && path.startsWith(`${each}/`));
    const inside = copy ? relative(copy, path) : posix.join(start, path);
    const isOutside = (path.startsWith('/') && !copy) || /^\.{0,2}$|^\.\.?\//.test(inside);
    return isOutside ? [] : [inside.replace(/\/$/, '')];
  };

  const { paths, modules } = findMissing(lastLines.join('\n'));
  // Python looks beside the script, in the current folder, and in `src` once the project is installed.
  const scripts = [job?.run ?? [], ...lastLines].flat().flatMap((text) => text.match(/[^\s"']+\.py\b/g) ?? []);
  const importFolders = new Set([start, ...scripts.flatMap(inProject).map(posix.dirname), '', 'src']);
  const ofModules = modules.flatMap((name) =>
    [...importFolders].map((folder) => posix.join(folder, ...name.split('.'))).flatMap((path) => [`${path}.py`, path]),
  );
  return [...paths.flatMap(inProject), ...ofModules];
}
