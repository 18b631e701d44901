// Whatever works for a user with sbatch at their prompt works with sortie, with the same result.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { withoutOwnSbatch } from '../support/own-sbatch.js';
import { startProcess } from '../support/process.js';
import { type LoginNode, startLoginNode } from './login-node.js';

const lab = await startCluster({ packages: ['zsh', 'tcsh'] });

const SLURM = 'PATH=@BIN@:/usr/bin:/bin\n';
const STOCK_BASHRC = 'case $- in *i*) ;; *) return ;; esac\n';
const READS_BASHRC = `${SLURM}. ~/.bashrc\n`;
/** Like `module`, it does nothing the second time. */
const MODULE = `module() { [ -n "$LOADEDMODULES" ] || export LOADEDMODULES=$2 PATH=/opt/$2/bin:$PATH; }; export -f module\n`;
const BROKEN_TOOLS =
  'mkdir -p ~/bin; for t in tar sed find mv ln rm grep timeout; do ln -sf /bin/false ~/bin/$t; done\n';

/** For each profile: the shell, the files in the home folder, and the variables that it is about. */
const PROFILES = {
  'hardening lines': [
    'bash',
    { '.bashrc': 'export TMOUT=1; readonly TMOUT; umask 027\n', '.profile': READS_BASHRC },
    'TMOUT',
  ],
  'shell options, exported': [
    'bash',
    { '.bashrc': 'set -o noclobber -o noglob; export SHELLOPTS CDPATH=/etc GLOBIGNORE=*\n', '.profile': READS_BASHRC },
    'CDPATH',
  ],
  'set -eu': ['bash', { '.profile': `${SLURM}export A=1; set -eu; [[ $- == *i* ]] || echo "$PS1"\n` }, 'A'],
  'functions, tools and settings in place of the usual ones': [
    'bash',
    {
      '.bashrc': `cd() { return 1; }; mkdir() { return 1; }; export -f cd mkdir
        export TAR_OPTIONS=--bad GZIP=--bad POSIXLY_CORRECT=1 STATE_CAUSE=x run_dir=y; PATH=~/bin:$PATH\n`,
      '.profile': `${SLURM}[ -d ~/bin ] || { unset -f mkdir; ${BROKEN_TOOLS} }\n. ~/.bashrc\n`,
    },
    'TAR_OPTIONS STATE_CAUSE run_dir',
  ],
  'GPUs that are not its own': ['bash', { '.profile': `${SLURM}export CUDA_VISIBLE_DEVICES=0,1,2,3\n` }, 'A'],
  'exec zsh': [
    'bash',
    {
      '.profile': `${SLURM}export SBATCH_PARTITION=gpu A=1\nexec zsh\n`,
      '.zshrc': 'export B=2 HF_TOKEN=sesame; PATH=/opt/zsh:$PATH\n',
    },
    'A B HF_TOKEN SLURM_JOB_PARTITION',
  ],
  'a module, where the PATH is reset first': [
    'bash',
    { '.bashrc': `${MODULE}module load python\n`, '.profile': READS_BASHRC },
    'LOADEDMODULES',
  ],
  'conda below the early return': [
    'bash',
    { '.bashrc': `${STOCK_BASHRC}export PATH=/opt/conda/bin:$PATH API_KEY=sesame\n`, '.profile': READS_BASHRC },
    'API_KEY',
  ],
  zsh: ['zsh', { '.zprofile': SLURM, '.zshrc': 'export A=1 HF_TOKEN=sesame; PATH=/opt/zsh:$PATH\n' }, 'A HF_TOKEN'],
  tcsh: [
    'tcsh',
    { '.cshrc': 'setenv PATH @BIN@:/usr/bin:/bin\nif (! $?prompt) exit\nsetenv A 1\nsetenv PATH /opt/csh:$PATH\n' },
    'A',
  ],
};

/** Types a line at the user's prompt, on a terminal. */
async function typeAtPrompt(login: LoginNode, line: string) {
  const terminal = startProcess('ssh', ['-tt', '-F', login.sshConfigFile, 'lab']);
  terminal.stdin.write(`${line}\nexit\n`);
  await terminal.ended;
}

