import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Run } from '../../src/index.js';

export function git(folder: string, ...args: string[]): string {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.org', '-c', 'commit.gpgsign=false'];
  return execFileSync('git', [...identity, ...args], { cwd: folder, encoding: 'utf8' }).trim();
}

/** Commits all files, and gives the commit. */
export function commitAll(folder: string): string {
  git(folder, 'init', '-q');
  git(folder, 'add', '-A');
  git(folder, 'commit', '-qm', 'Save');
  return git(folder, 'rev-parse', 'HEAD');
}

/** Each file's content. A program's starts with `x:`, and a link's with `->`. */
export function treeOf(folder: string, inner = ''): Record<string, string> {
  const entries = readdirSync(join(folder, inner)).flatMap((name) => {
    const path = inner ? `${inner}/${name}` : name;
    const stats = lstatSync(join(folder, path));
    if (stats.isDirectory()) return name === '.git' ? [] : Object.entries(treeOf(folder, path));
    if (stats.isSymbolicLink()) return [[path, `->${readlinkSync(join(folder, path))}`]];
    return [[path, (stats.mode & 0o100 ? 'x:' : '') + readFileSync(join(folder, path), 'latin1')]];
  });
  return Object.fromEntries(entries);
}

/** Waits for the run's end. */
export async function outputOf(run: Run, task?: number): Promise<string> {
  await run.wait();
  let text = '';
  for await (const chunk of run.logs({ task })) text += chunk;
  return text;
}
