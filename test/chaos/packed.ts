// A packed sweep whose workers meet random mishaps. It sees the cluster only through a shell, so it works on any site.
import fc from 'fast-check';
import { expect } from 'vitest';
import { until } from '../support/cluster.js';

const TASKS_PER_STEP = 8;

/** A task waits until the gate has been opened past its number, so each mishap finds some running. */
const program = (folder: string) => `cd ${folder}
exec 8>>lock.$n
flock -n 8 || touch twice.$n
touch began.$n.$SORTIE_ATTEMPT
until : *; [ -e gate.$((n / ${TASKS_PER_STEP})) ]; do sleep 0.2; done
echo "task $n"
echo "{\\"attempt\\": $SORTIE_ATTEMPT}" >"$SORTIE_RESULT"`;

const MISHAPS = {
  kill: (id: string) => `scancel --batch --signal=KILL ${id}`,
  cancel: (id: string) => `scancel ${id}`,
  requeue: (id: string) => `scontrol requeue ${id}`,
  timeout: (id: string) => `scontrol update jobid=${id} endtime=now`,
  preempt: (id: string) => `srun -p main -w $(squeue -h -j ${id} -o %N) --exclusive true`,
};

export const mishapsOf = (seed: number, count: number) =>
  fc.sample(fc.noBias(fc.tuple(fc.constantFrom(...Object.keys(MISHAPS)), fc.nat(1))), { seed, numRuns: count });

/** Each mishap is its kind, and which of the running workers it hits. */
export async function survivesMishaps(lab, user, mishaps: [string, number][]) {
  const folder = (await lab.sh('mktemp -d ~/packed.XXXXXX')).stdout.trim();
  const count = (mishaps.length + 1) * TASKS_PER_STEP;
  const size = { workers: 2, slots: 2, cpus: 2, exclusive: true, partition: 'scavenge', retry: { attempts: 20 } };
  const job = { name: 'packed', sweep: { n: `range(${count})` }, folder: 'shared', ...size, run: program(folder) };
  user.write({ 'packed.yaml': JSON.stringify(job) });
  const { id, slurmIds } = await user.json(['run', '-d', 'packed.yaml']);
  const tasks = async () => (await user.json(['status', id]))[0].tasks;
  const words = async (command: string) => (await lab.sh(command)).stdout.split('\n').filter(Boolean);

  /** A wait that fails does not show by itself whether Slurm, a worker or the client is stuck. */
  async function failWithEvidence(error: Error): Promise<never> {
    const states = (await tasks()).map(({ index, state, attempt }) => `${index}:${state}:${attempt}`);
    const { stdout } = await lab.sh(`squeue -h -t all -r -j ${slurmIds[0]} -o '%i %T %r %N %M'
      cd ${user.root}/*/runs/${id} && tail -n 12 slurm.* workers/queue.*/* workers/*/attempt.*/{ledger,log}`);
    throw new Error([error.message, states.join(' '), stdout].join('\n'));
  }

  const finished = new Map<number, number>();
  for (const [step, [kind, which]] of mishaps.entries()) {
    const workers = await until(
      async () => {
        const now = await tasks();
        for (const { index, state, attempt } of now)
          if (state === 'completed' && !finished.has(index)) finished.set(index, attempt);
        const running = await words(`squeue -h -t running -j ${slurmIds[0]} -o %i`);
        const isBusy = now.filter(({ state }) => state === 'running').length === 4;
        return isBusy && running.length === 2 && running;
      },
      `two busy workers before step ${step}`,
      200_000,
    ).catch(failWithEvidence);
    await lab.sh(`${MISHAPS[kind](workers[which])}; touch ${folder}/gate.${step}`);
    const isStruck = async () =>
      !(await words(`squeue -h -t running -j ${slurmIds[0]} -o %i`)).includes(workers[which]);
    if (kind === 'timeout') await until(isStruck, 'the time limit');
  }
  await lab.sh(`touch ${folder}/gate.${mishaps.length}`);
  await until(async () => (await words(`squeue -h -j ${slurmIds[0]}`)).length === 0, 'the workers to go', 200_000);

  const ended = await tasks();
  const files = await words(`ls ${folder}`);
  const lastBegun = (task: number) =>
    Math.max(...files.filter((name) => name.startsWith(`began.${task}.`)).map((name) => Number(name.split('.')[2])));
  expect(ended.map(({ state }) => state)).toEqual(Array(count).fill('completed'));
  expect(files.filter((name) => name.startsWith('twice'))).toEqual([]);
  expect(ended.map(({ attempt }) => attempt)).toEqual(
    ended.map(({ index }) => finished.get(index) ?? lastBegun(index)),
  );
  expect(ended.map(({ attempt }) => attempt)).toEqual(ended.map(({ index }) => lastBegun(index)));
  expect(ended.some(({ attempt }) => attempt > 1)).toBe(true);
  const results = await user.json(['results', id]);
  expect(results.map(({ result }) => result)).toEqual(ended.map(({ attempt }) => ({ attempt })));
  const logged = (await user.sortie(['logs', id])).stdout.match(/^\[task (\d+)\] task \1$/gm);
  expect(logged).toHaveLength(count);
}
