import { shellWord } from '../../src/cli/show/words.js';
import { cleanUpLater } from '../support/cleanup.js';
import { startProcess } from '../support/process.js';
import { debianProgram } from '../support/programs.js';
import { cli } from '../support/repository.js';
import type { User } from '../support/user.js';

/** The CLI on a pseudo-terminal: `stdout` is all that the screen got, and `stdin` is the keyboard. */
export async function onTerminal(user: User, args: string[], env: Record<string, string> = {}) {
  const command = `stty cols 100 rows 30; exec ${[process.execPath, cli, ...args].map(shellWord).join(' ')}`;
  const started = startProcess(await debianProgram('bsdutils', 'script'), ['-qefc', command, '/dev/null'], {
    cwd: user.project,
    env: { ...user.env, SHELL: '/bin/sh', TERM: 'xterm', ...env },
  });
  cleanUpLater('test', async () => void started.kill('SIGKILL'));
  return started;
}
