// Compares sortie with the fastest way to do the same work by hand.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../test/support/until.js';
import { benchUser } from './bench-user.js';
import { contest, figure, heading, median, quietly, report, seconds } from './measure.js';

/** Jobs stay queued on both sides, so that neither is timed while the other's jobs take the machine's cores. */
export const stopScheduling = (lab) => lab.sh('scontrol update partition=main state=down');
export async function startScheduling(lab) {
  await lab.sh('scancel --me; scontrol update partition=main state=up');
  await until(async () => (await lab.sh('squeue -h')).stdout === '', 'an empty queue');
}

export async function launching(lab, installed, title = 'Launching') {
  heading(title);
  await stopScheduling(lab);
  const user = await benchUser(lab, installed);
  const byHand = user.launchByHand;
  const run = () => user.cli('run', '-d', '--', 'true');
  const baseline = '`rsync -az`, then `ssh sbatch`';
  await contest({
    work: '`run -d` after editing one file',
    baseline,
    target: 0.5,
    before: user.edit,
    ours: run,
    theirs: byHand,
  });
  const forget = () => {
    for (const path of [user.root, join(lab.home, user.remote), join(user.env.XDG_CACHE_HOME, 'sortie/snapshots')])
      rmSync(path, { recursive: true, force: true });
  };
  await contest({
    work: '`run -d`, first upload',
    baseline: 'the same',
    target: 1,
    repeats: 5,
    before: forget,
    ours: run,
    theirs: byHand,
  });

  const cluster = await user.library();
  const submit = () => cluster.submit({ run: ['true'] }, { cwd: user.project });
  const sbatch = (options = '') => user.ssh(`cd ${user.remote} && sbatch ${options} job.sh`);
  await contest({
    work: 'Library `submit` on an open client',
    baseline: '`ssh sbatch`',
    target: 1,
    ours: submit,
    theirs: sbatch,
  });
  await user.asJustCloned(() =>
    contest({ work: 'The same, in a fresh clone', baseline: 'the same', ours: submit, theirs: sbatch }),
  );

  await lab.sh('scancel --me');
  await cluster.list();
  for (let count = 0; count < 200; count += 10) await Promise.all(Array.from({ length: 10 }, submit));
  await cluster.close();
  await contest({
    work: '`ls` of 200 active runs',
    baseline: '`ssh squeue --me`',
    target: 2,
    ours: () => user.cli('ls'),
    theirs: () => user.ssh('squeue --me'),
  });
  await contest({
    work: 'The first `ls` in a folder',
    baseline: 'the same',
    before: user.clearPreconnectCache,
    ours: () => user.cli('ls'),
    theirs: () => user.ssh('squeue --me'),
  });

  const sweep = () =>
    user.cli('run', '-d', '--sweep', `n=${Array.from({ length: 1000 }, (_, at) => at)}`, '--', 'echo', '{n}');
  const cancel = () => lab.sh('scancel --me');
  await contest({
    work: 'A 1,000-point sweep',
    baseline: '`ssh sbatch --array`',
    target: 2.5,
    before: cancel,
    ours: sweep,
    theirs: () => sbatch('--array=0-999'),
  });
  await startScheduling(lab);

  await user.cli('up', 'dev', '-c', '2');
  const [{ slurmIds }] = await user.json(['status', 'dev']);
  const srun = () => user.ssh(`srun --overlap --jobid ${slurmIds[0]} true`);
  await contest({
    work: '`exec` after editing one file',
    baseline: '`ssh srun --overlap true`',
    target: 1.75,
    before: user.edit,
    ours: () => user.cli('exec', 'dev', '--', 'true'),
    theirs: srun,
  });
  await contest({
    work: 'The first `exec` in a folder',
    baseline: 'the same',
    before: () => [user.edit(), user.clearPreconnectCache()],
    ours: () => user.cli('exec', 'dev', '--', 'true'),
    theirs: srun,
  });
  await contest({
    work: '`exec` on a terminal, after an edit',
    baseline: '`ssh -t srun --overlap --pty true`',
    before: user.edit,
    ours: () => user.cliOnTerminal('exec', 'dev', '--', 'true'),
    theirs: () => user.sshOnTerminal(`srun --overlap --pty --jobid ${slurmIds[0]} true`),
  });
  await user.cli('down', 'dev');
  await user.cleanup();
}

export async function withSlowProfile(lab, installed) {
  const profile = join(lab.home, '.bash_profile');
  writeFileSync(profile, 'sleep 2\n[ ! -f ~/.profile ] || . ~/.profile\n');
  await launching(lab, installed, 'Launching, with a profile that takes 2 s');
  rmSync(profile);
}

