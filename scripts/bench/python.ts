// What the Python package adds to the time of the TypeScript library and of the npm CLI.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { TestCluster } from '../../test/support/cluster.js';
import { must } from '../../test/support/package.js';
import { condaEnvironment } from '../../test/support/programs.js';
import { installWheel } from '../../test/support/python-tools.js';
import { repository } from '../../test/support/repository.js';
import { benchUser } from './bench-user.js';
import { figure, heading, median, quietly, report, seconds } from './measure.js';
import { startScheduling, stopScheduling } from './speed.js';

const REPEATS = 31;
/** For each line on stdin, it submits a job and prints how many seconds that took. */
const SUBMITTER = `
import sortie, sys, time
with sortie.connect() as cluster:
    for _ in sys.stdin:
        began = time.perf_counter()
        cluster.submit(run=["true"])
        print(time.perf_counter() - began, flush=True)
`;

type Timed = () => Promise<number>;

export async function python(lab: TestCluster, installed) {
  heading('The Python package');
  const user = await benchUser(lab, installed);
  await must(process.execPath, [join(repository, 'scripts/build.mjs'), '--no-types']);
  const { bin } = installWheel(
    await condaEnvironment('bench-python', ['python=3.12', 'pip', 'cloudpickle']),
    user.home,
  );
  const options = { cwd: user.project, env: user.env };
  const program =
    (...words: string[]) =>
    () =>
      seconds(() => quietly(words, options));

  await stopScheduling(lab);
  const cluster = await user.library();
  const submitter = spawn(join(bin, 'python'), ['-c', SUBMITTER], { ...options, stdio: ['pipe', 'pipe', 'inherit'] });
  const answers = createInterface({ input: submitter.stdout })[Symbol.asyncIterator]();
  const fromPython = async () => {
    submitter.stdin.write('\n');
    const { value, done } = await answers.next();
    if (done) throw new Error('The Python program has ended. Its error is above.');
    return Number(value);
  };
  const fromNode = () => seconds(() => cluster.submit({ run: ['true'] }, { cwd: user.project }));
  await compare('`cluster.submit` on an open client', fromPython, 'The TypeScript library', fromNode, 5);
  submitter.stdin.end();
  await Promise.all([once(submitter, 'exit'), cluster.close()]);
  await startScheduling(lab);

  const [ofWheel, ofNpm] = [join(bin, 'sortie'), installed.command].map((command) => program(command, '--help'));
  await compare("The wheel's `sortie --help`", ofWheel, 'The npm one', ofNpm, 20);
  const source = (text: string) => program(join(bin, 'python'), '-c', text);
  await compare('`import sortie`', source('import sortie'), '`python -c pass`', source('pass'), 50);
  await compare('`from sortie import connect`', source('from sortie import connect'), 'the same', source('pass'));
}

/** Times the two alternately, after one warm-up run each. The target is for their difference. */
async function compare(work: string, ours: Timed, baseline: string, theirs: Timed, targetMs?: number) {
  const times: number[][] = [[], []];
  for (let repeat = -1; repeat < REPEATS; repeat++) {
    for (const [side, timed] of [ours, theirs].entries()) {
      const took = await timed();
      if (repeat >= 0) times[side].push(took);
    }
  }
  report({ work, baseline }, times[0], times[1]);
  figure('The difference', (median(times[0]) - median(times[1])) * 1000, 'ms', targetMs);
}
