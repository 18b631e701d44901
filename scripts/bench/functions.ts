// Python functions: sortie from the laptop, and its peers on the login node. functions.py has the programs.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { TestCluster } from '../../test/support/cluster.js';
import { runProcess } from '../../test/support/process.js';
import { condaEnvironment } from '../../test/support/programs.js';
import { installWheel } from '../../test/support/python-tools.js';
import { repository } from '../../test/support/repository.js';
import { until } from '../../test/support/until.js';
import { benchUser } from './bench-user.js';
import { heading, median, report } from './measure.js';

const PROGRAM = join(repository, 'scripts/bench/functions.py');
const PACKAGES = ['python=3.12', 'pip', 'cloudpickle', 'submitit', 'dask-jobqueue', 'parsl'];
const REPEATS = 3;

export async function functions(lab: TestCluster, installed) {
  heading('Python functions');
  const tools = await condaEnvironment('bench-functions', PACKAGES);
  const user = await benchUser(lab, installed);
  const { bin } = installWheel(tools, user.home);
  const peersFolder = mkdtempSync(join(lab.home, 'peers-'));

  const onLaptop = (way: string, count: number) =>
    runProcess(join(bin, 'python'), [PROGRAM, way, `${count}`], { cwd: user.project, env: user.env });
  const onLogin = (way: string, count: number) => {
    const script = 'cd "$1" && PATH=$2:$PATH python "${@:3}"';
    const words = ['bash', '--norc', '-c', script, 'bash', peersFolder, join(tools, 'bin'), PROGRAM, way, `${count}`];
    return runProcess(...lab.commandOn('login', words));
  };
  /** The seconds of each way, by turns and after one small warm-up run each. */
  async function measure(count: number, ways: string[]) {
    const times = ways.map((): number[] => []);
    for (let repeat = -1; repeat < REPEATS; repeat++) {
      for (const [at, way] of ways.entries()) {
        const run = way.startsWith('sortie') ? onLaptop : onLogin;
        const { code, stdout, stderr } = await run(way, repeat < 0 ? 4 : count);
        if (code !== 0) throw new Error(`${way} exited ${code}: ${stderr}`);
        // submitit logs to stdout.
        if (repeat >= 0) times[at].push(Number(stdout.trim().split('\n').at(-1)));
        await until(async () => (await lab.sh('squeue -h')).stdout === '', 'the queue to empty');
      }
    }
    return times;
  }

  const [packed, dask, parsl] = await measure(5000, ['sortie_packed', 'with_dask', 'with_parsl']);
  const [faster, slower] = [
    { baseline: 'dask-jobqueue', times: dask },
    { baseline: 'Parsl', times: parsl },
  ].sort((a, b) => median(a.times) - median(b.times));
  const work = '`map` of 5,000 empty calls on 4 slots';
  report({ work, baseline: faster.baseline, target: 0.5 }, packed, faster.times);
  report({ work, baseline: slower.baseline }, packed, slower.times);

  const [jobs, submitit] = await measure(200, ['sortie_jobs', 'with_submitit']);
  report({ work: '`map` of 200 calls as 200 jobs', baseline: 'submitit', target: 0.75 }, jobs, submitit);
}
