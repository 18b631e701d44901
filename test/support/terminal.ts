import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../../src/cli/show/words.js';
import { cleanUpLater } from './cleanup.js';
import { runProcess, startProcess } from './process.js';
import { debianProgram } from './programs.js';
import { cli } from './repository.js';
import { until } from './until.js';

/** The CLI on a pseudo-terminal of 100 by 30: `stdout` is all that the screen got, and `stdin` is the keyboard. */
export async function onTerminal(user, args: string[], env: Record<string, string> = {}) {
  const ttyFile = join(user.home, 'tty');
  const words = [process.execPath, cli, ...args].map(shellWord).join(' ');
  const command = `tty >${ttyFile}; stty cols 100 rows 30; exec ${words}`;
  const started = startProcess(await debianProgram('bsdutils', 'script'), ['-qefc', command, '/dev/null'], {
    cwd: user.project,
    env: { ...user.env, SHELL: '/bin/sh', TERM: 'xterm', CI: undefined, ...env },
  });
  cleanUpLater('test', async () => void started.kill('SIGKILL'));
  return Object.assign(started, {
    shows: (text: string) => until(() => started.stdout.includes(text), `${text} on the screen`),
    resize: (columns: number) => runProcess('stty', ['-F', readFileSync(ttyFile, 'utf8').trim(), 'cols', `${columns}`]),
  });
}
