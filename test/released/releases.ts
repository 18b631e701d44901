import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { must } from '../support/package.js';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';

/** The released commits, oldest first. */
export const RELEASES = ['c763d44'];

/** A build is a folder that holds dist/ and job.schema.json, as the checkout does. */
export const cliOf = (build: string) => join(build, 'dist', 'cli.cjs');

/** Builds a commit of this repository with the checkout's node_modules, once, and returns the build's folder. */
export async function buildRelease(commit: string) {
  const build = join(repository, 'node_modules', '.cache', 'released', commit);
  if (existsSync(build)) return build;
  await requireInHistory(commit);

  // Not in the cache itself: tsc and esbuild treat sources under node_modules as another package's.
  const source = mkdtempSync('/var/tmp/sortie-release-');
  mkdirSync(dirname(build), { recursive: true });
  const draft = mkdtempSync(`${build}.draft-`);
  try {
    await must('git', ['archive', '--output', join(source, 'source.tar'), commit], { cwd: repository });
    await must('tar', ['-xf', 'source.tar'], { cwd: source });
    symlinkSync(join(repository, 'node_modules'), join(source, 'node_modules'));
    await must(process.execPath, ['scripts/build.mjs'], { cwd: source });
    for (const name of ['dist', 'job.schema.json', 'package.json']) {
      cpSync(join(source, name), join(draft, name), { recursive: true });
    }
    // Another test file may have built it meanwhile.
    if (!existsSync(build)) renameSync(draft, build);
    return build;
  } finally {
    for (const folder of [source, draft]) rmSync(folder, { recursive: true, force: true });
  }
}

async function requireInHistory(commit: string) {
  const { code, stderr } = await runProcess('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: repository });
  if (code === 0) return;
  throw new Error(
    `These tests build the release ${commit} from git's history, and this checkout lacks it (${stderr.trim()}). ` +
      'In a shallow clone, run `git fetch --unshallow`.',
  );
}
