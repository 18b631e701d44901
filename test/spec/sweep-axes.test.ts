import { describe, expect, test } from 'vitest';
import { jobFromFlags } from '../../src/spec/flags.js';
import { folderWith, refusal, specOf, specOfText } from './folder.js';

async function fromFlags(flags, args = ['true']) {
  const notes = [];
  const spec = await specOf({
    cwd: folderWith(),
    flags: jobFromFlags(flags),
    args,
    onNote: (note) => notes.push(note),
  });
  return { ...spec, notes };
}
const valuesOf = ({ sweep }) => sweep.rows.map(([value]) => value);

describe('an axis on a flag', () => {
  test.each([
    ['[8,8],[16,16]', ['[8,8]', '[16,16]']],
    ['[8, 8], [1,[2,3]]', ['[8, 8]', '[1,[2,3]]']],
    ['[8,8]', ['[8,8]']],
    ['{a:1,b:2},{"c":"},"}', ['{a:1,b:2}', '{"c":"},"}']],
    ['(1,2),f(3,4),${env:A,b}', ['(1,2)', 'f(3,4)', '${env:A,b}']],
    [`"a,b",'c, d',""`, ['a,b', 'c, d', '']],
    [String.raw`"say \"a,b\"",'it\'s',"C:\x\\"`, ['say "a,b"', "it's", 'C:\\x\\']],
    ['say "a,b",c', ['say "a,b"', 'c']],
    [String.raw`a\,b,c`, ['a,b', 'c']],
    [String.raw`a\,b(1),c`, ['a,b(1)', 'c']],
    ['choice(a, "b,c",[1,2])', ['a', 'b,c', '[1,2]']],
    ['range(0,3)', ['0', '1', '2']],
    ['range(2)', ['0', '1']],
    ['range(5, -1, -2)', ['5', '3', '1']],
    ['range(start=1_000,stop=1_002)', ['1000', '1001']],
    ['range(0,10,3.3)', ['0.0', '3.3', '6.6', '9.9']],
    ['range(0.1,0.4,0.1)', ['0.1', '0.2', '0.3']],
    ['range(1e-5,3e-5,1e-5)', ['0.00001', '0.00002']],
    ['range(9007199254740993,9007199254740995)', ['9007199254740993', '9007199254740994']],
    ['range(0,2),7', ['0', '1', '7']],
    // These have no notation in them.
    ['1e-3,007,1.10,no', ['1e-3', '007', '1.10', 'no']],
    ['a,,b', ['a', '', 'b']],
    [' a ', [' a ']],
    [' ,x', [' ', 'x']],
    ['it\'s,dogs\',5",6"', ["it's", "dogs'", '5"', '6"']],
    ["'80s,'90s", ["'80s", "'90s"]],
    [':(,:),(,[,a)', [':(', ':)', '(', '[', 'a)']],
    [String.raw`\d+\(,C:\x,a\\,b=c`, [String.raw`\d+\(`, String.raw`C:\x`, String.raw`a\\`, 'b=c']],
    ['uniform,range', ['uniform', 'range']],
  ])('%s', async (text, values) => {
    const spec = await fromFlags({ sweep: [`x=${text}`] });
    expect(valuesOf(spec)).toEqual(values);
    expect(spec.notes).toEqual([]);
  });

  test.each([
    ['[8,8],[16,16', /The \[ in "\[16" is not closed/],
    ['"a,b', /The " in .* is not closed/],
    ['range(0,3', /is not closed/],
    ['range(3,3)', /is empty/],
    ['range(3,0)', /negative STEP/],
    ['range(0,3,0)', /step of 0/],
    ['range(a,b)', /"a" in .* is not a number/],
    ['range(0,1,2,3)', /cannot take "3"/],
    ['range()', /is not a number/],
    ['range(0,1e12)', /^too_large .*1,000,000,000,000 tasks/],
    ['range(0,1e12),1', /^too_large/],
    ['uniform(0,1)', /--samples/],
    ['uniform(1,0)', /the lower one first/],
    ['uniform(1)', /needs two numbers/],
    ['loguniform(-4,-1)', /above 0/],
    ['1,uniform(0,1)', /cannot be one of several values/],
    ['choice()', /is empty/],
  ])('refuses %s', async (text, expected) => {
    expect(await refusal(fromFlags({ sweep: [`x=${text}`] }))).toMatch(expected);
  });

  test.each([
    ['log_uniform(1,2)', 'log_uniform(1,2)', /Did you mean loguniform/],
    ['sort(1,3,2)', 'sort(1,3,2)', /sortie has no sort/],
    ['"range(0,3)"', 'range(0,3)', /passed on as text/],
  ])('%s is text, with a note', async (text, value, note) => {
    const spec = await fromFlags({ sweep: [`x=${text}`] });
    expect([valuesOf(spec), spec.notes]).toEqual([[value], [expect.stringMatching(note)]]);
  });
});

describe('an axis in a job file', () => {
  const fromFile = (yaml) => specOfText(`run: x\nsweep:\n  x: ${yaml}`);

  test.each([
    ['range(0,2)', ['0', '1']],
    ['choice(a,b)', ['a', 'b']],
    ['"[8,8],[16,16]"', ['[8,8]', '[16,16]']],
    ['[[8, 8], [1e-3, [a, "b, \\"c"]], []]', ['[8,8]', '[1e-3,[a,"b, \\"c"]]', '[]']],
    [`["a,b", "'c'", " d"]`, ['a,b', "'c'", ' d']],
    ['"[8,8]"', ['[8,8]']],
    ['a cat, sitting', ['a cat, sitting']],
  ])('%s', async (yaml, values) => {
    const spec = await fromFile(yaml);
    expect([valuesOf(spec), spec.notes]).toEqual([values, []]);
  });

  test('text with commas stays one value, with a note', async () => {
    const spec = await fromFile('0.1,0.01');
    expect([valuesOf(spec), spec.notes]).toEqual([['0.1,0.01'], [expect.stringMatching(/job.yaml:3:6.*is one value/)]]);
  });

  test.each([
    ['{seed: range(0,3)}', /Put the whole text in quotes/],
    ['{seed: [range(0,3)]}', /Put the whole text in quotes/],
    ['{size: [(1,2), (3,4)]}', /Put the whole text in quotes/],
    ['{lr: 0.1,0.01}', /because it is a number/],
    ['[{lr:0.1}]', /"lr:0.1" has no value/],
    ['{a.b: [1], a_b: [2]}', /"a.b" and "a_b" would both be the variable a_b/],
    ['[{a b: 1, a-b: 2}]', /would both be the variable a_b/],
    ['{SLURM.x: [1]}', /would replace SLURM_x/],
    ['{"a=b": [1]}', /cannot be the name/],
  ])('refuses %s', async (yaml, expected) => {
    expect(await refusal(specOfText(`run: x\nsweep: ${yaml}`))).toMatch(expected);
  });
});

describe('samples', () => {
  const search = ['lr=loguniform(1e-4,1e-1)', 'drop=uniform(-1,1)', 'seed=range(0,3)'];
  const draw = async (sweep, samples, sampleSeed = 7) => (await fromFlags({ sweep, samples, sampleSeed })).sweep.rows;

  test('follow their distributions', async () => {
    const rows = (await draw(search, 3000)).map((row) => row.map(Number));
    const share = (fits) => rows.filter(fits).length / rows.length;
    expect(share(([lr, drop]) => lr >= 1e-4 && lr <= 0.1 && Math.abs(drop) <= 1)).toBe(1);
    expect(share(([lr]) => lr < 1e-3)).toBeCloseTo(1 / 3, 1);
    expect(share(([lr, drop]) => lr < 1e-3 && drop < 0)).toBeCloseTo(1 / 6, 1);
    expect(share(([, , seed]) => seed === 2)).toBeCloseTo(1 / 3, 1);
  });

  test('a seed means the same points in every version', async () => {
    expect(await draw(search, 2)).toEqual([
      ['0.0011506246', '0.080947036', '2'],
      ['0.020616442', '-0.94281512', '0'],
    ]);
    expect((await draw(['a=range(0,1000)'], 3)).flat()).toEqual(['303', '748', '762']);
    expect(await draw(search, 2, 8)).not.toEqual(await draw(search, 2));
    expect(await draw(['lr=tag(log,interval(1e-4,1e-1))', 'drop=interval(-1,1)', search[2]], 2)).toEqual(
      await draw(search, 2),
    );
  });

  test('the seed that was chosen is recorded and shown, and repeats the draw', async () => {
    const { sweep, source, notes } = await fromFlags({ sweep: search, samples: 5 });
    expect(notes).toEqual([expect.stringContaining(`--sample-seed ${source.sampleSeed}`)]);
    expect(await draw(search, 5, source.sampleSeed)).toEqual(sweep.rows);
    expect((await fromFlags({ sweep: search, samples: 5 })).sweep).not.toEqual(sweep);
  });

  test.each([[search], [['a=range(0,10)', 'b=range(0,4)']], [['a=range(0,1000000)', 'b=range(0,1000000)']]])(
    'more samples of %j keep the earlier ones, and none is drawn twice',
    async (sweep) => {
      const [few, many] = [await draw(sweep, 10), await draw(sweep, 39)];
      expect(many).toEqual(expect.arrayContaining(few));
      expect(new Set(many.map(String)).size).toBe(39);
    },
  );

  test('more samples than points run each point once', async () => {
    const spec = await fromFlags({ sweep: ['a=1,2'], samples: 5 });
    expect([valuesOf(spec), spec.notes]).toEqual([['1', '2'], [expect.stringContaining('only 2 points')]]);
  });

  test("a pipeline's sweeps draw the same rows, and so does a repeated key", async () => {
    const files = { 't.csv': `n\n${[...Array(500).keys()].join('\n')}` };
    const text = 'key: k\nsamples: 4\njobs:\n  a: {run: x, sweep: t.csv}\n  b: {run: x, sweep: t.csv}\n  c: {run: x}';
    const [first, second] = [await specOfText(text, { files }), await specOfText(text, { files })];
    expect(first.jobs[0].sweep.rows).toHaveLength(4);
    expect([first.jobs[1].sweep, second.jobs[0].sweep]).toEqual([first.jobs[0].sweep, first.jobs[0].sweep]);
    expect(first.notes).toHaveLength(2);
  });

  test('need a sweep', async () => {
    expect(await refusal(fromFlags({ samples: 3 }))).toMatch(/no sweep to draw samples from/);
  });
});

describe('how the job uses its values', () => {
  const notesOn = async (yaml) => (await specOfText(`sweep: {lr: [1], model.depth: [2]}\n${yaml}`)).notes;

  test.each([
    ['run: [x, "{LR}"]', /{LR} is not a name.*Did you mean {lr}\?/],
    ['run: [x, "--a={rl}"]', /Did you mean {lr}\?/],
    ['run: [x, "{ lr }"]', /Did you mean {lr}\?/],
    ['run: [x, "{lr:.3f}"]', /Did you mean {lr}\?/],
    ['run: [x, "{{lr}}"]', /Did you mean {lr}\?/],
    ['run: [x, "{model_depth}"]', /Did you mean {model.depth}\?/],
    ['run: [x, "{model.dept}"]', /Did you mean {model.depth}\?/],
    ['run: [x, "{ARGS}"]', /Did you mean {args}\?/],
    ['run: [x, "{rate}"]', /The names are lr, model.depth/],
    ['run: [sh, -c, "x {args}"]', /a word by itself/],
    ['script: {text: "#!/bin/sh", args: ["{LR}"]}', /Did you mean {lr}\?/],
    ['run: x {LR}', /Write "\$lr"/],
    ['run: x {args}', /Give run as a list/],
    ['run: x $LR', /Did you mean \$lr\?/],
    ['run: x ${model.depth}', /Did you mean \$model_depth\?/],
    ['run: x\nenv: {lr: 5}', /lr is in both env and the sweep. The sweep's value wins/],
    ['run: x\nenv: {model_depth: 5}', /The sweep's value wins/],
    ['run: x\nsecrets: [lr]', /sweep, whose value wins/],
    ['run: x\nenv: {OUT: "o/{lr}"}', /{lr} is not filled in here/],
    ['groups: {g: {run: x, env: {lr: 5}}}', /the value from env wins/],
  ])('a note on %j', async (yaml, note) => expect(await notesOn(yaml)).toEqual([expect.stringMatching(note)]));

  test.each([
    `run: [x, "{lr}", "{model.depth}", "{args}", "\${lr}", "\${LR}", "{}", "{0}", '{"a":{lr}}', "{print $1}"]`,
    'run: LR=$lr; x $LR ${lr} $lr.txt $model_depth {a,b}',
    'run: x $LR\nenv: {LR: 1}',
  ])('no note on %j', async (yaml) => expect(await notesOn(yaml)).toEqual([]));

  test('a placeholder in bash text is refused', async () => {
    expect(await refusal(notesOn('run: x {model.depth}'))).toMatch(/Write "\$model_depth"/);
  });
});
