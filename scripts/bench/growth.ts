// Whether time, memory and load grow faster than the work.
import { appendFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runProcess } from '../../test/support/process.js';
import { debianProgram } from '../../test/support/programs.js';
import { benchUser } from './bench-user.js';
import { contest, figure, heading, median, report, seconds } from './measure.js';
import { startScheduling, stopScheduling } from './speed.js';

const SESSION = 'eval .[$]loader';
const JOB = 'packs/[0-9a-f]*[.]sh';

const count = (number: number) => number.toLocaleString('en-US');

export async function manyFiles(lab, installed) {
  heading('Many files');
  await stopScheduling(lab);
  for (const files of [10_000, 100_000]) {
    const user = await benchUser(lab, installed, { files, bytes: 200 });
    const rsync = () => user.rsync('-az', '--exclude=.git', './', `${lab.host}:${user.remote}/`);
    const run = ['run', '-d', '--', 'true'];
    await contest({
      work: `Relaunch of ${count(files)} files, one edited`,
      baseline: '`rsync -az` alone',
      target: 1,
      repeats: 5,
      before: user.edit,
      ours: () => user.cli(...run),
      theirs: rsync,
    });
    user.edit();
    figure('Its peak memory', await user.peakMegabytes(...run), 'MB', 300);
    await user.cleanup();
  }
  await startScheduling(lab);
  await pullManyFiles(lab, installed);
}

async function pullManyFiles(lab, installed) {
  const user = await benchUser(lab, installed, { files: 1 });
  const script =
    'for n in {1..100}; do mkdir shard-$n; head -c 1000K /dev/urandom | split -b 1K -a 3 - shard-$n/; done';
  await user.cli('run', '--name', 'many', '--', 'bash', '-c', script);
  const pull = ['pull', 'many', '--to', join(user.home, 'pulled')];
  figure('Peak memory of `pull` of 100,000 files of 1 KB', await user.peakMegabytes(...pull), 'MB', 200);
  figure('Peak memory of pulling them again', await user.peakMegabytes(...pull), 'MB', 200);
  await user.cleanup();
}

export async function manyRelaunches(lab, installed) {
  heading('200 relaunches, one edit each');
  const [fresh, user] = [await benchUser(lab, installed), await benchUser(lab, installed)];
  const cluster = await user.library();
  const timeOne = async (who) => {
    who.edit();
    const submitting = await seconds(() =>
      who.cli('run', '-d', '-J', 'timed', '--sbatch', 'hold', '--', 'date', '+%s%3N'),
    );
    const [{ slurmIds, directory }] = await who.json(['status', 'timed']);
    await lab.sh(`scontrol release ${slurmIds[0]}`);
    const began = Number((await who.sortie(['logs', '-f', 'timed'])).stdout);
    // The job makes this folder when it starts.
    return [submitting, (began - statSync(join(directory, '../attempt.1')).birthtimeMs) / 1000];
  };
  for (const who of [fresh, user]) await timeOne(who);
  for (let repeat = 0; repeat < 191; repeat++) {
    user.edit();
    await cluster.submit({ run: ['true'], sbatch: { hold: true } }, { cwd: user.project });
  }
  // Alternating with a second project's first relaunches, so that a change in the machine's speed hits both.
  const [first, last] = [[], []];
  for (let repeat = 0; repeat < 9; repeat++) {
    first.push(await timeOne(fresh));
    last.push(await timeOne(user));
  }
  for (const [at, work] of [
    'Submitting the last nine',
    "From the job's start to the user's code, the last nine",
  ].entries()) {
    const column = (rows) => rows.map((row) => row[at]);
    report({ work, baseline: 'the first nine', target: 1.2 }, column(last), column(first));
  }
  await fresh.cleanup();
  const packs = join(user.root, 'lab/packs');
  figure(
    'Stored uploads, of a 10 MB project',
    readdirSync(packs).reduce((sum, name) => sum + statSync(join(packs, name)).size, 0) / 1e6,
    'MB',
    30,
  );
  await cluster.close();
  await user.cleanup();
}

