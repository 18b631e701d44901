// A cancel that crosses the job's start or a requeue.
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { type Door, openDoor } from './door.js';

const lab = await startCluster({ slurmConf: ['JobRequeue=1'] });

const submit = (door: Door, ...flags: string[]) =>
  door.json(['run', '-d', ...flags, '--', ...door.noting('started', 'sleep 600')]);
const untilStarted = (door: Door) => until(() => door.lines('started').length > 0, 'the job to start');

async function killUnrecorded(door: Door, id: string, job: string) {
  const events = join(door.store, 'runs', id, 'events');
  chmodSync(events, 0o400);
  await lab.sh(`scancel ${job}`);
  await until(async () => (await lab.sh(`squeue -ht all -j ${job} -o %T`)).stdout === 'CANCELLED\n', 'the job to die');
  expect(readFileSync(events, 'utf8')).not.toMatch(/^exit/m);
}

/** The cancel finds no start record, and the job writes one before the run leaves the live list at `settle()`. */
async function cancelAtStart(door: Door) {
  door.wrap('scancel', 'exit 0');
  door.wrap(
    'rm',
    `[[ $* != *live/* ]] || { ${door.until('settle')}; "$REAL" "$@"; echo yes >>"$DOOR/settled"; exit; }`,
  );
  const { id, slurmIds } = await submit(door, '--sbatch', 'hold');
  expect(await door.json(['cancel', id])).toMatchObject([{ state: 'cancelled', done: true }]);
  await until(() => door.calls('rm').some((call) => call.includes('live/')));
  await lab.sh(`scontrol release ${slurmIds[0]}`);
  await untilStarted(door);
  const settle = async () => {
    door.open('settle');
    await until(() => door.lines('settled').length > 0);
  };
  return { id, job: slurmIds[0], settle };
}

describe.concurrent('a cancelled run that leaves no exit record comes to its end', () => {
  test('when the job started just as it was cancelled', async () => {
    const door = await openDoor(lab);
    const { id, job, settle } = await cancelAtStart(door);
    await settle();
    await killUnrecorded(door, id, job);
    expect((await door.sortie(['wait', id])).code).toBe(130);
    expect(await door.json(['status', id])).toMatchObject([{ state: 'cancelled', done: true }]);
    expect((await door.sortie(['rm', id])).code).toBe(0);
  });

  test('also for a follower that had already seen the start', async () => {
    const door = await openDoor(lab);
    const { id, job, settle } = await cancelAtStart(door);
    const asked = door.calls('scontrol').length;
    const wait = door.start(['wait', id]);
    await until(() => door.calls('scontrol').length >= asked + 7, 'the follower to fall back on the listings');
    await settle();
    await until(() => existsSync(join(door.store, 'live', id)), 'the run to be live again');
    await killUnrecorded(door, id, job);
    expect((await wait.ended).code).toBe(130);
  });

  test('when Slurm had requeued the job', async () => {
    const door = await openDoor(lab);
    const { id, slurmIds } = await submit(door);
    await untilStarted(door);
    await killUnrecorded(door, id, slurmIds[0]);
    await lab.sh(`scontrol requeuehold ${slurmIds[0]}`);
    await until(async () => (await door.json(['status', id]))[0].state === 'pending', 'the requeue to show');
    await door.sortie(['cancel', id]);
    expect((await door.sortie(['wait', id])).code).toBe(130);
    expect(await door.json(['status', id])).toMatchObject([{ state: 'cancelled', done: true, attempt: 2 }]);
  });
});

test.concurrent("a program that starts just after Slurm's TERM is stopped, and not left for its KILL", async () => {
  const door = await openDoor(lab);
  // With its scratch folder gone, the rank's last command before it starts the program is mkdir.
  const setup = `rm -r "$SORTIE_SCRATCH"; touch ${door.folder}/prepared`;
  const cancel = `trap 'heard=1' TERM; scancel "$SLURM_JOB_ID"; until [[ $heard ]]; do sleep 0.05; done`;
  door.wrap('mkdir', `if [[ $SLURM_JOB_ID && $1 == -m && -e $DOOR/prepared ]]; then ${cancel}; fi`);
  const { id } = await submit(door, '--setup', setup);
  expect((await door.sortie(['wait', id])).code).toBe(130);
  expect(readFileSync(join(door.store, 'runs', id, 'events'), 'utf8')).toMatch(/^exit 1 \d+ 143 interrupted /m);
});
