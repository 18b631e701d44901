// Which local files an allocation's copy follows.
import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { SortieError } from '../core/errors.js';
import { digest } from '../plan/ids.js';
import type { FrozenJob } from '../plan/records.js';
import { findProject } from '../spec/local-paths.js';

/** The project that an allocation has a copy of, with the paths of the machine that made the allocation. */
export interface HeldProject {
  /** The same in every clone of its git repository. Empty without one. */
  lineage: string;
  root: string;
  workdir?: string;
  files: Record<string, string>;
  exclude: string[];
}

/** As `run.json` stores it: what the project's clones on all machines have in common, and its folder on this one. */
export async function projectIdentity(root: string): Promise<string> {
  return `${await lineageOf(root)} ${root}`;
}

export function heldProject(identity: string | undefined, { job, links }: FrozenJob): HeldProject | undefined {
  const [, lineage, root] = /^(\S*) (.*)$/s.exec(identity ?? '') ?? [];
  if (lineage === undefined || root === undefined) return undefined;
  const workdir = typeof job.workdir === 'object' && 'local' in job.workdir ? job.workdir.local : undefined;
  return { lineage, root, workdir, files: { ...job.files }, exclude: Object.keys(links) };
}

/** What to ship from `cwd`, and the folder within it to start in. Refuses another project. */
export async function findLocalProject(id: string, held: HeldProject, cwd: string) {
  const { root } = findProject(cwd);
  const isHere = realPath(root) === realPath(held.root) || (held.workdir && within(held.workdir, cwd) !== undefined);
  if (!isHere && (!held.lineage || held.lineage !== (await lineageOf(root)))) {
    throw new SortieError('usage', `${id} holds the project ${held.workdir ?? held.root}, and ${root} is another.`, {
      hint: 'Nothing was synced or run. Go to that project, or add --no-sync to use the copy as it is.',
    });
  }
  const here = (path: string) => (isHere ? path : resolve(root, relative(held.root, path)));
  const workdir = held.workdir && here(held.workdir);
  const files = Object.fromEntries(Object.entries(held.files).map(([name, path]) => [name, here(path)]));
  return { choice: { root: workdir, files, exclude: held.exclude }, start: workdir && within(workdir, cwd) };
}

const realPath = (path: string) => (existsSync(path) ? realpathSync(path) : path);

/** The path relative to the folder. Undefined for one outside it. */
function within(folder: string, path: string): string | undefined {
  const rest = relative(realPath(folder), realPath(path));
  return /^\.\.(\/|$)/.test(rest) ? undefined : rest;
}

/** The repository's first commit and the folder within it; empty where git has nothing to say. */
async function lineageOf(root: string): Promise<string> {
  const { GIT_DIR, GIT_WORK_TREE, ...env } = process.env;
  const git = async (...args: string[]) => (await promisify(execFile)('git', args, { cwd: root, env })).stdout;
  if (!isInRepository(root)) return '';
  const answers = [git('rev-list', '--max-parents=0', '--first-parent', 'HEAD'), git('rev-parse', '--show-prefix')];
  return Promise.all(answers).then(digest, () => '');
}

function isInRepository(folder: string): boolean {
  const parent = resolve(folder, '..');
  return existsSync(resolve(folder, '.git')) || (parent !== folder && isInRepository(parent));
}
