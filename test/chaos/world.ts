// One user with two laptops, the steps that they and the site can take, and a record of it all that sortie never sees.
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { startLoginNode } from '../faults/login-node.js';
import { writeFiles } from '../remote/store.js';
import { type TestCluster, until } from '../support/cluster.js';

export const MAX_JOB_ID = 90;
export const DECOY_FILES = ['envs/torch/lib.so', 'images/cat.png', 'packs/notes.tgz', 'runs/exp-resnet/loss.csv'];

/** Arguments: the unit's name, its exit code, and whether it waits for the end of the sequence. */
const program = (folder: string) => `unit=$1\${SORTIE_TASK:+.$SORTIE_TASK}
log() { echo "$1 $unit $2" >>${folder}/ledger; }
trap 'log term; exit 143' TERM
log begin "$WHO"
[ "$TOKEN" = sesame ] || log lacks secret
[ -z "$SORTIE_TASK" ] || [ -n "$n" ] || log lacks parameter
# A retry lasts longer than the slow rm that may cross it.
[ -z "$WHO" ] || sleep 4
until [ "$3" = false ] || [ -e ${folder}/end ]; do sleep 0.5; done
[ -e "$SORTIE_PROJECT/job.sh" ] || log lacks folder
log end "$2 $SLURM_JOB_ID.\${SLURM_RESTART_COUNT:-0}"
exit "$2"`;

export type World = Awaited<ReturnType<typeof newWorld>>;

