// shellcheck sees an unused or unassigned variable only in the whole program, so it gets the assembled one.
import { spawnSync } from 'node:child_process';
import { type Line, problemAt } from './assemble.js';

export function shellcheck(lines: Line[]): string[] {
  const input = lines.map(({ text }) => `${text}\n`).join('');
  const options = [
    '--shell=bash',
    '--format=json1',
    // By default, it takes any upper-case name for one from the environment.
    '--enable=check-unassigned-uppercase',
    // These confuse an array in one function with a string of the same name in another.
    '--exclude=SC2128,SC2178,SC2179',
  ];
  const { stdout, stderr, error } = spawnSync('shellcheck', [...options, '-'], { input, encoding: 'utf8' });
  if (!stdout) throw error ?? new Error(`shellcheck failed: ${stderr}`);
  return JSON.parse(stdout)
    .comments.filter(({ code, message }) => code !== 2154 || !FROM_THE_ENVIRONMENT.test(message))
    .map(({ line, code, message }) => problemAt(lines[line - 1], `${message} [SC${code}]`));
}

const FROM_THE_ENVIRONMENT = /^(SLURM_|SLURMD_|SSH_)/;
