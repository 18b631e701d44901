import { describe, expect, test } from 'vitest';
import { jobFromFlags } from '../../src/spec/flags.js';
import { taskSetsOf } from '../../src/spec/resolve/single-job.js';
import { rowsOf } from '../../src/spec/resolve/task-resources.js';
import { refusal, savedForms, specOfText } from './folder.js';

const withTable = (keys: string, table: string | Buffer) =>
  specOfText(`sweep: t.csv\nrun: x\n${keys}`, { files: { 't.csv': table } });

async function setsOf(keys: string, table: string | Buffer) {
  const job = await withTable(keys, table);
  return taskSetsOf(job, rowsOf(job.sweep)).map(({ tasks, job }) => ({ ...job, tasks }));
}

describe('resources from a column', () => {
  test.for(savedForms('s,mem\na,1G\nb, 2gb \nc,1024M\n'))('tasks with equal amounts are one set: %#', async (table) => {
    expect(await setsOf('memory: "{mem}"', table)).toMatchObject([
      { tasks: [0, 2], memoryMb: 1024 },
      { tasks: [1], memoryMb: 2048 },
    ]);
  });

  test('every key takes all its forms, with text around the braces', async () => {
    const keys = 'memory: "{gb}G"\ntime: "{t}"\ncpus: "{c}"\ngpus: "{g}"';
    const sets = await setsOf(keys, 'gb,t,c,g\n1.5,1:30:00,2,0\n2,90s,share,a100:2\n2,5,4.0,"a100,v100"\n');
    expect(sets).toMatchObject([
      { memoryMb: 1536, timeSeconds: 5400, cpus: 2, gpus: undefined },
      { memoryMb: 2048, timeSeconds: 90, cpus: 'share', gpus: [{ type: 'a100', count: 2 }] },
      { timeSeconds: 300, cpus: 4, gpus: [{ type: 'a100' }, { type: 'v100' }] },
    ]);
  });

  test('groups inherit them', async () => {
    const sets = await setsOf('cpus: "{c}"\ngroups: {a: {run: y}}', 'c\n3\n5\n');
    expect(sets.map(({ groups }) => groups[0].cpus)).toEqual([3, 5]);
  });

  test('flags take them too', () => {
    const flags = { memory: '{m}', time: '{t}', cpus: '{c}', gpus: 'a100:{g}' };
    expect(jobFromFlags(flags)).toEqual(flags);
  });

  test.for([
    ['memory: "{m}"', 's,m\na,1G\nb,lots', /job.yaml:3:9: memory: Row 2 of t.csv \(task 1, m="lots"\): "lots" is not/],
    ['memory: "{m}"', 's,m\na,4000', /Row 1 .* has no unit/],
    ['time: "{m}m"', 's,m\na,1\nb,', /Row 2 .* the cell is empty/],
    ['cpus: "{m}"\ntaskId: s', 's,m\na,0', /Row 1 of t.csv \(task 0, s="a", m="0"\): Expected a whole number/],
    ['gpus: "{m}"\nranks: gpus', 's,m\na,1\nb,0', /Row 2 .*"gpus" needs gpus/],
    ['memory: "{Mem}"', 's,mem\na,1G', /no column "Mem". Did you mean mem/],
    ['memory: "{m}"\nworkers: 2', 'm\n1G', /with workers the resources are those of a worker/],
    ['retry: {grow: {time: 2}}\nworkers: 2', 'm\n1G', /With workers, .* cannot grow/],
    ['memory: {mem}', 's,mem\na,1G', /Put it in quotes: "{mem}"/],
    ['memory: $mem', 's,mem\na,1G', /write "{mem}"/],
    ['memory: "{m}M"', `m\n${Array.from({ length: 1001 }, (_, at) => at + 1).join('\n')}`, /more than 1000 different/],
  ] as const)('%j is refused: %#', async ([keys, table, message]) => {
    expect(await refusal(withTable(keys, table))).toMatch(message);
  });

  test('a job without a sweep is refused', async () => {
    expect(await refusal(specOfText('run: x\ntime: "{t}"'))).toMatch(/time: "{t}" names a column .* has no sweep/);
  });
});

describe('retry.grow', () => {
  test('adds its causes, unless the factor is 1', async () => {
    const { retry } = await specOfText('run: x\nretry: {on: [failed], grow: {memory: 1.5, time: 1}}');
    expect(retry).toMatchObject({ attempts: 3, on: ['failed', 'out_of_memory'] });
    expect(retry.grow).toEqual({ memory: 1.5 });
  });

  test('is a flag', () => {
    expect(jobFromFlags({ retry: '4', retryGrow: ['memory=2,time=1.5'] })).toEqual({
      retry: { attempts: 4, grow: { memory: 2, time: 1.5 } },
    });
  });

  test.for([
    ['memory=0.5', /--retry-grow: Expected a factor/],
    ['memory=2G', /Expected a factor/],
    ['cpus=2', /cpus/],
    ['2', /NAME=FACTOR/],
  ] as const)('--retry-grow %s is refused', ([text, message]) => {
    expect(() => jobFromFlags({ retryGrow: [text] })).toThrow(message);
  });
});