/** All its jobs run on `node`, so that it can preempt them without disturbing other worlds. */
export async function newWorld(lab: TestCluster, node: string) {
  const login = await startLoginNode(lab);
  const clients = [login, await login.laptop()];
  for (const client of clients) client.write({ 'job.sh': program(login.folder) });
  // A slow file system gives a retry the time to cross an `rm`.
  login.wrap('mv', '[[ $* != */removed.* ]] || sleep 2');

  /** `history` has what was done to a run and what was seen of it, in order. */
  const runs = [];
  const decoyJobs: string[] = [];
  const complaints: string[] = [];
  const env = { TOKEN: 'sesame' };
  const ledger = () => login.lines('ledger').map((line) => line.split(' '));
  const folderOf = (id: string) => join(login.store, 'runs', id);
  const idsOf = (run) => [run.id, ...run.partIds];
  const note = (run, what: string, more = {}) => run.history.push({ what, ledgerAt: ledger().length, ...more });

  async function sortie(client: number, args: string[]) {
    const { code, stdout, stderr } = await clients[client].sortie([...args, '--json'], { env });
    if (/^\s+at .*:\d+|\(node:\d+\)/m.test(stderr + stdout)) complaints.push(`${args}: ${stderr}${stdout}`);
    const answer = JSON.parse(stdout);
    if (['internal', 'cluster_error'].includes(answer.error?.code)) complaints.push(`${args}: ${stdout}`);
    return { ok: code === 0, answer, stderr };
  }

  async function look(client: number) {
    const { answer } = await sortie(client, ['ls', '--all']);
    for (const run of runs) note(run, 'seen', { status: answer.find(({ id }) => id === run.id) });
    return answer.filter(({ kind }) => kind !== 'foreign');
  }

  /** The run's jobs that Slurm has now, found without sortie. */
  async function jobsOf(run, states: string): Promise<string[]> {
    const rows = (await lab.sh(`squeue -h -r -t ${states} -o '%i %Z'`)).stdout.split('\n');
    return rows.flatMap((row) => (idsOf(run).some((id) => row.endsWith(`/${id}`)) ? row.split(' ')[0] : []));
  }

  /** Notes which attempts Slurm has given up for a requeue, each as `JOB.RESTARTS`. */
  async function noteAbandonedAttempts() {
    const rows = (await lab.sh("squeue -h -r -O 'JobID:0 ,RestartCnt:0 ,WorkDir:0'")).stdout.split('\n');
    for (const [job, restarts, folder] of rows.map((row) => row.split(' '))) {
      const run = runs.find((each) => idsOf(each).some((id) => folder?.endsWith(`/${id}`)));
      if (run && Number(restarts) > 0) note(run, 'abandoned', { attempt: `${job}.${Number(restarts) - 1}` });
    }
  }

  async function submit(client: number, kind: string, { exitCode, waits }) {
    const name = `r${runs.length}`;
    const command = (unit: string) => ['bash', 'job.sh', unit, `${exitCode}`, `${waits}`];
    const shapes = {
      job: { units: [name], job: { run: command(name) } },
      sweep: {
        units: [0, 1, 2].map((task) => `${name}.${task}`),
        job: { sweep: { n: [1, 2, 3] }, run: command(name) },
      },
      pipeline: {
        units: [`${name}a`, `${name}b`],
        job: { jobs: { a: { run: command(`${name}a`) }, b: { run: command(`${name}b`), after: 'a' } } },
      },
    };
    const place = { partition: 'scavenge', memory: '100M', sbatch: { nodelist: node } };
    clients[client].write({ 'job.yaml': JSON.stringify({ name, secrets: ['TOKEN'], ...place, ...shapes[kind].job }) });
    const { answer } = await sortie(client, ['run', '-d', 'job.yaml']);
    if (answer.error) throw new Error(answer.error.message);
    const partIds = Object.values(answer.jobs ?? {}).map(({ id }) => id);
    const { id, slurmIds } = answer;
    runs.push({ id, partIds, slurmIds, kind, exitCode, waits, units: shapes[kind].units, history: [] });
    // A store of the first release may hold the user's own files too.
    if (runs.length === 1) writeFiles(login.store, Object.fromEntries(DECOY_FILES.map((path) => [path, 'mine'])));
  }

  async function retry(client: number, run, who: string) {
    note(run, 'retrying');
    const { ok, answer } = await sortie(client, ['retry', run.id, '-d', '--env', `WHO=${who}`]);
    if (!ok) return;
    note(run, 'retried', { who });
    run.slurmIds.push(...answer.slurmIds);
  }

  async function remove(client: number, run) {
    note(run, 'removing');
    if ((await sortie(client, ['rm', run.id])).ok) note(run, 'removed');
  }

  let retries = 0;
  const steps = {
    job: (client, _, draw) => submit(client, 'job', draw),
    sweep: (client, _, draw) => submit(client, 'sweep', draw),
    pipeline: (client, _, draw) => submit(client, 'pipeline', draw),
    retry: (client, run) => retry(client, run, `w${++retries}`),
    rm: remove,
    twoRetries: (_, run) => Promise.all([0, 1].map((client) => retry(client, run, `w${++retries}`))),
    retryAndRm: (client, run) => Promise.all([remove(client, run), retry(1 - client, run, `w${++retries}`)]),

    async cancel(client, run) {
      note(run, 'cancelling');
      const { ok } = await sortie(client, ['cancel', run.id]);
      await until(async () => !ok || (await jobsOf(run, 'running,completing')).length === 0, `${run.id} to stop`);
      if (ok) note(run, 'cancelled');
    },

    async requeue(_, run) {
      const [job] = await jobsOf(run, 'running');
      if (!job) return;
      note(run, 'requeued');
      await lab.sh(`scontrol requeue ${job}`);
      await noteAbandonedAttempts();
    },

    async preempt() {
      for (const run of runs) note(run, 'requeued');
      await lab.sh(`srun -p main -w ${node} --exclusive true`);
      await noteAbandonedAttempts();
    },

    /** Decoy jobs get the ids that the run has had. `--test-only` uses up an id, and says which. */
    async wrap(_, run) {
      const isForgotten = async (id) => (await lab.sh(`squeue -h -t all -j ${id}`)).stdout === '';
      if ((await jobsOf(run, 'pending,running')).length > 0) return;
      const isDecoy = async (id) => !(await lab.sh(`squeue -h -t all -j ${id} -o %Z`)).stdout.includes(login.store);
      for (const id of run.slurmIds)
        await until(async () => (await isForgotten(id)) || isDecoy(id), `${id} to go`, 25_000).catch(() => {});
      const { stdout } = await lab.sh(`for _ in {1..${MAX_JOB_ID}}; do
        [[ $(sbatch --test-only --wrap true 2>&1) =~ Job\\ ([0-9]+) ]] && next=$((BASH_REMATCH[1] + 1))
        while [[ " ${run.slurmIds.join(' ')} " == *" $next "* ]]; do
          next=$(sbatch --parsable --hold -J decoy -o /dev/null --wrap true) && echo $((next++))
        done
      done`);
      decoyJobs.push(...stdout.split('\n').filter(Boolean));
    },

    /** A failed pipeline's second job is cancelled by Slurm and soon forgotten, which frees its id before the retry. */
    async failWrapAndRetry(client) {
      await submit(client, 'pipeline', { exitCode: 3, waits: false });
      const run = runs.at(-1);
      await until(async () => (await jobsOf(run, 'pending,running')).length === 0, `${run.id} to fail`);
      await steps.wrap(client, run);
      await steps.retry(client, run);
    },

    /** Takes some of sortie's files, and none of the job's. */
    async purge(_, run, { mask }) {
      note(run, 'purged');
      const files: string[] = [];
      for (const id of idsOf(run)) {
        // Unlike readdirSync, find goes on when a job renames or deletes a folder meanwhile.
        const inFolder = (await lab.sh(`find ${folderOf(id)} -mindepth 1`)).stdout.split('\n').filter(Boolean);
        files.push(join(login.store, 'live', id), ...inFolder.sort());
      }
      const isRecord = (path) =>
        !/\/(work|incoming)\//.test(path) && statSync(path, { throwIfNoEntry: false })?.isFile();
      for (const [at, path] of [join(login.store, 'index'), ...files].filter(isRecord).entries()) {
        if ((mask >> (at % 30)) & 1) rmSync(path, { force: true });
      }
    },
  };

  return {
    ...{ login, runs, decoyJobs, complaints, ledger, folderOf, idsOf, sortie, look, jobsOf },

    /** Takes a step, and then has the other laptop look. */
    async take({ step, client, target, ...draw }) {
      const present = runs.filter(({ history }) => !history.some(({ what }) => what === 'removed'));
      if (present.length === 0 && !['job', 'sweep', 'pipeline'].includes(step)) return;
      await steps[step](client, present[target % present.length], draw);
      await look(1 - client);
    },
  };
}
