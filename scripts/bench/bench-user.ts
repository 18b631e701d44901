import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { shellWord } from '../../src/cli/show/words.js';
import { newUser } from '../../test/support/user.js';
import { quietly } from './measure.js';

/** A user with a git project, the installed CLI, and a shared SSH connection of their own for the by-hand way. */
export async function benchUser(lab, installed, { files = 1000, bytes = 10_000 } = {}) {
  const user = await newUser(lab, { cli: installed.command });
  const pathOf = (number: number) => join(user.project, `package${Math.floor(number / 50)}`, `module${number}.py`);
  // Git reads each file that is no older, in whole seconds, than its index. That must not be left to chance.
  const written = new Date(Date.now() - 60_000);
  for (let number = 0; number < files; number++) {
    if (number % 50 === 0) mkdirSync(join(pathOf(number), '..'));
    writeFileSync(pathOf(number), sourceText(number, bytes));
    utimesSync(pathOf(number), written, written);
  }
  user.write({ 'job.sh': '#!/bin/bash\ntrue\n' });
  const author = ['-c', 'user.name=bench', '-c', 'user.email=bench@example.org', '-c', 'gc.auto=0'];
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'Project'],
  ])
    execFileSync('git', [...author, ...args], { cwd: user.project });

  const options = { cwd: user.project, env: user.env };
  const sharing = ['ControlMaster=auto', 'ControlPersist=1h', `ControlPath=${user.env.XDG_RUNTIME_DIR}/sortie/by-hand`];
  mkdirSync(`${user.env.XDG_RUNTIME_DIR}/sortie`, { mode: 0o700 });
  const sshWords = ['ssh', '-F', lab.sshConfigFile, ...sharing.flatMap((setting) => ['-o', setting])];
  const remote = `${basename(user.root)}-by-hand`;
  const peakFile = join(user.home, 'peak');
  writeFileSync(
    `${peakFile}.cjs`,
    `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(peakFile)}, String(process.resourceUsage().maxRSS)))`,
  );
  const onTerminal = (words: string[]) =>
    quietly(['script', '-qec', words.map(shellWord).join(' '), '/dev/null'], options);
  const ssh = (command: string) => quietly([...sshWords, lab.host, command]);
  const rsync = (...args: string[]) => quietly(['rsync', '-e', sshWords.join(' '), ...args], options);
  let edits = 0;

  return {
    ...user,
    remote,
    /** A different file each time. */
    edit: () => appendFileSync(pathOf((edits * 37) % files), `# edit ${edits++}\n`),
    /** With git's index as old as the files, as a quick clone leaves it. */
    async asJustCloned(work: () => Promise<void>) {
      const dateIndex = (time: Date) => utimesSync(join(user.project, '.git/index'), time, time);
      dateIndex(written);
      await work();
      dateIndex(new Date());
    },
    cli: (...args: string[]) => quietly([installed.command, ...args], options),
    ssh,
    cliOnTerminal: (...args: string[]) => onTerminal([installed.command, ...args]),
    sshOnTerminal: (command: string) => onTerminal([...sshWords, '-t', lab.host, command]),
    /** Makes the next command start without a preconnect, as it does the first time in a folder. */
    clearPreconnectCache: () =>
      rmSync(join(user.env.XDG_CACHE_HOME, 'sortie/preconnect'), { recursive: true, force: true }),
    rsync,
    async launchByHand() {
      await rsync('-az', '--exclude=.git', './', `${lab.host}:${remote}/`);
      await ssh(`cd ${remote} && sbatch job.sh`);
    },
    async peakMegabytes(...args: string[]) {
      await quietly([process.execPath, '--require', `${peakFile}.cjs`, installed.command, ...args], options);
      return Math.round((Number(readFileSync(peakFile, 'utf8')) * 1024) / 1e6);
    },
    async library() {
      const { SORTIE_CONFIG, XDG_CACHE_HOME, XDG_RUNTIME_DIR } = user.env;
      Object.assign(process.env, { SORTIE_CONFIG, XDG_CACHE_HOME, XDG_RUNTIME_DIR });
      return (await import(installed.library)).connect();
    },
  };
}

const WORDS =
  'self model batch loss config tensor layer value index result weights optimizer return import class'.split(' ');

/** Seeded text that gzip shrinks about fourfold, as it does source code. */
function sourceText(seed: number, bytes: number) {
  let state = seed + 1;
  const next = (below: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
  let text = '';
  while (text.length < bytes)
    text += `    ${WORDS[next(15)]}_${next(100)} = ${WORDS[next(15)]}.${WORDS[next(15)]}(${WORDS[next(15)]}, ${next(1000)})\n`;
  return text.slice(0, bytes);
}
