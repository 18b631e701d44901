import { expect, test } from 'vitest';
import { describeTasks } from '../../src/cli/tasks.js';
import { parseTaskRefs } from '../../src/runs/task-refs.js';

const parse = (refs: (string | number)[], ids: string[] = []) =>
  parseTaskRefs(refs, { run: 'scan', tasksById: new Map(ids.map((id, task) => [id, task])) });

test('--task takes numbers, ranges and ids, in lists and repeated', () => {
  const tasks = parse(['7-9, 3', '8', '0-0']);
  expect(tasks).toEqual([0, 3, 7, 8, 9]);
  expect(describeTasks(tasks.map((task) => ({ task })))).toBe('tasks 0,3,7-9');
  expect(parse(['d,0-1', 'day 2', 4], ['a', 'b', 'day 2', 'd', 'e'])).toEqual([0, 1, 2, 3, 4]);
});

test.each(['', '1,', '-1', '1-', '3-1', '1.5', 'x', '1-2-3', '0-99999999999', 'id:0'])(
  '--task %j is refused',
  (text) => {
    expect(() => parse([text])).toThrow(/^--task: /);
    expect(() => parse([text], ['a', 'b'])).toThrow(/^--task: /);
  },
);

test('an id that looks like a number or a range is an id, unless it names other tasks too', () => {
  expect(parse(['102,2024-01,001,10-20'], ['101', '102', '2024-01', '001', '10-20', 'x'])).toEqual([1, 2, 3, 4]);
  expect(parse(['1'], ['0', '1'])).toEqual([1]);
  const seeds = ['1', '2', '3'];
  expect(() => parse(['2'], seeds)).toThrow(
    expect.objectContaining({ code: 'ambiguous', hint: 'Write id:2 or index:2.' }),
  );
  expect([parse(['id:2'], seeds), parse(['index:2'], seeds), parse([2], seeds), parse(['3'], seeds)]).toEqual([
    [1],
    [2],
    [2],
    [2],
  ]);
});

test('a range of numbers is refused where it could be meant as a range of ids', () => {
  expect(() => parse(['1-2'], ['1', '2', '3'])).toThrow(expect.objectContaining({ code: 'ambiguous' }));
  expect(parse(['101-102'], ['100', '102', '101'])).toEqual([1, 2]);
  expect(parse(['id:1-2', 'index:0-0'], ['3', '1', '2', '4'])).toEqual([0, 1, 2]);
});

test('a mistyped id gets a suggestion', () => {
  expect(() => parse(['livr'], ['liver', 'lung'])).toThrow(expect.objectContaining({ hint: 'Did you mean liver?' }));
});