/** The listed runs are copies of one real run's records. */
export async function manyRuns(lab, installed) {
  heading('Many finished runs');
  await startScheduling(lab);
  const strace = await debianProgram('strace', 'strace');
  const users = [];
  for (const total of [100, 1000, 10_000]) {
    const user = await benchUser(lab, installed, { files: 50 });
    const { id } = await user.json(['run', '--', 'true']);
    await user.cli('ls');
    const store = join(user.root, 'lab');
    const records = readdirSync(join(store, 'runs', id), { withFileTypes: true }).filter((entry) => entry.isFile());
    for (let number = 1; number < total; number++) {
      const copy = `true-${String(number).padStart(6, '0')}`;
      mkdirSync(join(store, 'runs', copy));
      for (const { name } of records)
        writeFileSync(
          join(store, 'runs', copy, name),
          readFileSync(join(store, 'runs', id, name), 'utf8').replaceAll(id, copy),
        );
      appendFileSync(join(store, 'index'), `${copy} new top ;\n${copy} ${number} ;\n${copy} ended top ;\n`);
    }
    users.push(user);
    if (total > 100)
      await contest({
        work: `\`ls\` with ${count(total)}`,
        baseline: 'with 100',
        target: 1.5,
        ours: () => user.cli('ls'),
        theirs: () => users[0].cli('ls'),
      });
    const [config, trace] = [join(user.home, 'login.yaml'), join(user.home, 'trace')];
    writeFileSync(config, JSON.stringify({ clusters: { lab: { root: user.root } } }));
    const words = [
      'env',
      `SORTIE_CONFIG=${config}`,
      strace,
      '-fyo',
      trace,
      '-e',
      'trace=%file,getdents64',
      installed.command,
      'ls',
    ];
    await runProcess(...lab.commandOn('login', words));
    const calls = readFileSync(trace, 'utf8')
      .split('\n')
      .filter((line) => line.includes(store) && !/"\/(usr|lib|etc|proc|tmp|bin|sbin|dev)/.test(line));
    figure(`File operations in the root folder, ${count(total)} runs`, calls.length, 'calls');
  }
  for (const user of users) await user.cleanup();
}

export async function largeSweeps(lab, installed) {
  heading('Large sweeps');
  await stopScheduling(lab);
  const user = await benchUser(lab, installed);
  const sweep = (size: number) => () =>
    user.cli(
      'run',
      '-d',
      '--sweep',
      `a=${[...Array(size / 100).keys()]}`,
      '--sweep',
      `b=${[...Array(100).keys()]}`,
      '--',
      'true',
    );
  await contest({
    work: 'Submitting 10,000 tasks',
    baseline: '1,000 tasks',
    target: 5,
    repeats: 3,
    before: () => user.sortie(['cancel', 'true']),
    ours: sweep(10_000),
    theirs: sweep(1000),
  });
  await user.cli('cancel', 'true');
  await sweep(10_000)();
  const [{ id, directory, slurmIds }] = await user.json(['status']);
  const timeStatus = async () =>
    median([
      await seconds(() => user.cli('status', id)),
      await seconds(() => user.cli('status', id)),
      await seconds(() => user.cli('status', id)),
    ]);
  figure('`status` of 10,000 queued tasks', await timeStatus(), 's', 2);
  // Running them all would take an hour here, so their records are written as a job writes them.
  for (let task = 0; task < 10_000; task++) {
    mkdirSync(join(directory, `${task}/attempt.1`), { recursive: true });
    const start = `start 1 1 1700000000 ${slurmIds[0]}_${task} 0 cpu01 1 256 ;`;
    writeFileSync(
      join(directory, `${task}/events`),
      `${start}\nusage 1 5000 300000000 ;\nexit 1 1700000060 0 exited final 1 log=0 ;\n`,
    );
    writeFileSync(join(directory, `${task}/attempt.1/usage.0.0.cpu01`), '60 5000 300000000 300000000\n');
  }
  figure('`status` of 10,000 finished tasks', await timeStatus(), 's', 2);
  await user.cleanup();
  await startScheduling(lab);
}

export async function load(lab, installed) {
  heading('Load on the cluster, over one minute');
  await stopScheduling(lab);
  const calls = join(lab.home, 'calls');
  const sleeper = await benchUser(lab, installed, { files: 50 });
  await sleeper.cli('run', '-d', '-p', 'gpu', '--sbatch', 'nodelist=gpu01', '--', 'sleep', '1000');
  for (const total of [1, 100, 1000]) {
    const user = await benchUser(lab, installed, { files: 50 });
    const cluster = await user.library();
    const runs = [];
    while (runs.length < total)
      runs.push(
        ...(await Promise.all(
          Array.from({ length: Math.min(total, 10) }, () => cluster.submit({ run: ['true'], workdir: false })),
        )),
      );
    const stop = new AbortController();
    const waits = Promise.allSettled(runs.map((run) => run.wait({ signal: stop.signal })));
    await sleep(12_000);
    writeFileSync(calls, '');
    const unwraps = ['squeue', 'sacct', 'scontrol'].map((command) =>
      lab.wrap(command, `echo ${command} >>${calls}; exec "$REAL" "$@"`),
    );
    const [before, jobBefore] = [await shellTicks(lab, SESSION), await shellTicks(lab, JOB, 'gpu01')];
    await sleep(60_000);
    const [after, jobAfter] = [await shellTicks(lab, SESSION), await shellTicks(lab, JOB, 'gpu01')];
    if (total === 1)
      figure(
        "Share of a node's core for a job's supervising and sampling",
        (jobAfter.ticks - jobBefore.ticks) / 60,
        '%',
        1,
      );
    for (const unwrap of unwraps) unwrap();
    const what = `${count(total)} awaited in one program`;
    figure(
      `Calls of squeue, sacct and scontrol, ${what}`,
      readFileSync(calls, 'utf8').split('\n').length - 1,
      'calls',
      6,
    );
    figure(`SSH sessions, ${what}`, after.sessions, '', 1);
    figure(`Share of a login-node core, ${what}`, (after.ticks - before.ticks) / 60, '%', 2);
    stop.abort();
    await waits;
    await cluster.close();
    await user.cleanup();
  }
  await sleeper.cleanup();
  await startScheduling(lab);
}

/** CPU time, in hundredths of a second, of sortie's shells on a host and all that they have waited for. */
async function shellTicks(lab, pattern: string, node = 'login') {
  const { stdout } = await lab.sh(
    'read -r pattern; for p in /proc/[0-9]*; do grep -qs "$pattern" $p/cmdline && cat $p/stat; done',
    { node, input: `${pattern}\n` },
  );
  const rows = stdout
    .trim()
    .split('\n')
    .map((line) => [line.split(' ')[0], ...line.slice(line.lastIndexOf(') ') + 2).split(' ')]);
  const ticks = rows.reduce(
    (sum, fields) => sum + fields.slice(12, 16).reduce((total, field) => total + Number(field), 0),
    0,
  );
  return { ticks, sessions: new Set(rows.map((fields) => fields[4])).size };
}
