// What crosses the network. The tests share one link, so they go one at a time.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await startCluster();
const carried = () => lab.link.uploadedBytes() + lab.link.downloadedBytes();

async function bytesOf(work: () => Promise<unknown>) {
  const before = carried();
  await work();
  return carried() - before;
}

/** The connection is open, and the cluster has sortie's program. */
async function warmUser() {
  const user = await newUser(lab);
  expect(await user.sortie(['run', '--', 'true'])).toMatchObject({ code: 0 });
  return user;
}

const sweepOf = (count: number) => ['--sweep', `n=${[...Array(count).keys()]}`];

test('following a sweep, and asking about it again and again, moves little for each task', async () => {
  const user = await warmUser();
  const count = 120;
  const flags = [...sweepOf(count), '--folder', 'shared', '--parallel', '8'];
  const following = await bytesOf(async () => {
    const { code, stdout } = await user.sortie(['run', ...flags, '--', 'echo', 'line', '{n}']);
    expect(code).toBe(0);
    expect(new Set(stdout.trimEnd().split('\n')).size).toBe(count);
  });
  expect(following / count).toBeLessThan(1000);

  // As the dashboard does.
  const client = await user.connect();
  const [{ id }] = await client.list();
  const run = await client.get(id);
  const ask = async () => {
    expect((await run.status()).tasks.filter(({ state }) => state === 'completed')).toHaveLength(count);
    expect(await client.list()).toContainEqual(expect.objectContaining({ id, counts: { completed: count } }));
  };
  await ask();
  await ask();
  const asking = await bytesOf(ask);
  expect(asking).toBeLessThan(4000);
});

test('a command about one run does not fetch the rows of 5,000 other jobs', async () => {
  const user = await warmUser();
  // Queueing that many takes minutes. Each row has random text, so that compression alone does not pass this test.
  const row = (at: number) =>
    `${900_000 + at}|PENDING|0|0|1700000000|N/A|N/A||cpu|a|normal|Priority|~|/data|~|${crypto.randomUUID()}\n`;
  const rows = join(lab.home, 'rows');
  writeFileSync(rows, Array.from({ length: 5000 }, (_, at) => row(at)).join(''));
  const undo = lab.wrap('squeue', `"$REAL" "$@" || exit; [[ $* != *RestartCnt* ]] || cat ${rows}`);
  await until(async () => (await user.json(['ls'])).length > 5000, 'a listing with the other jobs');

  const submit = async (name: string) => user.json(['run', '-d', '--name', name, '--', 'sleep', '300']);
  const [first, second] = [await submit('first'), await submit('second')];
  const external = (await lab.sh("sbatch --parsable -H -J outside --wrap 'true'")).stdout.trim();
  const commands = [
    ['status', first.id],
    ['status', 'first'],
    ['status', first.slurmIds[0]],
    ['status'],
    ['logs', first.id],
    ['results', first.id],
    ['pull', first.id],
    ['cancel', first.id],
    ['cancel', 'second'],
    ['wait', second.id],
    ['rm', second.id],
    ['status', external],
    ['cancel', external],
    ['status', 'no-such-name'],
  ];
  for (const command of commands) {
    const bytes = await bytesOf(async () => {
      const { stderr } = await user.sortie(command);
      expect(stderr.includes('error:'), stderr).toBe(command[1] === 'no-such-name');
    });
    // These ask again for as long as the job takes to stop. The rows' random text alone is 76,000 bytes, compressed.
    const followsJob = command[0] === 'cancel' || command[0] === 'wait';
    expect(bytes, command.join(' ')).toBeLessThan(followsJob ? 60_000 : 20_000);
  }
  expect(await user.json(['status', first.id, external])).toMatchObject(Array(2).fill({ state: 'cancelled' }));
  undo();
});
