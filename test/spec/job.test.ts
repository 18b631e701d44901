import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { describe, expect, test, vi } from 'vitest';
import { JOB_FLAGS, jobFromFlags } from '../../src/spec/flags.js';
import { mergeJobs, readJob, readSecrets } from '../../src/spec/job.js';
import { folderWith, refusal, savedForms, specOf, specOfText } from './folder.js';

describe('a job file', () => {
  const text = `x-small: &small {CPUs: 2, memory: 1.5gb}
<<: *small
Start_Timeout: 2H
time: 1:30:00
env: {A: 1.10, B: no, C: 007, D: ~, E: "é\\n", F: }
run: |
  echo one
  echo two
`;

  test.each([text, ...savedForms(text)].map((form, index) => [index, form]))(
    'is read as typed (form %i)',
    async (_, form) => {
      expect(await specOfText(form)).toMatchObject({
        name: 'job',
        cpus: 2,
        memoryMb: 1536,
        startTimeoutSeconds: 7200,
        timeSeconds: 5400,
        env: { A: '1.10', B: 'no', C: '007', D: '~', E: 'é\n', F: '' },
        run: { text: 'echo one\necho two\n' },
      });
    },
  );

  test('may be JSON with tabs', async () => {
    const spec = await specOfText('{\n\t"run": ["a", 1.10],\n\t"gpus": ["a100:2", 1]\n}', { file: 'j.json' });
    expect(spec).toMatchObject({ run: { words: ['a', '1.10'] }, gpus: [{ type: 'a100', count: 2 }, { count: 1 }] });
  });

  test.each([
    ['memroy: 1G', /^invalid_job job.yaml:2:1: Unknown key "memroy". Did you mean memory\?/],
    ['mem: 1G', /Did you mean memory/],
    ['memory: 32', /job.yaml:2:9: memory: 32 has no unit.*32G/],
    ['memory: 1,5G', /:2:9: .*decimal comma/],
    ['startTimeout: 5', /no unit/],
    ['time: 1h\ntime: 2h', /:3:1: Duplicate key "time": line 2/],
    ['time: 1h\nTIME: 2h', /:3:1: Duplicate key/],
    ['env:\n\tA: 1', /:3:1: .*tabs/],
    ['name: “a b”', /:2:7: .*curly quotes/],
    ['name: !first a', /:2:7: .*starts with ! as a tag/],
    ['cpus:\u00a02\nnodes: 1', /:2:1: .*no-break space/],
    ['env: {A: [1', /Broken YAML/],
    ['env: {A-B: 1}', /cannot be the name of a variable/],
    ['nodes: 1.5', /whole number/],
    ['ranks: gpus', /:2:8: .*needs gpus/],
    ['cpus: share', /needs gpus/],
    ['sbatch: {time: 5}', /:2:10: .*clashes with the key time/],
    ['sbatch: {N: 2}', /key nodes/],
    ['sbatch: {gres: "gpu:1"}', /key gpus/],
    ['memory: 1G\nsbatch: {mem_per_cpu: 1G}', /key memory/],
    ['sbatch: {out: x}', /--output itself.*sortie logs/],
    ['sbatch: {mail-tpye: END}', /Did you mean mail-type/],
    ['files: {../x: job.yaml}', /not a path inside/],
    ['files: {x: jbo.yaml}', /:2:12: .*does not exist. Did you mean job.yaml/],
    ['setup: {run: x, inputs: [uv.lock]}', /:2:26: .*does not exist/],
    ['workdir: nowhere', /does not exist/],
    ['image: ./missing.sif', /does not exist/],
    ['retry: {on: [preemted]}', /Did you mean preempted/],
    ['retry: {signal: KILL}', /No program can catch/],
    ['cluster: [a, b]\nkey: k', /needs one cluster/],
    ['groups: {a: {nodes: 0}}', /groups.a.nodes/],
    ['groups: {a-b: {}, A_B: {}}', /both set SORTIE_GROUP_A_B/],
    ['groups: {a: {bind: "0.0.0.0:80"}}', /without a port/],
    ['nodes: 3\ngroups: {a: {nodes: 2}}', /2 nodes in all, not 3/],
    ['sweep: {x: [1]}\ngroups: {a: {gpus: 1}, b: {}}', /unequal/],
    ['sweep: {x: []}', /axis is empty/],
    ['sweep: {PATH: [1]}', /would replace PATH/],
    ['sweep: {lr: [0,1, 0,01]}', /decimal comma/],
    ['sweep: [{a: 1}, {b: 2}]', /:2:17: .*lacks a/],
    ['jobs: {a: {after: b}, b: {after: a}}', /cycle: a -> b -> a/],
    ['jobs: {prepare: {}, b: {after: [prepar]}}', /no job "prepar". Did you mean prepare/],
    ['jobs: {a: {}, b: {after: {ref: a, on: each}}}', /sweeps of the same size/],
    ['jobs: {a: {jobs: {b: {}}}}', /cannot have jobs/],
    ['jobs:\n  a: {sweep: {x: [1]}, run: "echo {x}"}', /:3:29: .*not filled in bash text/],
    ['jobs: {a: {run: [a, {x}]}}', /unquoted \{x\}/],
    ['jobs:\n  a:\n    run: [a, --x={x}]', /"--x=\{x\}"/],
  ])('refuses %j', async (line, expected) => {
    expect(await refusal(specOfText(`run: x\n${line}\n`))).toMatch(expected);
  });

  const bomb = [...'bcdefghijk'].map((name, i) => `x-${name}: &${name} [${Array(9).fill(`*${'abcdefghij'[i]}`)}]`);
  test.each([
    ['size', `run: x\n#${'x'.repeat(1024 * 1024)}`],
    ['aliases', `x-a: &a [x]\n${bomb.join('\n')}`],
    ['flow nesting', `run: ${'['.repeat(500_000)}`],
    ['block nesting', `run:\n ${'- '.repeat(65)}x`],
    [
      'tasks',
      `run: x\nsweep: {${[...'abcdefghijkl'].map((name) => `${name}: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]`).join(', ')}}`,
    ],
  ])('has a limit on %s', async (_, content) => {
    expect(await refusal(specOfText(content))).toMatch(/^too_large job.yaml/);
  });

  test('is told from a program, a folder and a slip', async () => {
    const cwd = folderWith({
      'train.py': '#!/usr/bin/env python\n',
      'job.yaml': 'run: x',
      'a.bin': Buffer.from([0xc3, 0x28, 0]),
    });
    expect(await refusal(readJob({ file: 'train.py', cwd }))).toMatch(/^usage .*sortie run -- python train.py/);
    expect(await refusal(readJob({ file: 'job.yml', cwd }))).toMatch(/no file job.yml. Did you mean job.yaml/);
    expect(await refusal(readJob({ file: '.', cwd }))).toMatch(/is a folder/);
    expect(await refusal(readJob({ file: 'a.bin', cwd }))).toMatch(/not text/);
    expect(await refusal(specOfText('# nothing\n'))).toMatch(/job.yaml is empty/);
    expect(await refusal(specOf({ cwd }))).toMatch(/nothing to run/);
    expect((await specOf({ cwd }, { purpose: 'up' })).run).toBeUndefined();
  });
});

