import { describe, expect, test } from 'vitest';
import { completeRows, growTable } from '../../src/plan/grow-table.js';
import { checkPairingByNumber, pairById } from '../../src/plan/pairs.js';
import { recordsOf } from '../../src/plan/task-table.js';
import { specOfText } from '../spec/folder.js';

/** From text such as `sample,lane a,1 b,2`. */
function sweep(text: string) {
  const [names = [], ...rows] = text.split(' ').map((line) => line.split(','));
  return { names, rows };
}
const table = (text: string, taskId?: string) => ({
  name: 'scan',
  taskId,
  rows: new Map(recordsOf(sweep(text)).entries()),
});

describe('task ids', () => {
  const read = (ids: string[], taskId = 'sample') =>
    specOfText(JSON.stringify({ run: 'true', taskId, sweep: ids.map((sample) => ({ sample })) }));

  test.each([
    [['a', 'b', 'a'], 'Rows 1 and 3'],
    [['s1', 'S1'], 'one folder'],
    [['\u00e9', 'e\u0301'], 'one folder'],
    [['a', ''], 'Row 2'],
    [['../a'], 'slash'],
    [['..'], 'another folder'],
    [['a,b'], 'comma'],
    [['a\tb'], 'control character'],
    [['a '], 'space'],
    [['é'.repeat(101)], '200 bytes'],
  ])('%j are refused', async (ids, message) => {
    await expect(read(ids)).rejects.toMatchObject({ code: 'invalid_job', message: expect.stringContaining(message) });
  });

  test('need a column of a sweep', async () => {
    await expect(read(['a'], 'Sample')).rejects.toMatchObject({ hint: 'Did you mean sample?' });
    await expect(specOfText('run: x\ntaskId: sample')).rejects.toThrow('the job has none');
  });
});

describe('pairing', () => {
  test('goes by id, also where one sweep only has the column, or the columns have other names', () => {
    expect(pairById(table('s c a', 's'), table('s a b c', 's'))).toEqual({ 0: 2, 1: 0 });
    expect(pairById(table('s a c b'), table('s a b c', 's'))).toEqual({ 1: 2, 2: 1 });
    expect(pairById(table('x b a', 'x'), table('s a b', 's'))).toEqual({ 0: 1, 1: 0 });
    expect(pairById(table('x b a'), table('s a b', 's'))).toBeUndefined();
    expect(() => pairById(table('s a z', 's'), table('s a b', 's'))).toThrow('lacks: z');
  });

  test.each([
    ['s,bam a,1 b,2', 's,fastq a,x b,y', 'quiet'],
    ['model x y', 'seed 1 2', 'quiet'],
    ['s,group a,u b,u c,v', 's,group a,u b,u c,v', 'quiet'],
    ['s,file b,b.bam a,a.bam', 's,file a,a.fq b,b.fq', 'refused'],
    ['a,b 1,x 2,x 1,y 2,y', 'a,b 1,x 1,y 2,x 2,y', 'refused'],
    ['n,s 1,b 2,a', 'n,s 1,a 2,b', 'noted'],
    ['name b a', 'sample a b', 'noted'],
    ['s b a d', 's a b c', 'noted'],
    ['s a', 's a b', 'refused'],
  ])('without ids, %j after %j is %s', (waiting, needed, expected) => {
    let outcome = 'quiet';
    try {
      checkPairingByNumber(table(waiting), table(needed), () => {
        outcome = 'noted';
      });
    } catch (error) {
      outcome = error.code === 'invalid_job' ? 'refused' : error;
    }
    expect(outcome).toBe(expected);
  });
});

describe('new rows', () => {
  test('match whatever the order of rows and columns, and a repeated point counts each time', () => {
    const growth = growTable(table('a,b 1,x 1,x 2,y'), sweep('b,a z,3 x,1 x,1 x,1'));
    expect(growth).toMatchObject({ added: [3, 4], changed: [], leftOut: 1 });
    expect(Object.entries(growth.table.rows.get(3))).toEqual(Object.entries({ a: '3', b: 'z' }));
  });

  test('change the task that has their id', () => {
    expect(growTable(table('s,n a,1 b,2', 's'), sweep('s,n c,3 b,5 a,1'))).toMatchObject({ added: [2], changed: [1] });
    expect(() => growTable(table('s a', 's'), sweep('s A'))).toThrow('only in case');
  });

  test('have other columns only if they come for every id', () => {
    expect(growTable(table('s a b', 's'), sweep('s,n b,1 a,2'))).toMatchObject({ added: [], changed: [0, 1] });
    expect(() => growTable(table('s a b', 's'), sweep('s,n c,1'))).toThrow('no column n');
    expect(() => growTable(table('s,n a,1'), sweep('s a'))).toThrow('lack the column n');
  });

  test('for some axes go with the points that the sweep has', () => {
    const { rows } = completeRows(table('lr,size,seed a,1,0 b,2,0 a,1,1'), sweep('seed 5'));
    expect(rows.map((row) => row.join(''))).toEqual(['a15', 'b25']);
    expect(() => completeRows(table('s,n a,1 b,2', 's'), sweep('s c'))).toThrow('whole row');
    expect(() => completeRows(table('s,n a,1', 's'), sweep('n 2'))).toThrow('whole row');
  });
});
