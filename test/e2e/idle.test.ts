import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();

// These run until the file $0 exists.
const WORK = 'until [ -e "$0" ]; do for ((n = 0; n < 50000; n++)); do :; done; sleep 0.1; done';
const SPIN = 'until [ -e "$0" ]; do :; done';
// A process that is not the job's leaves it a fiftieth of one core.
const STARVED_WORK = `taskset -pc "$(taskset -pc $$ | grep -o '[0-9]*$')" $$
  env -u SORTIE_OWNER bash -c '${SPIN}' "$0" &
  exec nice -n 19 bash -c '${SPIN}' "$0"`;
const AS_DAEMON = 'setsid bash -c "$0" "$1" </dev/null >/dev/null 2>&1 &';

async function userWhoHolds() {
  const user = await newUser(lab);
  const cluster = await user.connect();
  const hold = (name, idle = '6s', nodes = 1) =>
    cluster.up({ name, nodes, memory: '100M' }, { cwd: user.project, idle });
  const submit = (dev, run) => cluster.submit({ run }, { cwd: user.project, in: dev.id });
  return { user, hold, submit };
}

test.concurrent('only an allocation that nothing uses releases itself', async ({ onTestFinished }) => {
  const { user, hold, submit } = await userWhoHolds();
  const stop = new AbortController();
  const { signal } = stop;
  const enough = `${user.home}/enough`;
  signal.addEventListener('abort', () => user.write({ [enough]: '' }));
  onTestFinished(() => stop.abort());
  const uses = {
    command: (dev) => void dev.exec(['sleep', '300'], { signal }).catch(() => {}),
    forward: (dev) => dev.forward(8123, { signal }),
    run: (dev) => submit(dev, `until [ -e ${enough} ]; do sleep 1; done`),
    busy: (dev) => dev.exec(['bash', '-c', AS_DAEMON, WORK, enough]),
    starved: (dev) => dev.exec(['bash', '-c', AS_DAEMON, STARVED_WORK, enough]),
  };
  const used = await Promise.all(
    Object.entries(uses).map(async ([name, use]) => {
      const dev = await hold(name);
      await use(dev);
      return dev;
    }),
  );
  const [kept, unused] = await Promise.all([hold('kept', 'never'), hold('unused', '10s')]);
  expect(await unused.wait()).toMatchObject({ state: 'completed', reason: expect.stringContaining('10s idle') });
  await expect(unused.exec(['true'])).rejects.toThrow('10s idle');
  for (const dev of used) expect(await dev.status()).toMatchObject({ id: dev.id, state: 'running' });
  stop.abort();
  for (const dev of used) expect((await dev.wait()).reason).toContain('idle');
  expect((await kept.status()).state).toBe('running');
});

test.concurrent('an allocation stays while one of its nodes is slow to say whether it is busy', async () => {
  const { hold, submit } = await userWhoHolds();
  const dev = await hold('dev', '6s', 2);
  const { nodes, slurmIds } = await dev.status();
  const onSecondNode = `grep -lszx SLURM_JOB_ID=${slurmIds[0]} /proc/[0-9]*/environ |
    xargs grep -lszx SLURMD_NODENAME=${nodes[1]} | cut -d/ -f3`;
  const signalRank = async (name) =>
    expect(await lab.sh(`kill -${name} $(${onSecondNode})`, { node: nodes[1] })).toMatchObject({ code: 0 });
  await signalRank('STOP');
  await (await hold('clock', '10s')).wait();
  expect((await (await submit(dev, 'true')).wait()).state).toBe('completed');
  await signalRank('CONT');
  expect((await dev.wait()).reason).toContain('idle');
});

test.concurrent('the time for which Slurm suspends an allocation is not idle time', async () => {
  const { hold } = await userWhoHolds();
  const dev = await hold('dev', '15s');
  const [job] = (await dev.status()).slurmIds;
  expect(await lab.sh(`scontrol suspend ${job}`)).toMatchObject({ code: 0 });
  await (await hold('clock', '15s')).wait();
  const resumedAt = Date.now();
  expect(await lab.sh(`scontrol resume ${job}`)).toMatchObject({ code: 0 });
  const { reason, endedAt } = await dev.wait();
  expect(reason).toContain('idle');
  expect(new Date(endedAt) - resumedAt).toBeGreaterThan(5000);
});
