// Extending where Slurm does not take the new tasks at once, or at all.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { limitSubmittedJobs, untilQueueIsEmpty } from '../faults/controller.js';
import { startCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await startCluster({ accounting: true });

test('a refused extension changes nothing, and the same one can follow', async () => {
  const user = await newUser(lab);
  const [go, refuse] = [`${user.root}.go`, `${user.root}.refuse`];
  const complaint = 'sbatch: error: Batch job submission failed: Access/permission denied';
  lab.wrap(
    'sbatch',
    `[[ -e ${refuse} && $* == *runs/merge-* ]] && { echo '${complaint}' >&2; exit 1; }; exec "$REAL" "$@"`,
  );
  const jobs = {
    align: { sweep: 'a.csv', run: `until [ -e ${go} ]; do sleep 0.2; done; echo $reads > out` },
    merge: { after: 'align', links: { all: { run: 'align' } }, run: 'cat all/*/out' },
  };
  user.write({ 'sortie.yaml': JSON.stringify({ name: 'flow', taskId: 's', jobs }), 'a.csv': 's,reads\na,1\n' });
  await user.sortie(['run', '-d']);
  user.write({ 'a.csv': 's,reads\na,2\nb,3\n' });
  writeFileSync(refuse, '');
  expect(await user.sortie(['extend', 'flow'])).toMatchObject({ code: 2 });
  writeFileSync(go, '');
  expect(await user.sortie(['wait', 'flow'])).toMatchObject({ code: 0 });
  expect((await user.sortie(['logs', 'merge'])).stdout).toBe('1\n');

  lab.wrap('sbatch', 'exec "$REAL" "$@"');
  expect(await user.sortie(['extend', 'flow'])).toMatchObject({ code: 0, stdout: '[merge] 2\n[merge] 3\n' });
});

test('when the sweep fills the queue, its tasks queue the new ones and the gathering job, with no client', async () => {
  await untilQueueIsEmpty(lab);
  await limitSubmittedJobs(lab, 5);
  const user = await newUser(lab);
  const [go, ran, gathered] = ['go', 'ran', 'gathered'].map((name) => `${user.root}.${name}`);
  const jobs = {
    work: { sweep: { n: 'range(0,4)' }, run: `until [ -e ${go} ]; do sleep 0.2; done; echo $n >> ${ran}` },
    gather: { after: 'work', run: `sort -n ${ran} >> ${gathered}` },
  };
  user.write({ 'sortie.yaml': JSON.stringify({ name: 'flow', memory: '50M', jobs }) });
  await user.sortie(['run', '-d']);
  expect(await user.sortie(['extend', 'flow', '--sweep', 'n=range(0,9)', '-d'])).toMatchObject({ code: 0 });
  writeFileSync(go, '');
  await until(() => existsSync(gathered), 'the gathering job');
  expect(await user.sortie(['wait', 'flow'])).toMatchObject({ code: 0 });
  expect(readFileSync(gathered, 'utf8')).toBe('0\n1\n2\n3\n4\n5\n6\n7\n8\n');
});
