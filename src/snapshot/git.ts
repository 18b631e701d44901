import { spawn } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

export interface GitState {
  commit: string | null;
  dirty: boolean;
}

export interface GitListing {
  /** Relative to the folder. A submodule or nested repository is one path; deleted files are still named. */
  paths: string[];
  /** The topmost folders that have no tracked file and are not ignored. An empty path is the folder itself. */
  untrackedFolders: Promise<string[]>;
  /** It takes longer than the paths, so git goes on while they are examined. It never rejects. */
  state: Promise<GitState | null>;
}

const LIST = ['ls-files', '-z', '-t', '--cached', '--others', '--exclude-standard'];
const UNTRACKED = ['ls-files', '-z', '--others', '--exclude-standard', '--directory'];
const STATUS = ['status', '--porcelain=v2', '--branch', '--no-ahead-behind', '--no-renames', '-uno', '--', '.'];

/** The files that git sees in a folder; undefined if git is missing, fails, or ignores the whole folder. */
export async function listWithGit(folder: string, wantState: boolean): Promise<GitListing | undefined> {
  if (!isInRepository(realpathSync(folder))) return undefined;
  const listing = git(folder, LIST);
  const untrackedFolders = git(folder, UNTRACKED).then(foldersIn);
  const status = wantState ? git(folder, STATUS) : Promise.resolve(undefined);
  const text = await listing;
  if (text === undefined || (text === '' && (await ignoresEverything(folder)))) return undefined;

  const paths: string[] = [];
  let untracked = false;
  for (const line of text.split('\0')) {
    untracked ||= line[0] === '?';
    const path = line.endsWith('/') ? line.slice(2, -1) : line.slice(2);
    // During a merge a path is listed once for each side.
    if (path !== '' && path !== paths.at(-1)) paths.push(path);
  }
  const state = status.then((report) => (report === undefined ? null : readStatus(report, untracked)));
  return { paths, untrackedFolders, state };
}

function foldersIn(listing = ''): string[] {
  const folders = listing.split('\0').filter((path) => path.endsWith('/'));
  return folders.map((path) => (path === './' ? '' : path.slice(0, -1)));
}

/** Those of the paths, which are relative to the folder, that git ignores. */
export async function ignoredByGit(folder: string, paths: readonly string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  // The ./ keeps a name that starts with a colon from being read as a pattern.
  const input = paths.map((path) => `./${path}\0`).join('');
  const ignored = (await git(folder, ['check-ignore', '-z', '--stdin'], input)) ?? '';
  return new Set(ignored.split('\0').map((path) => path.slice('./'.length)));
}

export function isRepository(folder: string): boolean {
  return existsSync(join(folder, '.git'));
}

// Checking first saves two processes. On a Mac without developer tools, running git would also open a dialog.
function isInRepository(folder: string): boolean {
  return isRepository(folder) || (dirname(folder) !== folder && isInRepository(dirname(folder)));
}

async function ignoresEverything(folder: string): Promise<boolean> {
  return !isRepository(folder) && (await git(folder, ['check-ignore', '-q', 'any-name-at-all'])) !== undefined;
}

function readStatus(report: string, untracked: boolean): GitState {
  return {
    commit: /^# branch\.oid ([0-9a-f]+)$/m.exec(report)?.[1] ?? null,
    dirty: untracked || /^[^#\n]/m.test(report),
  };
}

function git(folder: string, args: string[], input?: string): Promise<string | undefined> {
  // Inside a git hook these name the hook's repository, whatever the folder.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...env } = process.env;
  return new Promise((resolve) => {
    const child = spawn('git', ['--no-optional-locks', ...args], {
      cwd: folder,
      env,
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'ignore'],
    });
    // If git ends early, its exit code says so.
    child.stdin?.on('error', () => {}).end(input);
    const chunks: Buffer[] = [];
    child.stdout?.on('data', (chunk: Buffer) => chunks.push(chunk));
    child.on('error', () => resolve(undefined));
    child.on('close', (code) => resolve(code === 0 ? Buffer.concat(chunks).toString() : undefined));
  });
}
