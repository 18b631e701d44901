// The five rules of docs/guarantees.md, checked against a world's own record. Each gives the breaches that it finds.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { TestCluster } from '../support/cluster.js';
import { DECOY_FILES, type World } from './world.js';

const count = (run, ...whats: string[]) => run.history.filter(({ what }) => whats.includes(what)).length;
const linesOf = (world: World, type: string, unit: string) =>
  world.ledger().flatMap(([each, name, word], at) => (each === type && name === unit ? { word, at } : []));
const lastSeen = (run) => run.history.findLast(({ what }) => what === 'seen').status;

/**
 * A job outlasts its program by a moment, in which Slurm can still requeue it. The run may then look ended until the
 * next listing, and its next attempt finds its secrets deleted.
 */
const wasRequeuedAfterItsEnd = (world: World, run) =>
  world
    .ledger()
    .filter(([type, unit]) => type === 'end' && run.units.includes(unit))
    .some(([, , , attempt]) => run.history.some((each) => each.what === 'abandoned' && each.attempt === attempt));

export async function otherJobsAreUntouched(world: World, lab: TestCluster) {
  const held = (await lab.sh('squeue -h -t pending -n decoy -o %i')).stdout.split('\n');
  const breaches = world.decoyJobs.filter((id) => !held.includes(id)).map((id) => `the decoy job ${id} is gone`);
  for (const run of world.runs.filter((each) => count(each, 'cancelling', 'requeued') === 0)) {
    if (run.units.some((unit) => linesOf(world, 'term', unit).length > 0)) breaches.push(`${run.id} got TERM`);
  }
  return breaches;
}

export function onlyOwnFilesAreDeleted(world: World) {
  const breaches = DECOY_FILES.filter((path) => !existsSync(join(world.login.store, path))).map(
    (path) => `${path} is gone`,
  );
  for (const run of world.runs) {
    const isRemoved = count(run, 'removed') > 0;
    if (isRemoved === existsSync(world.folderOf(run.id))) breaches.push(`${run.id}: its folder and rm disagree`);
    for (const { word } of run.units.flatMap((unit) => linesOf(world, 'lacks', unit))) {
      breaches.push(`${run.id} ran without its ${word}`);
    }
  }
  return breaches;
}

export function statesAreTrue(world: World) {
  return world.runs.flatMap((run) => {
    const breaches = [];
    const isRevived = wasRequeuedAfterItsEnd(world, run);
    let finished: string | undefined;
    for (const [at, { what, status, ledgerAt, who }] of run.history.entries()) {
      if (['retried', 'requeued', 'purged'].includes(what)) finished = undefined;
      // Once a purge has taken a mark or a record, a run may look ended before it is.
      if (status && count(run, 'purged') === 0 && !isRevived) {
        if (finished && (status.state !== finished || !status.done))
          breaches.push(`went from ${finished} to ${status.state}`);
        finished = status.done ? status.state : undefined;
      }
      const hasSucceeded = (unit) =>
        linesOf(world, 'end', unit).some((line) => line.word === '0' && line.at < ledgerAt);
      if (status?.state === 'completed' && !run.units.every(hasSucceeded)) breaches.push('was completed before it ran');
      const isDisturbed = run.history.some(
        (each, then) => each.what === 'purged' || (then > at && each.what === 'cancelling'),
      );
      const hasRun = run.units.some((unit) => linesOf(world, 'begin', unit).some(({ word }) => word === who));
      if (what === 'retried' && !isDisturbed && !hasRun) breaches.push(`was retried with ${who}, which never ran`);
    }
    const expected = run.exitCode === 0 ? 'completed' : 'failed';
    if (count(run, 'cancelling', 'purged', 'removed') === 0 && !isRevived && lastSeen(run)?.state !== expected) {
      breaches.push(`ended as ${lastSeen(run)?.state}, not ${expected}: ${lastSeen(run)?.reason}`);
    }
    return breaches.map((breach) => `${run.id} ${breach}`);
  });
}

export function nothingHangsOrRestarts(world: World) {
  return world.runs.flatMap((run) => {
    const breaches = lastSeen(run)?.done === false ? [`has not ended: ${lastSeen(run).reason}`] : [];
    const cancel = run.history.findLast(({ what }) => ['cancelled', 'retried'].includes(what));
    const isStopped = cancel?.what === 'cancelled' && !wasRequeuedAfterItsEnd(world, run);
    for (const unit of run.units) {
      const begins = linesOf(world, 'begin', unit);
      if (begins.length > 1 + count(run, 'retried', 'requeued')) breaches.push(`ran ${begins.length} times`);
      if (isStopped && begins.some(({ at }) => at >= cancel.ledgerAt)) breaches.push('began after its cancel');
    }
    return breaches.map((breach) => `${run.id} ${breach}`);
  });
}

/** It removes every run, so it comes last. */
export async function damageIsSurvivable(world: World) {
  const unlisted = world.runs.filter((run) => count(run, 'removed') === 0 && !lastSeen(run));
  const { answer, stderr } = await world.sortie(0, ['rm', '--older-than', '0s', '--yes']);
  const left = readdirSync(join(world.login.store, 'runs')).filter((name) => name !== 'exp-resnet');
  return [
    ...unlisted.map(({ id }) => `${id} is not listed`),
    ...left.map((id) => `${id} cannot be removed: ${answer.error?.message ?? stderr}`),
    ...world.complaints,
  ];
}
