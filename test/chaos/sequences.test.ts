// Random sequences of commands and mishaps, from two clients, beside decoy jobs and files that must survive.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import * as rules from './rules.js';
import { MAX_JOB_ID, newWorld } from './world.js';

const SEED = Number(process.env.SORTIE_CHAOS_SEED ?? 1);
/** One sequence runs on each at a time. */
const NODES = ['cpu01', 'cpu02', 'gpu01', 'gpu02'];
const SEQUENCES = 12;

const stepOf = (...names: string[]) =>
  fc.record({
    step: fc.constantFrom(...names),
    client: fc.nat(1),
    target: fc.nat(11),
    exitCode: fc.constantFrom(0, 3),
    waits: fc.constantFrom(false, false, true),
    mask: fc.nat(2 ** 30 - 1),
  });
const SUBMISSIONS = ['job', 'sweep', 'pipeline'];
const OTHERS = ['retry', 'twoRetries', 'retryAndRm', 'rm', 'cancel', 'requeue', 'preempt', 'wrap', 'purge'];
const sequence = fc.tuple(
  fc.array(stepOf(...SUBMISSIONS), { minLength: 2, maxLength: 2 }),
  fc.array(stepOf(...SUBMISSIONS, ...OTHERS, 'failWrapAndRetry', 'retry'), { minLength: 12, maxLength: 12 }),
);

test('the five rules hold after each sequence', { timeout: 1_200_000 }, async () => {
  const slurmConf = [`MaxJobId=${MAX_JOB_ID}`, 'MinJobAge=2', 'MaxArraySize=2', 'JobRequeue=1'];
  const lab = await startCluster({ slurmConf, accounting: true });
  const sequences = fc.sample(fc.noBias(sequence), { seed: SEED, numRuns: SEQUENCES }).map((parts) => parts.flat());
  const waiting = [...sequences.entries()];
  const breaches = [];
  const totals = { runs: 0, decoys: 0, retried: 0, removed: 0, cancelled: 0, requeued: 0, purged: 0 };

  async function play(number: number, steps, node: string) {
    const world = await newWorld(lab, node);
    for (const step of steps) await world.take(step);
    world.login.open('end');
    const isOver = async () => {
      const jobs = await Promise.all(world.runs.map((run) => world.jobsOf(run, 'pending,running,completing')));
      const listed = await world.look(0);
      return jobs.flat().length === 0 && listed.every(({ done }) => done);
    };
    // A run that does not end is for the rules to report.
    await until(isOver, 'the runs to end', 200_000).catch(() => {});

    const found = [
      ...(await rules.otherJobsAreUntouched(world, lab)),
      ...rules.statesAreTrue(world),
      ...rules.nothingHangsOrRestarts(world),
      ...rules.onlyOwnFilesAreDeleted(world),
      ...(await rules.damageIsSurvivable(world)),
    ];
    const story = world.runs.map(
      ({ id, kind, history }) => `${id} (${kind}): ${history.map(({ what, status }) => status?.state ?? what)}`,
    );
    if (found.length > 0) breaches.push({ sequence: number, found, story });
    totals.runs += world.runs.length;
    totals.decoys += world.decoyJobs.length;
    for (const { what } of world.runs.flatMap(({ history }) => history)) if (what in totals) totals[what]++;
    if (world.decoyJobs.length > 0) await lab.sh(`scancel -n decoy ${world.decoyJobs.join(' ')}`);
  }

  await Promise.all(
    NODES.map(async (node) => {
      for (let next = waiting.shift(); next; next = waiting.shift()) await play(...next, node);
    }),
  );
  process.stdout.write(
    `Seed ${SEED}: ${SEQUENCES} sequences; ${JSON.stringify(totals)}; ${breaches.length} with breaches\n`,
  );
  expect(breaches).toEqual([]);
  expect(Math.min(...Object.values(totals))).toBeGreaterThan(0);
});
