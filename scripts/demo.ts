// Runs examples/hello on two nodes of the sandbox, and brings its result back.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { sandboxStatus, stopSandbox } from '../src/sandbox/index.js';
import { cli, repository } from '../test/support/repository.js';
import { provide, step } from './steps.js';

const example = join(repository, 'examples', 'hello');
if (!step('build', ['node', 'scripts/build.mjs', '--no-types'])) process.exit(1);
// Elsewhere there is no apt, and sortie itself explains that the sandbox needs it.
if (process.platform === 'linux') await provide({ ssh: 'openssh-client' });

// Ctrl-C is for the command that is running; the sandbox is still stopped afterwards.
process.on('SIGINT', () => {});
const wasRunning = (await sandboxStatus()).running;
process.exitCode = demonstrate();
if (!wasRunning && (await sandboxStatus()).running) {
  await stopSandbox();
  console.error('\nStopped the sandbox again.');
}

function demonstrate() {
  const ran = show('run', '--on', 'sandbox');
  if (ran !== 0) return ran;
  const status = sortie(['status', 'hello', '--on', 'sandbox', '--json'], 'pipe');
  if (status.status !== 0) {
    console.error(status.stdout);
    return status.status ?? 1;
  }
  const [{ id }] = JSON.parse(status.stdout);
  const pulled = show('pull', id, '--on', 'sandbox');
  if (pulled !== 0) return pulled;
  const result = join(example, id, 'result.txt');
  console.error(`\n== ${relative(repository, result)}`);
  process.stdout.write(readFileSync(result));
  return 0;
}

function show(...args: string[]) {
  console.error(`\n== sortie ${args.join(' ')}`);
  return sortie(args, 'inherit').status ?? 1;
}

function sortie(args: string[], stdout: 'pipe' | 'inherit') {
  return spawnSync(process.execPath, [cli, ...args], {
    cwd: example,
    encoding: 'utf8',
    stdio: ['inherit', stdout, 'inherit'],
  });
}
