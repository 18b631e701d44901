// Scripts of the kinds that universities' manuals teach, each submitted with sbatch and with `sortie run --here`.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser, until } from '../support/user.js';

const lab = await sharedCluster();
const scripts = join(import.meta.dirname, 'scripts');

/** By script: the options of both commands, the script's arguments, and a file that it must leave. */
const CASES: Record<string, { options?: string; args?: string; leaves: string }> = {
  'serial.slurm': { args: "one 'two words'", leaves: 'slurm-ID.out' },
  'array.slurm': { options: '--array=2,7', leaves: 'logs/lines_ID_007.err' },
  'mpi.sbatch': { options: '-n 3 --mem-per-cpu 30M', leaves: 'rank-2.txt' },
  'threads.slurm': { leaves: 'threads.err' },
  'gpu.job': { options: '--export=ALL,EPOCHS=3', leaves: `${lab.userName}.two words.out` },
  'scratch.slurm': { leaves: 'out-ID/count' },
  'chain.slurm': { leaves: 'step' },
  'steps.slurm': { leaves: 'logs/part-b' },
  'checkpoint.slurm': { leaves: 'checkpoint' },
  total: { options: '-o sum-%x.txt', args: '-n 1', leaves: 'sum-total.txt' },
};

/** Each file with its text, less what must differ: the folder's path and the ids of the jobs in it. */
function filesIn(folder: string, ids: string[]) {
  const id = new RegExp(`(?<=(slurm|lines|out|sbatch)[-_]|batch job )(${ids.join('|')})(?!\\d)`, 'g');
  const plain = (text: string) => text.replaceAll(folder, 'FOLDER').replace(id, 'ID');
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .map((path) => [plain(relative(folder, path)), plain(readFileSync(path, 'utf8'))])
    .sort();
}

test.concurrent.for(Object.keys(CASES))('%s leaves the same files both ways', async (script) => {
  const { options = '', args = '', leaves } = CASES[script];
  const user = await newUser(lab);
  const [plain, ours] = ['plain', 'ours'].map((name) => join(user.project, name));
  for (const folder of [plain, ours]) {
    const numbers = '30\n4\n100\n7\n15\n2\n61\n';
    user.write({ [`${folder}/rank-0.txt`]: 'of an earlier job\n' });
    user.write({ [`${folder}/numbers.txt`]: numbers, [`${folder}/logs/keep`]: '', [`${folder}/history.log`]: 'old\n' });
    cpSync(join(scripts, script), join(folder, script));
  }
  const submitted = await user.shellOnLogin(`set -e; export FROM_THE_SHELL=something
    cd plain; sbatch --parsable ${options} ${script} ${args}
    cd ../ours; sortie run --here --parsable ${options} ${script} -- ${args}`);
  expect(submitted).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\d+\n\d+\n$/) });

  // The listing is one moment's, and a job submits the next before it ends.
  const jobsOfUser = async () => {
    const { stdout } = await lab.sh(`squeue -ah -t all -O 'ArrayJobID:0 ,State:0 ,exit_code:0 ,WorkDir:0'`);
    const rows = stdout.split('\n').map((row) => row.split(' '));
    return rows.filter(([, , , folder]) => folder?.startsWith(user.project) || folder?.startsWith(user.root));
  };
  await until(async () => (await jobsOfUser()).every(([, state]) => /COMPLETED|FAILED/.test(state)), 'the jobs to end');
  const jobs = await jobsOfUser();
  const ids = jobs.map(([id]) => id);
  const endsOf = (id: string) => jobs.filter(([each]) => each === id).map(([, state, code]) => `${state} ${code}`);
  const [plainId, ourId] = submitted.stdout.split('\n');
  expect(filesIn(plain, ids).map(([name]) => name)).toContain(leaves);
  expect(filesIn(ours, ids)).toEqual(filesIn(plain, ids));
  expect(endsOf(ourId)).toEqual(endsOf(plainId));
});