describe('layers', () => {
  test('flags beat the file, the project and the cluster; maps merge and lists replace', async () => {
    const root = folderWith({
      'sortie.yaml': 'cpus: 2\nmemory: 2G\ntime: 2h\nenv: {A: project, B: project}\nfeatures: [x]\nfiles: {a: a.txt}',
      'jobs/big.yaml': 'cpus: 3\ntime: 3h\nenv: {B: file}\nfeatures: [y]\nfiles: {b: b.txt}\nrun: go',
      'a.txt': '',
      'jobs/b.txt': '',
    });
    const cluster = { defaults: { account: 'abc', cpus: 1, sbatch: { 'mem-per-cpu': '1G', nice: 5 } } };
    const spec = await specOf({ file: 'big.yaml', cwd: join(root, 'jobs'), flags: { cpus: 4 } }, { cluster });
    expect(spec).toMatchObject({
      name: 'big',
      account: 'abc',
      cpus: 4,
      memoryMb: 2048,
      timeSeconds: 10_800,
      features: ['y'],
    });
    expect(spec.env).toEqual({ A: 'project', B: 'file' });
    expect(spec.sbatch).toEqual({ nice: '5' });
    expect(spec.files).toEqual({ a: join(root, 'a.txt'), b: join(root, 'jobs/b.txt') });
    expect(spec.workdir).toEqual({ kind: 'ship', root, start: 'jobs' });
  });

  test("the project's own work stays out of another command", async () => {
    const cwd = folderWith({ 'sortie.yaml': 'cpus: 2\nkey: k\nsweep: {a: [1, 2]}\njobs: {a: {run: x}}' });
    const spec = await specOf({ args: ['python', 'tools/train.py'], cwd });
    expect(spec).toMatchObject({ name: 'train', cpus: 2, jobs: [], key: undefined });
    expect(spec.sweep).toBeUndefined();
    expect((await specOf({ cwd })).jobs[0].sweep.rows).toEqual([['1'], ['2']]);
  });

  test("words after -- are the file's arguments, and are never lost", async () => {
    const run = async (text, ...args) => (await specOfText(text, { args })).run.words;
    expect(await run('run: [a, b]', '$c')).toEqual(['a', 'b', '$c']);
    expect(await run('run: a "$@"', '$c')).toEqual(['bash', '-e', '-c', 'a "$@"', 'bash', '$c']);
    expect(await run('cpus: 1', 'c')).toEqual(['c']);
    expect(await refusal(run('run: a', '--lr'))).toMatch(/would be lost/);
  });

  test('a pipeline is ordered, takes defaults, and yields to flags', async () => {
    const text = 'cpus: 2\njobs: {b: {run: b, after: [a, old-7k2m9x], time: 1h}, a: {run: a, cpus: 1}}';
    const { jobs } = await specOfText(text, { flags: { time: '5m' } });
    expect(jobs.map(({ name, cpus, timeSeconds }) => [name, cpus, timeSeconds])).toEqual([
      ['a', 1, 300],
      ['b', 2, 300],
    ]);
  });

  test('groups inherit resources, and retry has defaults', async () => {
    const spec = await specOfText('cpus: 2\nretry: 5\nimage: python:3\ngroups: {a: {nodes: 2, run: a}, b: {cpus: 1}}');
    expect(spec.groups).toMatchObject([
      { nodes: 2, cpus: 2, image: { reference: 'docker://python:3' } },
      { nodes: 1, cpus: 1 },
    ]);
    expect(spec.nodes).toBe(3);
    expect(spec.retry).toEqual({ attempts: 5, on: ['preempted', 'node_failed'], signal: 'USR2', warnSeconds: 90 });
  });

  test('source gives the same job from anywhere, with its files gone', async () => {
    const files = { 'a.sif': '', 't.csv': 'a\n1\n', lock: '' };
    const text =
      'jobs: {a: {image: a.sif}, b: {image: /images/b.tar}}\nrun: x\nsweep: t.csv\nsetup: {run: y, inputs: lock}';
    const { cwd, source, jobs } = await specOfText(text, { files });
    expect(jobs.map(({ image }) => image)).toEqual([
      { kind: 'sif', path: join(cwd, 'a.sif'), side: 'local' },
      { kind: 'archive', path: '/images/b.tar', side: 'cluster' },
    ]);
    rmSync(cwd, { recursive: true });
    const flags = mergeJobs(JSON.parse(JSON.stringify(source)), { memory: '1G' });
    const again = await specOf({ flags, cwd: '/', project: false, frozen: true });
    expect(again.jobs).toEqual(
      jobs.map(({ sweep, ...job }) => ({ ...job, memoryMb: 1024, source: { ...job.source, memory: '1G' } })),
    );
  });
});

