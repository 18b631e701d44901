import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { debianProgram } from '../test/support/programs.js';
import { repository } from '../test/support/repository.js';

/** Puts programs that this machine lacks on the PATH, unpacked into the cache. Keys are programs, values packages. */
export async function provide(programs: Record<string, string>) {
  for (const [program, debianPackage] of Object.entries(programs)) {
    const folder = dirname(await debianProgram(debianPackage, program));
    if (!process.env.PATH.split(':').includes(folder)) process.env.PATH += `:${folder}`;
  }
}

/** Runs a command in the checkout. Its failure ends this program. */
export function step(title: string, [program, ...args]: string[], env: Record<string, string> = {}) {
  console.error(`\n== ${title}`);
  const { status, error } = spawnSync(program, args, {
    cwd: repository,
    stdio: 'inherit',
    env: { ...process.env, PATH: `${repository}/node_modules/.bin:${process.env.PATH}`, ...env },
  });
  if (error) console.error(error.message);
  if (status !== 0) process.exit(status ?? 1);
}
