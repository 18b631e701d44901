// Has a release run one of everything on a real cluster, and keeps the store that it leaves.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Lab, startCluster } from '../../support/cluster.js';
import { must } from '../../support/package.js';
import { repository } from '../../support/repository.js';
import { newUser, type User, until } from '../../support/user.js';
import { cliOf } from '../releases.js';
import { readAnswers } from './answers.js';
import { archiveStore, fixtureFile, ROOT, restoreStore } from './fixture.js';

const SITE = [
  // Far above the ids of any cluster on which the store is restored.
  'FirstJobId=7000001',
  // The test cluster has no cgroups to enforce memory limits.
  'JobAcctGatherParams=OverMemoryKill',
  'JobAcctGatherFrequency=1',
];

/** Each command that fails here succeeds in its next attempt, so that a test can retry it. */
const FAIL_AT_FIRST = '[ $SORTIE_ATTEMPT != 1 ] || exit 3';
const SLEEP_AT_FIRST = 'echo "attempt $SORTIE_ATTEMPT"; [ $SORTIE_ATTEMPT != 1 ] || sleep 300';
const SHARED_SETUP = { run: 'echo "built by $SORTIE_RUN_ID" > $SORTIE_ENV/tool', inputs: ['project/requirements.txt'] };

const PROJECT = {
  'code.txt': 'frozen code\n',
  'data/edited.txt': 'as shipped\n',
  'requirements.txt': 'nothing\n',
};

const JOBS = {
  plain: {
    experiment: 'study',
    key: 'baseline',
    run: `cat code.txt; mkdir -p out; echo weights > out/model; ln -sf model out/latest
      echo 'edited by the job' > data/edited.txt; echo '{"loss": 0.5}' > $SORTIE_RESULT; sleep 1`,
  },
  failed: { run: `cat code.txt; cat checkpoint || echo saved > checkpoint; ${FAIL_AT_FIRST}` },
  ranks: { nodes: 2, run: 'echo "rank $RANK of $WORLD_SIZE"' },
  sweep: {
    experiment: 'study',
    sweep: { n: [1, 2, 3] },
    run: `cat code.txt; echo $n > out; [ $n != 2 ] || ${FAIL_AT_FIRST}; echo "{\\"square\\": $((n * n))}" > $SORTIE_RESULT`,
  },
  pipeline: {
    jobs: {
      prepare: { run: 'echo prepared > out' },
      train: { after: 'prepare', links: { in: { run: 'prepare', path: 'out' } }, run: `cat in; ${FAIL_AT_FIRST}` },
      evaluate: { after: 'train', run: 'echo evaluated' },
    },
  },
  retried: { run: `echo "attempt $SORTIE_ATTEMPT"; ${FAIL_AT_FIRST}` },
  requeued: { retry: { attempts: 2, on: [3] }, run: `echo "attempt $SORTIE_ATTEMPT"; ${FAIL_AT_FIRST}` },
  cancelled: { run: SLEEP_AT_FIRST },
  'never-started': { sbatch: { hold: true }, run: 'true' },
  'timed-out': { time: '10m', run: SLEEP_AT_FIRST },
  'out-of-memory': { memory: '100M', run: `python3 -c 'import time; x = b"x" * 300_000_000; time.sleep(200)'` },
  builder: { setup: SHARED_SETUP, run: 'cat $SORTIE_ENV/tool' },
  sharer: { setup: SHARED_SETUP, run: `cat $SORTIE_ENV/tool; ${FAIL_AT_FIRST}` },
  linked: { links: { model: { run: 'plain', path: 'out/model' } }, run: `cat model; ${FAIL_AT_FIRST}` },
  unseen: { sbatch: { hold: true }, run: 'echo "no client saw this end"; echo late > out' },
};

export async function makeStoreFixture(commit: string, build: string) {
  const cli = cliOf(build);
  mkdirSync(dirname(fixtureFile(commit, 'store.tar.gz')), { recursive: true });
  const lab = await startCluster({ slurmConf: SITE });
  const user = await newUser(lab, { cli, cluster: { root: ROOT } });
  await runEverything(lab, user);
  await archiveStore(lab, commit);
  await writeConfig(user, commit);
  await user.cleanup();
  await lab.stop();

  // The answers come from a cluster that never saw these jobs, as in the test.
  const reader = await restoreStore(await startCluster(), commit, { cli });
  const answers = fixtureFile(commit, 'answers.json');
  writeFileSync(answers, JSON.stringify(await readAnswers(reader)));
  await must('node_modules/.bin/biome', ['format', '--write', answers], { cwd: repository });
}

async function runEverything(lab: Lab, user: User) {
  user.write(PROJECT);
  const sortie = async (...args: string[]) => {
    const answer = await user.json(args);
    if (answer.error) throw new Error(`sortie ${args.join(' ')}: ${answer.error.message}`);
    return answer;
  };
  const run = (name: string, ...flags: string[]) => {
    // Outside the project, so that all runs share one pack of code.
    user.write({ [`../${name}.yaml`]: JSON.stringify({ name, workdir: 'project', ...JOBS[name] }) });
    return sortie('run', `../${name}.yaml`, ...flags);
  };
  const started = async (name: string) => {
    const queued = await run(name, '--detach');
    await until(async () => (await user.sortie(['logs', name])).stdout, `${name} to start`);
    return queued.slurmIds[0];
  };

  // Slurm takes a while to notice a time limit, so the others run meanwhile.
  await lab.sh(`scontrol update job=${await started('timed-out')} EndTime=now+2`);
  const simple = ['plain', 'failed', 'ranks', 'sweep', 'pipeline', 'requeued', 'out-of-memory', 'builder', 'retried'];
  for (const name of [...simple, 'sharer', 'linked']) await run(name);
  await sortie('retry', 'retried');

  await started('cancelled');
  await run('never-started', '--detach');
  await sortie('cancel', 'cancelled', 'never-started');

  await sortie('up', 'allocation', '--cpus', '2', '--time', '10m');
  await sortie('exec', 'allocation', '--', 'sh', '-c', 'echo "made by exec" > notes');
  await sortie('run', '--in', 'allocation', '--name', 'inside', '--', 'sh', '-c', 'cat code.txt | tee copy');
  await sortie('down', 'allocation');
  await sortie('wait', 'timed-out', 'cancelled', 'never-started', 'allocation');

  const { slurmIds } = await run('unseen', '--detach');
  await lab.sh(`scontrol release ${slurmIds[0]}`);
  await until(async () => (await lab.sh('squeue -h')).stdout === '', 'the queue to empty');
}

/** As on a login node, where the first cluster needs no SSH settings of this machine. */
async function writeConfig(user: User, commit: string) {
  const env = { SORTIE_CONFIG: `${user.home}/written.yaml` };
  for (const words of [
    ['lab', '--root', ROOT],
    ['spare', '--ssh', 'guest@login:22', '--preset', 'cedar', '--root', '$HOME/spare'],
  ]) {
    const { code, stderr } = await user.onLogin(['cluster', 'add', ...words, '--no-check'], { env });
    if (code !== 0) throw new Error(stderr);
  }
  await must('cp', [env.SORTIE_CONFIG, fixtureFile(commit, 'config.yaml')]);
}