describe('dotenv', () => {
  const text = '# keys\nexport TOKEN="hush hush"\n\nA = 1.10 # why\nB=\'$x #y\'\nC="two\nlines"\nD=a#b\nE=\n';

  test.each([text, ...savedForms(text)].map((form, index) => [index, form]))(
    'splits into env and secrets (form %i)',
    async (_, form) => {
      const input = { cwd: folderWith({ '.env': form }), dotenv: ['.env'], flags: { run: 'x', secrets: ['TOKEN'] } };
      const spec = await specOf(input);
      expect(spec.env).toEqual({ A: '1.10', B: '$x #y', C: 'two\nlines', D: 'a#b', E: '' });
      expect(JSON.stringify(spec)).not.toContain('hush');
      expect(readSecrets(spec.secrets, await readJob(input))).toEqual({ TOKEN: 'hush hush' });
    },
  );

  test('the environment comes first, and a missing secret is named', () => {
    vi.stubEnv('SORTIE_TEST_SECRET', 'shell');
    expect(readSecrets(['SORTIE_TEST_SECRET'], { secretValues: { SORTIE_TEST_SECRET: 'file' } })).toEqual({
      SORTIE_TEST_SECRET: 'shell',
    });
    vi.unstubAllEnvs();
    expect(() => readSecrets(['SORTIE_TEST_SECRET'])).toThrow('SORTIE_TEST_SECRET is not set');
  });

  test.each(['hush', 'B="hush', 'A=hush', 'B=“hush”'])('refuses %j without showing it', async (line) => {
    const shown = await refusal(readJob({ cwd: folderWith({ '.env': `A=1\n${line}\n` }), dotenv: ['.env'] }));
    expect(shown).toMatch(/^usage .env:2: /);
    expect(shown).not.toContain('hush');
  });
});