/** The job and this program read the same clock, since they run on one machine. */
export async function following(lab, installed) {
  heading('Following');
  const user = await benchUser(lab, installed, { files: 50 });
  const trivial = [];
  for (let repeat = 0; repeat < 10; repeat++) trivial.push(await seconds(() => user.ssh('true')));
  const delays = async (script: string) => {
    const child = spawn(installed.command, ['run', '--', 'bash', '-c', script], {
      cwd: user.project,
      env: user.env,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    const lines = [];
    let stamp = 0;
    child.stdout.on('data', (chunk) => {
      for (stamp of `${chunk}`.trim().split('\n').map(Number)) lines.push((Date.now() - stamp) / 1000);
    });
    await once(child, 'close');
    return { lines, end: (Date.now() - stamp) / 1000 };
  };
  const { lines } = await delays('for i in $(seq 50); do date +%s%3N; sleep 0.1; done');
  const ends = [];
  for (let repeat = 0; repeat < 5; repeat++) ends.push((await delays('sleep 2.5; exec date +%s%3N')).end);
  const against = { baseline: '`ssh true`', target: 2 };
  report({ work: "A busy job's line reaches the terminal", ...against }, lines.slice(10), trivial.slice(1));
  report({ work: "A quiet job's end is noticed, and the CLI has exited", ...against }, ends, trivial.slice(1));

  const waits = [];
  for (let repeat = 0; repeat < 3; repeat++) {
    await user.cli('up', `ready${repeat}`, '-N', '2', '--setup', 'sleep 1; date +%s%3N');
    const now = Date.now();
    waits.push((now - Number((await user.sortie(['logs', `ready${repeat}`])).stdout)) / 1000);
    await user.cli('down', `ready${repeat}`);
  }
  figure('`up` of two nodes returns, after its setup has ended', median(waits), 's', 0.5);
  const node = () => quietly([process.execPath, '-e', '0']);
  await contest({
    work: '`sortie --help`',
    baseline: '`node -e 0`',
    target: 2,
    repeats: 21,
    ours: () => user.cli('--help'),
    theirs: node,
  });
  await user.cleanup();
}

export async function bulk(lab, installed) {
  heading('Bulk data, with no added delay');
  lab.link.setRtt(0);
  const user = await benchUser(lab, installed, { files: 50 });
  const write = (megabytes: number) => `head -c ${megabytes}000000 <(base64 /dev/urandom) | tee big`;
  for (const [name, megabytes] of [
    ['short', 0],
    ['tenth', 100],
    ['whole', 1000],
  ] as const) {
    const { directory } = await user.json([
      'run',
      '-d',
      '-J',
      name,
      '--',
      'bash',
      '-c',
      megabytes ? write(megabytes) : 'seq 100',
    ]);
    await user.cli('wait', name);
    if (megabytes === 0) continue;
    const size = megabytes === 1000 ? '1 GB' : '100 MB';
    const to = join(user.home, 'pulled');
    const clear = () => rmSync(to, { recursive: true, force: true });
    const rules = { target: megabytes === 1000 ? 1.5 : undefined, repeats: 5, before: clear };
    await contest({
      work: `\`logs\` of ${size}`,
      baseline: '`ssh cat`',
      ...rules,
      ours: () => user.cli('logs', name),
      theirs: () => user.ssh(`cat ${directory}/big`),
    });
    const rsync = () => user.rsync('-a', `${lab.host}:${directory}/big`, `${to}/`);
    await contest({
      work: `\`pull\` of ${size}`,
      baseline: '`rsync -a`',
      ...rules,
      ours: () => user.cli('pull', name, '--to', to),
      theirs: rsync,
    });
    if (megabytes === 100)
      figure(
        '`cp` of 100 MB to the cluster',
        await seconds(() => user.cli('cp', `${to}/big`, `lab:${user.remote}`)),
        's',
      );
    clear();
    figure(`Peak memory of \`logs\`, ${size}`, await user.peakMegabytes('logs', name), 'MB', 150);
    figure(`Peak memory of \`pull\`, ${size}`, await user.peakMegabytes('pull', name, '--to', to), 'MB', 150);
  }
  const tail = (name: string) => () => user.cli('logs', name, '--tail', '20');
  for (const [name, size] of Object.entries({ tenth: '100 MB', whole: '1 GB' })) {
    await contest({
      work: `\`logs --tail 20\` of ${size}`,
      baseline: 'of a short log',
      target: 1.5,
      ours: tail(name),
      theirs: tail('short'),
    });
  }
  await user.cli('rm', 'tenth', 'whole');
  await user.cleanup();
  lab.link.setRtt(80);
}
