import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const linesOf = (text: string) => text.trimEnd().split('\n').sort();

describe.concurrent("a sweep's values", () => {
  test('reach the job as the dry run shows them, also after a retry', async () => {
    const user = await newUser(lab);
    user.write({ 'show.sh': 'echo "$optimizer_lr" "$(printf "<%s>" "$@")"; [ "$SORTIE_ATTEMPT" = 2 ]' });
    const sweep = ['--sweep', 'layers=[8,8],[16, 16]', '--sweep', 'optimizer.lr=0.1', '-e', 'optimizer_lr=9'];
    const args = [...sweep, '--', 'bash', 'show.sh', '{args}', '${layers}/{optimizer.lr}', '{LAYERS}'];
    const { runs } = await user.json(['run', '--dry-run', ...args]);
    expect(runs[0].firstTasks[1]).toEqual({
      index: 1,
      params: { layers: '[16, 16]', 'optimizer.lr': '0.1' },
      command: "bash show.sh 'layers=[16, 16]' optimizer.lr=0.1 '${layers}/0.1' '{LAYERS}'",
    });
    const expected = [
      '[task 0] 0.1 <layers=[8,8]><optimizer.lr=0.1><${layers}/0.1><{LAYERS}>',
      '[task 1] 0.1 <layers=[16, 16]><optimizer.lr=0.1><${layers}/0.1><{LAYERS}>',
    ];
    const { stdout, stderr } = await user.sortie(['run', ...args]);
    expect(linesOf(stdout)).toEqual(expected);
    expect(stderr).toContain('Did you mean {layers}?');
    expect(stderr).toContain("The sweep's value wins.");
    const retried = await user.sortie(['retry', 'show']);
    expect([retried.code, linesOf(retried.stdout)]).toEqual([0, expected]);
  });

  test('come from every row of a table whose header starts with #', async () => {
    const user = await newUser(lab);
    user.write({ 'samples.tsv': '#Sample ID\tfastq\ns1\ta.fq\ns2\tb.fq\n' });
    const command = ['sh', '-c', 'echo "$Sample_ID $0 $fastq"', '{Sample ID}'];
    const { stdout, stderr } = await user.sortie(['run', '--sweep-file', 'samples.tsv', '--', ...command]);
    expect(linesOf(stdout)).toEqual(['[task 0] s1 s1 a.fq', '[task 1] s2 s2 b.fq']);
    expect(stderr.match(/Read 2 rows with 2 columns/g)).toHaveLength(1);
    expect((await user.json(['results', 'sh']))[0].params).toEqual({ 'Sample ID': 's1', fastq: 'a.fq' });
  });

  test('are drawn again by the seed that status shows', async () => {
    const user = await newUser(lab);
    const search = ['--sweep', 'lr=loguniform(1e-4,1e-1)', '--samples', '2'];
    const { id } = await user.json(['run', '-d', ...search, '--', 'true']);
    const [, seed] = /--sample-seed (\d+)/.exec((await user.sortie(['status', id])).stdout);
    const [{ tasks }] = await user.json(['status', id]);
    const { runs } = await user.json(['run', '--dry-run', ...search, '--sample-seed', seed, '--', 'true']);
    expect(runs[0].firstTasks.map(({ params }) => params)).toEqual(tasks.map(({ params }) => params));
  });
});

test('a dry run shows every array', async () => {
  const user = await newUser(lab);
  const args = ['run', '--dry-run', '--sweep', 'n=range(0,2500)', '--parallel', '3', '--', 'echo', '{n}'];
  const [{ arrays }] = (await user.json(args)).runs;
  const tasks = arrays.flatMap(({ indices, offset }) => {
    const [first, last] = indices.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, at) => offset + first + at);
  });
  expect(tasks).toEqual([...Array(2500).keys()]);
  const { stdout } = await user.sortie(args);
  expect(stdout.match(/--array=\S+%3 {2}for tasks/g)).toHaveLength(arrays.length);
  expect(stdout).toMatch(/for tasks \d+-2499\n/);
  expect(stdout).toContain('  task 4: n=4\n    echo 4\n  and 2495 more\n');
});

const numbers = (count: number) => [...Array(count).keys()];

test.for([
  ['a grid', 'sweep: {a: "range(0,1000)", b: "range(0,100)"}', 0],
  ['a table', 'sweep: rows.csv', 0],
  ['a list', `sweep: {a: [${numbers(100_000).join(', ')}]}`, 0],
  ['two long lists', `sweep: {a: [${numbers(70_000).join(', ')}], b: [${numbers(70_000).join(', ')}]}`, 2],
  ['a long value', `sweep: {a: "range(0,90000)", b: [${'x'.repeat(20_000)}]}`, 2],
] as const)('the largest sweeps take under 200 MB: %s', async ([_, sweep, code]) => {
  const user = await newUser(lab);
  const peakFile = join(user.home, 'peak');
  user.write({
    'job.yaml': `run: [echo, "{a}"]\nworkdir: false\n${sweep}\n`,
    'rows.csv': `a,fastq,lane\n${numbers(100_000)
      .map((n) => `s${n},reads/${n}.fq.gz,${n % 8}\n`)
      .join('')}`,
    [`${peakFile}.cjs`]: `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(peakFile)}, String(process.resourceUsage().maxRSS)))`,
  });
  const ended = await user.sortie(['run', '--dry-run', 'job.yaml'], {
    env: { NODE_OPTIONS: `--require ${peakFile}.cjs` },
  });
  expect(ended.code, ended.stderr).toBe(code);
  expect(ended.stdout + ended.stderr).toMatch(code === 0 ? /100000 tasks/ : /the limit/);
  expect(Number(readFileSync(peakFile, 'utf8')) * 1024).toBeLessThan(200e6);
});
