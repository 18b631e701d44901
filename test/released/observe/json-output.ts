// The fields that each command prints under --json.
import { sharedCluster } from '../../support/cluster.js';
import { newUser, type User, until } from '../../support/user.js';
import { cliOf } from '../releases.js';
import { fieldsOf } from './fields.js';

export async function observeJsonOutput(build: string) {
  const lab = await sharedCluster();
  const facts: string[] = [];
  const tours = [tourJob, tourSweepAndPipeline, tourAllocation, tourClusters].map(async (tour) => {
    const user = await newUser(lab, { cli: cliOf(build) });
    /** Runs a command, and files the fields of its answer under `label`. */
    const see = async (label: string, args = label.split(' ')) => {
      const answer = await user.json(args);
      if (answer.error && label !== 'error') throw new Error(`sortie ${args.join(' ')}: ${answer.error.message}`);
      facts.push(...fieldsOf(label, withoutOthersJobs(answer)));
      return answer;
    };
    /** The same for a command that stays: its first JSON value counts. */
    const seeFirst = async (label: string, args = label.split(' ')) => {
      const command = user.start([...args, '--json']);
      const answer = await until(() => firstJson(command.stdout), `the answer of ${label}`);
      facts.push(...fieldsOf(label, withoutOthersJobs(answer)));
      command.kill('SIGINT');
      await command.ended;
    };
    await tour(user, { see, seeFirst });
  });
  await Promise.all(tours);
  return facts;
}

/** The first JSON value of an output, once it is whole. It may span lines. */
function firstJson(output: string) {
  const lines = output.split('\n').slice(0, -1);
  const last = lines.findIndex((line) => /^\S/.test(line) && /[\]}]$/.test(line));
  return last >= 0 && JSON.parse(lines.slice(0, last + 1).join('\n'));
}

/** Other tests' jobs on the shared cluster come and go. */
function withoutOthersJobs(answer) {
  return Array.isArray(answer) ? answer.filter(({ kind }) => kind !== 'foreign') : answer;
}

async function tourJob(user: User, { see, seeFirst }) {
  const run = 'echo made > out; echo trying; sleep 1; [ $SORTIE_ATTEMPT = 2 ]';
  user.write({ 'sortie.yaml': JSON.stringify({ name: 'job', time: '5m', experiment: 'tour', key: 'first', run }) });
  await see('run --dry-run');
  const { id } = await see('run');
  await see('status job');
  await see('retry job');
  await see('wait job');
  await see('pull job --list');
  await see('pull job');
  await see('cp', ['cp', 'sortie.yaml', `:${user.root}/copy.yaml`]);
  await see('ls');
  await seeFirst('ls --watch');
  await see('rm job --dry-run', ['rm', id, '--dry-run']);
  await see('rm job', ['rm', id]);
  await see('error', ['status', 'no-such-run']);
}

async function tourSweepAndPipeline(user: User, { see }) {
  const train = {
    sweep: { n: [1, 2] },
    run: 'if [ $n = 1 ]; then echo \'{"loss": 1}\'; else echo text; fi > $SORTIE_RESULT',
  };
  user.write({ 'flow.yaml': JSON.stringify({ jobs: { train } }) });
  await see('run --dry-run pipeline', ['run', '--dry-run', 'flow.yaml']);
  await see('run pipeline', ['run', 'flow.yaml']);
  await see('status sweep', ['status', 'train']);
  await see('results train');
  const held = await see('run --detach', ['run', '--detach', '--sbatch', 'hold', '--', 'true']);
  await see('cancel held', ['cancel', held.id]);
}

async function tourAllocation(user: User, { see, seeFirst }) {
  const server = { port: 'auto', run: 'exec python3 -m http.server --bind $SORTIE_BIND $SORTIE_PORT' };
  user.write({ 'servers.yaml': JSON.stringify({ time: '10m', partition: 'gpu', groups: { server } }) });
  const { groups, nodes } = await see('up', ['up', 'dev', 'servers.yaml']);
  await see('exec', ['exec', 'dev', '--', 'true']);
  await see('exec --login', ['exec', '--login', '--', 'true']);
  await see('ssh-config dev');
  await seeFirst('forward', ['forward', 'dev', String(groups.server[0].port)]);
  await see('nodes NODE', ['nodes', nodes[0]]);
  await see('down dev');
}

async function tourClusters(user: User, { see, seeFirst }) {
  await see('gpus');
  await see('nodes');
  await see('partitions');
  await see('cluster check');
  await see('cluster login');
  await see('cluster ls');
  await seeFirst('dashboard --no-open');
  await see('cluster logout');
  await see('cluster add', ['cluster', 'add', 'spare', '--ssh', 'spare', '--root', 'runs', '--no-check']);
  await see('cluster rm spare');
  user.write({ 'job.sh': '#!/bin/bash\n#SBATCH --time=5\ntrue\n', 'requirements.txt': '' });
  await see('convert job.sh');
  await see('init');
  await see('sandbox up');
  await see('sandbox status');
  await see('sandbox down');
}
