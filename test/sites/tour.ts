// One tour of the product with the CLI, which every site takes. It reads the cluster's files only through sortie and
// `lab.sh`, because a virtual machine's home folder cannot be seen from outside.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { TestCluster } from '../support/cluster.js';
import { type User, until } from '../support/user.js';

interface TourOptions {
  /** Runs before each of sortie's commands, unless another is still running. */
  beforeCommand?: () => Promise<unknown>;
  /** Before Slurm 22.05, a GPU belongs to one step of a job at a time. */
  stepsShareGpus?: boolean;
}

/** A command that hangs is killed, so that its output is shown and it holds up no later test. */
const COMMAND_LIMIT_MS = 90_000;
const AWKWARD_TEXT = `two  words, 'quotes' "too", $HOME \\ é`;
const sortedLines = (text: string) => text.split('\n').slice(0, -1).sort();

/** Declares the tour's tests. They run in order, and share the user's project and connection. */
export function tour(lab: TestCluster, user: User, { beforeCommand, stepsShareGpus = true }: TourOptions = {}) {
  let isExecRunning = false;

  async function runCommand(args: string[], input = '') {
    if (!isExecRunning) await beforeCommand?.();
    const command = user.start(args, { input });
    const limit = setTimeout(() => command.kill('SIGKILL'), COMMAND_LIMIT_MS);
    return command.ended.finally(() => clearTimeout(limit));
  }

  /** Runs a command, checks its exit code, and returns its output. */
  async function sortie(args: string[], { code = 0, input = '' } = {}) {
    const ended = await runCommand(args, input);
    expect(ended.code ?? 'no end', `sortie ${args.join(' ')}\n${ended.stdout}${ended.stderr}`).toBe(code);
    return ended.stdout;
  }
  const json = async ([command, ...args]: string[]) => JSON.parse(await sortie([command, '--json', ...args]));
  const status = async (ref: string) => (await json(['status', ref]))[0];
  const untilLogged = (ref: string) => until(() => sortie(['logs', ref]), `${ref} to print`);
  const hasProcess = async (node: string, command: string) =>
    (await lab.sh(`pgrep -fx '${command}'`, { node })).code === 0;

  /** For a run that prints its node's name, and then runs `command`. */
  async function cancelWithItsProcess(id: string, command: string) {
    const node = (await untilLogged(id)).trim();
    await until(() => hasProcess(node, command), 'the process to start');
    await sortie(['cancel', id]);
    await sortie(['wait', id], { code: 130 });
    await until(async () => !(await hasProcess(node, command)), 'the process to end');
  }

  describe('the tour', { timeout: 240_000 }, () => {
    test('a job gets its files, arguments, variables and GPU, and gives its output and exit code', async () => {
      user.write({
        'data/in put': 'shipped\n',
        'job.sh': 'cat "data/in put"; echo "$1|$NOTE|$CUDA_VISIBLE_DEVICES"; exit 3',
      });
      const flags = ['-J', 'job', '--gpus', 'v100:1', '-e', `NOTE=${AWKWARD_TEXT}`];
      const output = await sortie(['run', ...flags, '--', 'bash', 'job.sh', AWKWARD_TEXT], { code: 3 });
      const [file, words] = output.split('\n');
      // With limits on devices, a job's GPUs are numbered from 0.
      const gpu = expect.stringMatching(/^[02]$/);
      expect([file, ...words.split('|')]).toEqual(['shipped', AWKWARD_TEXT, AWKWARD_TEXT, gpu]);
      expect(await sortie(['logs', 'job'])).toBe(`${file}\n${words}\n`);
      expect(await status('job')).toMatchObject({ state: 'failed', exitCode: 3, nodes: ['gpu02'] });
    });

    test('ranks run on two nodes, each with its own number and log', async () => {
      const script = 'echo "$SORTIE_RANK $SORTIE_NODE_RANK $(hostname)"';
      const output = await sortie(['run', '-J', 'ranks', '-N', '2', '--ranks', '2', '--', 'bash', '-c', script]);
      const { state, nodes } = await status('ranks');
      expect([state, new Set(nodes).size]).toEqual(['completed', 2]);
      const lines = [0, 0, 1, 1].map((node, rank) => `${rank} ${node} ${nodes[node]}`);
      expect(sortedLines(output)).toEqual(lines.map((line, rank) => `[${rank}] ${line}`));
      expect(await sortie(['logs', 'ranks', '--rank', '3'])).toBe(`${lines[3]}\n`);
    });

    test("a sweep runs its setup once, fills in each task's values, and tabulates the results", async () => {
      user.write({
        'task.sh': 'echo "$1 $(cat built)"; echo "{\\"square\\": $((x * x))}" >"$SORTIE_RESULT"',
        'sweep.yaml': 'name: sweep\nsweep: {x: [3, 1, 2]}\nsetup: echo once >>built\nrun: [bash, task.sh, "x={x}"]\n',
      });
      const output = await sortie(['run', 'sweep.yaml']);
      expect(sortedLines(output)).toEqual(['[task 0] x=3 once', '[task 1] x=1 once', '[task 2] x=2 once']);
      expect(await json(['results', 'sweep', '--sort', 'square'])).toMatchObject(
        [1, 2, 3].map((x) => ({ state: 'completed', params: { x: String(x) }, result: { square: x * x } })),
      );
    });

    test('workers run a sweep, and leave no job in the queue', async () => {
      user.write({ 'packed.sh': 'echo "x=$1"; echo "{\\"square\\": $((x * x))}" >"$SORTIE_RESULT"' });
      const size = ['-J', 'packed', '--sweep', 'x=1,2,3', '--workers', '2', '--folder', 'shared'];
      const output = await sortie(['run', ...size, '--', 'bash', 'packed.sh', '{x}']);
      expect(sortedLines(output)).toEqual(['[task 0] x=1', '[task 1] x=2', '[task 2] x=3']);
      expect(await json(['results', 'packed'])).toMatchObject([1, 4, 9].map((square) => ({ result: { square } })));
      await until(async () => (await lab.sh('squeue -h -n packed')).stdout === '', 'the workers to go');
    });

    test('a failed job is retried by itself and then by hand, and keeps its files', async () => {
      user.write({ 'flaky.sh': 'echo "$SORTIE_ATTEMPT" >>attempts; paste -s attempts; exit 42' });
      const flags = ['-J', 'flaky', '--retry', '2', '--retry-on', '42'];
      expect(await sortie(['run', ...flags, '--', 'bash', 'flaky.sh'], { code: 42 })).toBe('1\n1\t2\n');
      user.write({ 'flaky.sh': 'echo "mended $SORTIE_ATTEMPT"; paste -s attempts' });
      expect(await sortie(['retry', 'flaky', '--sync'])).toBe('mended 3\n1\t2\n');
      const attempts = [{ exitCode: 42 }, { exitCode: 42 }, { exitCode: 0 }];
      expect(await status('flaky')).toMatchObject({ state: 'completed', attempt: 3, attempts });
    });

    describe('an allocation', () => {
      let nodes: string[];

      test('is held by `up`', async () => {
        user.write({ version: 'one\n', doomed: '' });
        const held = await json(['up', 'dev', '-N', '2', '-c', '2', '--gpus', '1', '--memory', '512M']);
        ({ nodes } = held);
        expect(held).toMatchObject({ state: 'running', nodes: ['gpu01', 'gpu02'] });
        expect((await lab.sh(`squeue -hj ${held.slurmIds[0]} -o '%T %N'`)).stdout).toBe('RUNNING gpu[01-02]\n');
      });

      test("gives `exec` the command's input, output and exit code", async () => {
        const command = ['bash', '-c', 'hostname; cat version -; exit 5'];
        const output = await sortie(['exec', 'dev', '--', ...command], { code: 5, input: 'typed\n' });
        expect(output).toBe(`${nodes[0]}\none\ntyped\n`);
      });

      test('shows `exec` an edit, a new file and a deletion on every node', async () => {
        const script =
          'echo $(cat version) $(cat added/file 2>/dev/null || echo absent) $([ -e doomed ] && echo doomed)';
        const look = async () => sortedLines(await sortie(['exec', 'dev', '--all', '--', 'bash', '-c', script]));
        // This first look also fills each node's caches.
        expect(await look()).toEqual(nodes.map((node) => `[${node}] one absent doomed`));
        user.write({ version: 'two\n', 'added/file': 'new\n' });
        rmSync(join(user.project, 'doomed'));
        expect(await look()).toEqual(nodes.map((node) => `[${node}] two new`));
      });

      test('runs `run --in` with the code as it is then', async () => {
        for (const version of ['three', 'four']) {
          user.write({ version: `${version}\n` });
          const command = ['bash', '-c', 'echo $(cat version) $CUDA_VISIBLE_DEVICES; exit 4'];
          const output = await sortie(['run', '--in', 'dev', '--gpus', '1', '--', ...command], { code: 4 });
          expect(output).toBe(`${version} 0\n`);
        }
      });

      /** Starts an `exec`, and returns a function that ends it. */
      async function startExec() {
        const exec = user.start(['exec', 'dev', '--', 'bash', '-c', 'echo ready; cat']);
        isExecRunning = true;
        onTestFinished(async () => {
          exec.stdin.end();
          await exec.ended;
          isExecRunning = false;
        });
        await until(() => exec.stdout || exec.child.exitCode !== null, 'the first exec to start');
        return async () => {
          exec.stdin.end('last\n');
          expect(await exec.ended).toMatchObject({ code: 0, stdout: 'ready\nlast\n' });
        };
      }
      const onEveryGpu = ['--in', 'dev', '-N', '2', '--gpus', '1', '--', 'hostname'];
      const hostsByRank = () => nodes.map((node, rank) => `[${rank}] ${node}`);

      if (stepsShareGpus) {
        test('takes another `exec` and a `run --in` while an `exec` runs', async () => {
          const endExec = await startExec();
          expect(await sortie(['exec', 'dev', '--', 'echo', 'second'])).toBe('second\n');
          expect(sortedLines(await sortie(['run', ...onEveryGpu]))).toEqual(hostsByRank());
          await endExec();
        });
      } else {
        test('says what another `exec` needs while an `exec` has the GPU, and queues a `run --in`', async () => {
          const endExec = await startExec();
          const second = await runCommand(['exec', 'dev', '--', 'echo', 'second']);
          expect(second).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('Slurm 22.05') });
          const { id } = await json(['run', '-d', ...onEveryGpu]);
          await endExec();
          await sortie(['wait', id]);
          expect(sortedLines(await sortie(['logs', id]))).toEqual(hostsByRank());
        });
      }

      test('lets a run inside be cancelled', async () => {
        const { id } = await json(['run', '-d', '--in', 'dev', '--', 'bash', '-c', 'hostname; sleep 601; true']);
        await cancelWithItsProcess(id, 'sleep 601');
        expect(await json(['status', id, 'dev'])).toMatchObject([{ state: 'cancelled' }, { state: 'running' }]);
      });

      test('is released by `down`', async () => {
        await sortie(['down', 'dev']);
        await until(async () => (await lab.sh('sinfo -h -p gpu -o %t')).stdout === 'idle\n', 'the nodes to be free');
      });
    });

    test('cancel ends a running job and its processes', async () => {
      const { id } = await json(['run', '-d', '-J', 'doomed', '--', 'bash', '-c', 'hostname; sleep 602; true']);
      await cancelWithItsProcess(id, 'sleep 602');
      expect(await status(id)).toMatchObject({ state: 'cancelled' });
    });

    test('pull fetches exactly what a job made, once', async () => {
      const bytes = randomBytes(300_000);
      user.write({ 'input.bin': bytes });
      await sortie(['run', '-J', 'maker', '--', 'bash', '-c', 'mkdir out; cat input.bin input.bin >"out/twice é.bin"']);
      const folder = join(user.home, 'pulled');
      await sortie(['pull', 'maker', '--to', folder]);
      expect(readdirSync(folder, { recursive: true }).sort()).toEqual(['.gitignore', 'out', 'out/twice é.bin']);
      expect(readFileSync(join(folder, 'out/twice é.bin')).equals(Buffer.concat([bytes, bytes]))).toBe(true);
      expect(await json(['pull', 'maker', '--to', folder])).toMatchObject({ files: [], unchanged: 1 });
    });

    test('ls lists the runs with their states', async () => {
      const states = Object.fromEntries((await json(['ls'])).map(({ name, state }) => [name, state]));
      const completed = { ranks: 'completed', sweep: 'completed', flaky: 'completed', maker: 'completed' };
      expect(states).toMatchObject({ ...completed, job: 'failed', doomed: 'cancelled' });
    });
  });
}
