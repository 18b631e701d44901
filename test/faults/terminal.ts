import { cleanUpLater } from '../support/cleanup.js';
import { startProcess } from '../support/process.js';
import { cli } from '../support/repository.js';

/** The CLI on a pseudo-terminal. All that it shows is in `stdout`; what is written to `stdin` is typed. */
export function onTerminal(user, args: string[]) {
  const command = [process.execPath, cli, ...args].map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
  const env = { ...user.env, SHELL: '/bin/sh', TERM: 'xterm', CI: undefined };
  const started = startProcess('script', ['-qec', command, '/dev/null'], { env, cwd: user.project });
  cleanUpLater('test', async () => void started.kill('SIGKILL'));
  return started;
}
