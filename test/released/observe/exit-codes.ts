// The exit code, and the error code under --json, in each situation. store.test.ts has those of ended runs.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sharedCluster } from '../../support/cluster.js';
import { newUser, until } from '../../support/user.js';
import { cliOf } from '../releases.js';

export async function observeExitCodes(build: string) {
  const lab = await sharedCluster();
  const user = await newUser(lab, { cli: cliOf(build) });
  const facts: string[] = [];
  const see = async (situation: string, args: string[], env = {}) => {
    const { code, stdout } = await user.sortie(['--json', ...args], { env });
    const { error } = JSON.parse(stdout);
    facts.push(`${situation}: exit ${code}${error ? `, error ${error.code}` : ''}`);
  };
  const withConfig = (config) => {
    user.write({ 'other-config.yaml': JSON.stringify(config) });
    return { SORTIE_CONFIG: join(user.project, 'other-config.yaml') };
  };

  user.write({ 'typo.yaml': 'run: "true"\nnodez: 2\n', '../large/data': 'x'.repeat(2_000_000) });
  await see('an unknown flag', ['ls', '--no-such-flag']);
  await see('an unknown job key', ['run', 'typo.yaml']);
  await see('an unknown config key', ['cluster', 'ls'], withConfig({ clusterz: {} }));
  await see('an unknown cluster', ['ls', '--on', 'nowhere']);
  await see('an unknown run', ['status', 'no-such-run']);
  await see('a project above --max-upload', ['run', '--workdir', '../large', '--max-upload', '1M', '--', 'true']);
  await see('a partition that Slurm lacks', ['run', '--partition', 'nowhere', '--', 'true']);
  const broken = withConfig({ clusters: { lab: { ssh: { ...lab.config.ssh, proxyCommand: 'false' } } } });
  await see('a connection that fails', ['status'], broken);
  await see('a cluster check that fails', ['cluster', 'check'], broken);

  await Promise.all([
    see('a job that succeeds', ['run', '--name', 'good', '--', 'true']),
    see('a job that exits 3', ['run', '--name', 'bad', '--', 'sh', '-c', 'exit 3']),
    see('a job killed by SIGSEGV', ['run', '--', 'sh', '-c', 'kill -SEGV $$']),
    see('a setup that fails on `up`', ['up', 'broken', '--setup', 'exit 4']),
    see('a command on the login node that exits 5', ['exec', '--login', '--', 'sh', '-c', 'exit 5']),
  ]);
  await see('waiting for a good and a bad run', ['wait', 'good', 'bad']);
  await see('exec in a run that has ended', ['exec', 'good', '--', 'true']);

  const held = ['run', '--detach', '--name', 'namesake', '--sbatch', 'hold', '--', 'true'];
  const { id } = await user.json(held);
  await user.json(held);
  await see('--timeout passes', ['wait', id, '--timeout', '1s']);
  await see('removing a live run', ['rm', id]);
  await see('cancelling by a name that two live runs share', ['cancel', 'namesake']);
  await see('cancelling a run', ['cancel', id]);
  await see('waiting for a cancelled run', ['wait', id]);

  const future = join(user.root, 'lab/runs/future-abcdef');
  mkdirSync(future);
  writeFileSync(join(future, 'run.json'), '{"format":999,"id":"future-abcdef","name":"future","kind":"job"}\n');
  await see('removing a run of a newer format', ['rm', 'future-abcdef']);

  const talk = ['run', '--', 'sh', '-c', 'while echo line; do sleep 0.2; done'];
  const [interrupted, unread] = [user.start(talk), user.start(talk)];
  await until(() => interrupted.stdout && unread.stdout, 'both jobs to print');
  interrupted.kill('SIGINT');
  unread.child.stdout.destroy();
  facts.push(`Ctrl-C: exit ${(await interrupted.ended).code}`);
  facts.push(`the reader of the output goes away: exit ${(await unread.ended).code}`);
  return facts;
}
