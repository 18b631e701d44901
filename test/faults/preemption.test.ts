// Preemption with a GraceTime, which starts with a TERM for the job's steps alone.
import { describe, expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { AWAIT_SIGNAL } from '../support/signals.js';
import { newUser, until } from '../support/user.js';

const RETRY = ['--retry', '2', '--retry-on', 'preempted'];
const TWO_NODES = ['-N', '2'];
const exitOnTerm = (code: number) => `trap "exit ${code}" TERM; echo up; ${AWAIT_SIGNAL}`;
const UNDER_SRUN = `srun bash -c '${exitOnTerm(0)}'`;
const SLEEP = 'echo up; sleep 300';

// After Slurm's TERM, a job needs the time to requeue itself, also on a loaded machine.
const lab = await startCluster({ slurmConf: ['JobRequeue=1', 'KillWait=15'] });
const freeNodes = ['cpu[01-02]', 'gpu[01-02]'];
let partitionCount = 0;

/** Gives a test two nodes to itself, and a partition in which its jobs are preempted. */
async function withNodes(settings: string, work: (place: Place) => Promise<void>) {
  const nodes = await until(() => freeNodes.pop(), 'free nodes', 400_000);
  const low = `low${++partitionCount}`;
  await lab.sh(`scontrol create partitionname=${low} 'nodes=${nodes}' prioritytier=1 ${settings}`);
  await work({ nodes, low }).finally(() => freeNodes.push(nodes));
}

interface Place {
  nodes: string;
  low: string;
}

const takeNodes = ({ nodes }: Place) => lab.sh(`sbatch -N 2 -w '${nodes}' --exclusive -o /dev/null --wrap true`);

/** Runs the script as a first attempt, preempts it, and gives the status once Slurm has finished with the job. */
async function preempt(place: Place, flags: string[], script: string) {
  const user = await newUser(lab);
  const command = ['bash', '-c', `[ $SORTIE_ATTEMPT = 1 ] || exit 0; ${script}`];
  const following = user.start(['run', '-p', place.low, ...flags, '--', ...command]);
  const ranks = flags.includes('-N') ? 2 : 1;
  await until(() => following.stdout.split('up').length > ranks, 'the program to start');
  await takeNodes(place);
  const { code } = await following.ended;
  await until(async () => (await lab.sh(`squeue -hp ${place.low}`)).stdout === '', 'the queue to empty');
  const [{ id }] = await user.json(['status']);
  await user.sortie(['wait', id]);
  const [status] = await user.json(['status', id]);
  expect(status.exitCode).toBe(code);
  return status;
}

describe.concurrent('a job that ends in its grace time', { timeout: 500_000 }, () => {
  test.for([
    ['two nodes', 'requeue', TWO_NODES, SLEEP],
    ['two nodes, exiting 0', 'cancel', TWO_NODES, exitOnTerm(0)],
    ['its own srun, exiting 0', 'requeue', [], UNDER_SRUN],
    ['a sweep, exiting 3', 'cancel', ['--sweep', 'x=1', ...TWO_NODES], exitOnTerm(3)],
  ] as const)('is retried once: %s, PreemptMode=%s', ([, mode, flags, script]) =>
    withNodes(`gracetime=30 preemptmode=${mode}`, async (place) => {
      const status = await preempt(place, [...RETRY, ...flags], script);
      expect(status.tasks?.[0] ?? status).toMatchObject({ state: 'completed', attempt: 2 });
    }),
  );

  test.for([
    ['no retry', 'cancel', TWO_NODES, exitOnTerm(0)],
    ['a retry for other causes', 'requeue', ['--retry', '2', '--retry-on', 'failed', ...TWO_NODES], exitOnTerm(3)],
  ] as const)('is preempted with %s, PreemptMode=%s', ([, mode, flags, script]) =>
    withNodes(`gracetime=30 preemptmode=${mode}`, async (place) => {
      expect(await preempt(place, [...flags], script)).toMatchObject({ state: 'preempted', exitCode: 1, attempt: 1 });
    }),
  );

  test('inside an allocation is preempted, as the allocation is', () =>
    withNodes('gracetime=30 preemptmode=cancel', async (place) => {
      const user = await newUser(lab);
      const allocation = await user.json(['up', 'box', '-p', place.low, ...TWO_NODES]);
      const following = user.start(['run', '--in', 'box', ...RETRY, '--', 'bash', '-c', SLEEP]);
      await until(() => following.stdout, 'the program to start');
      await takeNodes(place);
      await following.ended;
      expect(await user.json(['status'])).toMatchObject([{ state: 'preempted', attempt: 1 }]);
      expect(await user.json(['wait', allocation.id])).toMatchObject([{ state: 'preempted' }]);
    }));
});

test.concurrent.for(['cancel', 'requeue'])(
  'a job of one rank runs until its grace time is over, and is then retried once: PreemptMode=%s',
  { timeout: 500_000 },
  (mode) =>
    withNodes(`gracetime=2 preemptmode=${mode}`, async (place) => {
      expect(await preempt(place, RETRY, SLEEP)).toMatchObject({ state: 'completed', attempt: 2 });
    }),
);
