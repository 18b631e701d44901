// Slurm's signals reach each of the user's processes once, whichever processes the site's tracker sends them to.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { startProcess } from '../support/process.js';
import { cli } from '../support/repository.js';
import { newUser, until } from '../support/user.js';

vi.setConfig({ maxConcurrency: 4 });
// A busy node may need some seconds to pass a TERM on, and Slurm's KILL must not come first.
const PATIENT = 'KillWait=20';
const [linuxproc, pgid] = await Promise.all([
  startCluster({ slurmConf: [PATIENT] }),
  startCluster({ slurmConf: [PATIENT, 'ProctrackType=proctrack/pgid'] }),
]);

/** Notes every signal, and outlives a TERM so that a second one would be seen. A setup stays until it is killed. */
const LISTENER = `
import os, signal, sys
if os.environ.get('APART'): os.setsid()
notes = os.open('@HOME@/' + sys.argv[1] + os.environ.get('RANK', ''), os.O_WRONLY | os.O_CREAT)
signals = [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1]
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
os.write(notes, b'%d' % os.getpgrp())
while True:
    heard = signal.Signals(signal.sigwait(signals))
    os.write(notes, b' ' + heard.name.encode())
    if heard == signal.SIGTERM and sys.argv[1] != 'setup': signal.alarm(4)
`;

async function listeningUser(lab) {
  const user = await newUser(lab);
  user.write({ 'listen.py': LISTENER.replace('@HOME@', user.home) });
  const notes = (name) => (existsSync(join(user.home, name)) ? readFileSync(join(user.home, name), 'utf8') : '');
  const heard = (name) => notes(name).split(' ').slice(1).join(' ');
  return {
    ...user,
    heard,
    groupOf: (name) => until(() => notes(name).split(' ')[0], `${name} to listen`),
    async heardAtCancel(id, names) {
      for (const name of names) await this.groupOf(name);
      await user.sortie(['cancel', id]);
      await user.sortie(['wait', id]);
      return Object.fromEntries(names.map((name) => [name, heard(name)]));
    },
  };
}
const listen = (name) => ['python3', 'listen.py', name];
const oneTermEach = (names) => Object.fromEntries(names.map((name) => [name, 'SIGTERM']));

describe.concurrent.each(Object.entries({ linuxproc, pgid }))('where Slurm tracks by %s', (_, lab) => {
  test('a cancel gives one TERM to a program, its workers, its daemons and its own steps', async () => {
    const user = await listeningUser(lab);
    const script = `APART=1 python3 listen.py worker & (APART=1 python3 listen.py daemon &)
      srun --overlap python3 listen.py step & exec python3 listen.py program`;
    const { id } = await user.json(['run', '-d', '--', 'bash', '-c', script]);
    const names = ['program', 'worker', 'daemon', 'step'];
    expect(await user.heardAtCancel(id, names)).toEqual(oneTermEach(names));
  });

  test.each([
    ['is cancelled', 'python3 listen.py setup; echo never'],
    ['fails', 'python3 listen.py setup & until [ -e "$GATE" ]; do sleep 0.1; done; exit 1'],
  ])('a setup that %s gives its processes one TERM, and leaves none', async (how, setup) => {
    const user = await listeningUser(lab);
    const { id } = await user.json(['run', '-d', '-e', `GATE=${user.home}/gate`, '--setup', setup, '--', 'true']);
    const group = await user.groupOf('setup');
    if (how === 'fails') user.write({ [`${user.home}/gate`]: '' });
    else await user.sortie(['cancel', id]);
    await user.sortie(['wait', id]);
    expect(user.heard('setup')).toBe('SIGTERM');
    const [{ nodes }] = await user.json(['status', id]);
    await until(async () => (await lab.sh(`kill -0 -- -${group}`, { node: nodes[0] })).code !== 0, 'the setup to go');
  });

  test("every rank gets Slurm's other signals too", async () => {
    const user = await listeningUser(lab);
    const { id, slurmIds } = await user.json(['run', '-d', '-N', '2', '--', ...listen('rank')]);
    await Promise.all(['rank0', 'rank1'].map(user.groupOf));
    await lab.sh(`scancel --signal=USR1 ${slurmIds[0]}`);
    await until(() => user.heard('rank0') && user.heard('rank1'), 'the ranks to hear it', 20_000);
    expect(await user.heardAtCancel(id, ['rank0', 'rank1'])).toEqual({
      rank0: 'SIGUSR1 SIGTERM',
      rank1: 'SIGUSR1 SIGTERM',
    });
  });

  test('everything in an allocation gets one TERM, and a command one Ctrl-C', async () => {
    const user = await listeningUser(lab);
    const { id } = await user.json(['up', 'dev']);
    await user.sortie(['run', '-d', '--in', 'dev', '--', ...listen('run')]);
    user.start(['exec', 'dev', '--', 'sh', '-c', 'python3 listen.py child; echo never']);
    startProcess('script', ['-qec', `${process.execPath} ${cli} exec dev -- python3 listen.py terminal`, '/dev/null'], {
      env: user.env,
      cwd: user.project,
    });
    const interrupted = user.start(['exec', 'dev', '--', ...listen('interrupted')]);
    await user.groupOf('interrupted');
    interrupted.kill('SIGINT');
    await until(() => user.heard('interrupted'), 'the Ctrl-C');
    const names = ['run', 'child', 'terminal'];
    expect(await user.heardAtCancel(id, [...names, 'interrupted'])).toEqual({
      ...oneTermEach(names),
      interrupted: 'SIGINT SIGTERM',
    });
  });
});

test.concurrent('what a command has left behind, which Slurm has lost, gets a TERM too', async () => {
  const user = await listeningUser(linuxproc);
  const { id } = await user.json(['up', 'dev']);
  await user.sortie(['exec', 'dev', '--', 'sh', '-c', 'nohup python3 listen.py left >/dev/null 2>&1 &']);
  expect(await user.heardAtCancel(id, ['left'])).toEqual({ left: 'SIGTERM' });
});

// As proctrack/cgroup does, which a cluster without root cannot run.
test.concurrent("a command gets the signals that are sent only to its step's first process", async () => {
  const user = await listeningUser(linuxproc);
  const { nodes } = await user.json(['up', 'dev']);
  user.start(['exec', 'dev', '--', 'sh', '-c', 'exec python3 listen.py command >/dev/null']);
  const first = await user.groupOf('command');
  for (const name of ['INT', 'TERM']) {
    await linuxproc.sh(`kill -${name} ${first}`, { node: nodes[0] });
    await until(() => user.heard('command').includes(name), `the command to get ${name}`, 20_000);
  }
  expect(user.heard('command')).toBe('SIGINT SIGTERM');
});