/** sortie appends the folders that sshd and the node's own profile add. */
const pathStartsAlike = (ours: string, theirs: string) =>
  expect(`${ours}:`.slice(0, theirs.length + 1)).toBe(`${theirs}:`);

describe.concurrent('a job sees the same as under sbatch, with', () => {
  test.for(Object.keys(PROFILES))('%s', async (name) => {
    const [shell, home, variables] = PROFILES[name];
    const login = await startLoginNode(lab, { shell, home });
    const show = `for name in ${variables}; do echo "$name=\${!name}"; done`;
    const probe = `#!/bin/bash\n#SBATCH --gres=gpu:1\n{ echo "$PATH"; umask; ${show}
      IFS=,; set -- $CUDA_VISIBLE_DEVICES; echo "$# GPUs"; type -t module; echo end; } >>${login.folder}/seen\n`;
    login.write({ 'probe.sh': probe, 'run.sh': 'echo shipped' });
    await typeAtPrompt(login, `sbatch -o /dev/null ${join(login.project, 'probe.sh')}`);
    await until(() => login.lines('seen').includes('end'), 'the plain job');
    const [path, ...rest] = login.lines('seen');

    expect(await login.sortie(['run', 'probe.sh'])).toMatchObject({ code: 0, stdout: '' });
    const [ourPath, ...ours] = login.lines('seen').slice(rest.length + 1);
    expect(ours).toEqual(rest);
    expect(rest.filter((line) => line.endsWith('='))).toEqual(name.includes('GPUs') ? ['A='] : []);
    pathStartsAlike(withoutOwnSbatch(ourPath), path);

    const ranks = await login.sortie(['run', '-N', '2', '--', '/bin/bash', 'run.sh']);
    expect([ranks.code, ranks.stdout.match(/shipped/g)?.length]).toEqual([0, 2]);
    await login.inside(`grep -rl sesame /tmp "$ROOT" >>${login.folder}/stored`);
    expect(login.lines('stored')).toEqual([]);
  });
});

describe.concurrent('sortie', () => {
  test('passes on the input and output of a quiet exec under TMOUT', async () => {
    const login = await startLoginNode(lab, { home: { '.bashrc': 'export TMOUT=1\n', '.profile': READS_BASHRC } });
    await login.json(['up', 'box']);
    const command = login.start(['exec', 'box', '--', 'sh', '-c', 'sleep 3; echo late; cat; exit 3']);
    await until(() => command.stdout === 'late\n');
    command.stdin.end('input\n');
    expect(await command.ended).toMatchObject({ code: 3, stdout: 'late\ninput\n' });
  });

  test("gives a job the profile's functions and tokens, and what it sets only on a node", async () => {
    const profile = `${SLURM}greet() { echo "hello $1"; }; export HF_TOKEN=sesame; [ -z "$SLURM_JOB_ID" ] || export LOCAL=yes\n`;
    const login = await startLoginNode(lab, { home: { '.profile': profile } });
    login.write({ 'sortie.yaml': 'run: greet $HF_TOKEN $LOCAL; echo $LOCAL' });
    expect(await login.sortie(['run'])).toMatchObject({ code: 0, stdout: 'hello sesame\nyes\n' });
  });

  test('leaves SBATCH_EXPORT to sbatch', async () => {
    const profile = `${SLURM}export SBATCH_EXPORT=NIL; [ $HOSTNAME != login ] || export MODULEPATH=/login PATH=/login:$PATH\n`;
    const login = await startLoginNode(lab, { home: { '.profile': profile } });
    const { code, stdout } = await login.sortie(['run', '--', 'bash', '-c', 'echo "$MODULEPATH $PATH"']);
    expect([code, stdout]).toEqual([0, expect.not.stringContaining('/login:')]);
    expect(stdout).toMatch(/^ \//);
  });

  test("is not changed by the user's ssh config", async () => {
    const ssh = [
      'RequestTTY force',
      'StdinNull yes',
      'SessionType none',
      'ForkAfterAuthentication yes',
      'SetEnv TMOUT=1 BASH_ENV=/nonexistent',
    ];
    const login = await startLoginNode(lab, { ssh, sshd: ['AcceptEnv *'] });
    expect(await login.sortie(['run', '--', 'echo', 'hello'])).toMatchObject({ code: 0, stdout: 'hello\n' });
  });
});
