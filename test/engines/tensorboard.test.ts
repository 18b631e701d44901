import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startCluster, until } from '../support/cluster.js';
import { startProcess } from '../support/process.js';
import { condaEnvironment } from '../support/programs.js';
import { userWithExample } from './example.js';

// TensorBoard 2.20 imports pkg_resources, which newer setuptools lacks.
const bin = `${await condaEnvironment('tensorboard', ['tensorboard', 'setuptools<81'])}/bin`;
const lab = await startCluster({ path: [bin] });

test("a local TensorBoard follows a sweep's curves through pull --watch", { timeout: 300_000 }, async () => {
  const user = await userWithExample(lab, 'tensorboard');
  // It trains until it is cancelled.
  const { id } = await user.json(['run', '-d', '--env', 'STEPS=100000']);
  const watch = user.start(['pull', 'curves', '--watch', '--to', 'curves']);
  const board = startProcess(`${bin}/tensorboard`, ['--logdir', 'curves', '--port', '0', '--reload_interval', '1'], {
    cwd: user.project,
    env: user.env,
  });
  onTestFinished(async () => {
    board.kill();
    await board.ended;
  });
  const port = await until(() => /http:\/\/localhost:(\d+)\//.exec(board.stderr)?.[1], "TensorBoard's address");

  const curveOf = async (task: number) => {
    const answer = await fetch(`http://localhost:${port}/data/plugin/scalars/scalars?run=task-${task}/logs&tag=loss`);
    const points = answer.ok ? ((await answer.json()) as number[][]) : [];
    return points.map(([, step, loss]) => ({ step, loss }));
  };
  const lastStepOf = async (task: number) => (await curveOf(task)).at(-1)?.step ?? -1;

  for (const task of [0, 1]) {
    await until(async () => (await lastStepOf(task)) >= 1, `the curve of task ${task}`);
    const { lr } = JSON.parse(readFileSync(join(user.project, `curves/task-${task}/.sortie-params.json`), 'utf8'));
    const [first, second] = await curveOf(task);
    expect([first.loss, second.loss]).toEqual([9, expect.closeTo(9 * (1 - 2 * Number(lr)) ** 2, 4)]);
  }
  // TensorBoard holds the files open by now.
  const seen = await Promise.all([0, 1].map(lastStepOf));
  for (const task of [0, 1]) await until(async () => (await lastStepOf(task)) > seen[task], 'the curve to grow');

  await user.sortie(['cancel', id]);
  expect(await watch.ended).toMatchObject({ code: 0, stderr: expect.stringContaining('did not complete') });
  for (const task of [0, 1]) {
    const { stdout } = await user.sortie(['logs', id, '--task', `${task}`]);
    const lastPrinted = Number([...stdout.matchAll(/step (\d+)/g)].at(-1)[1]);
    await until(async () => (await lastStepOf(task)) >= lastPrinted, 'the end of the curve');
  }
});