describe('flags', () => {
  function parse(line) {
    const command = new Command().exitOverride();
    for (const { flags, description, repeatable } of JOB_FLAGS) {
      command.option(flags, description, repeatable ? (value, earlier = []) => [...earlier, value] : undefined);
    }
    return jobFromFlags(command.parse(line.split(' '), { from: 'user' }).opts());
  }

  test('become job keys', () => {
    const line =
      '-N2 -c 4 -t 1:00 -J a --mem 512 --gpus a100:2,v100 -e A=b=c -e B= --secret S --sbatch requeue --sbatch=--mail-type=END ' +
      '--link d=$SCRATCH/d --link c=run:train/ckpt --sweep lr=1e-3,007 --after a --after lab:b:end --retry 2 --retry-on timeout,42';
    expect(parse(line)).toEqual({
      name: 'a',
      nodes: 2,
      cpus: 4,
      time: '1:00',
      memory: '512M',
      gpus: ['a100:2', 'v100'],
      env: { A: 'b=c', B: '' },
      secrets: ['S'],
      sbatch: { requeue: true, 'mail-type': 'END' },
      links: { d: '$SCRATCH/d', c: { run: 'train', path: 'ckpt' } },
      sweep: { lr: ['1e-3', '007'] },
      after: ['a', { ref: 'lab:b', on: 'end' }],
      retry: { attempts: 2, on: ['timeout', 42] },
    });
  });

  test.each([
    ['--memory 32', '--memory: 32 has no unit'],
    ['-N two', '--nodes: Expected a whole number'],
    ['-e HOME', '--env: Expected NAME=VALUE'],
    ['--sweep lr=', '--sweep: This axis is empty'],
    ['--sweep a=1 --sweep-file f', 'both set sweep'],
  ])('refuse %s', (line, message) => expect(() => parse(line)).toThrow(message));
});

test("YAML's own tags are allowed", async () => {
  const job = await specOfText('run: x\nnodes: !!int 2\nranks: !<tag:yaml.org,2002:int> 3\n');
  expect(job).toMatchObject({ nodes: 2, ranks: 3 });
});
