import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  compressRanges,
  expandRanges,
  parseAccounting,
  parseQueue,
  parseShownJobs,
  RowIndex,
} from '../../src/slurm/job-rows.js';

const queueLine = (id, exit, name = 'wrap') =>
  `${id}|FAILED|0|${exit}|1700000000|N/A|Unknown|n[01-02]|main|(null)|normal|None|~|/home/a b|~|${name}`;

test.for([
  ['256', 1, 0],
  ['35072', 137, 0],
  ['9', 0, 9],
  ['1:0', 1, 0],
  ['0:9', 0, 9],
])(
  "squeue's exit code %s, a wait status up to 22.05 and code:signal since, is %i with signal %i",
  ([text, exitCode, signal]) => {
    expect(parseQueue([queueLine('12', text)])).toMatchObject([
      { exitCode, signal, submit: 1700000000, start: undefined, account: undefined },
    ]);
  },
);

test('a name may hold the separators, and chatter is passed over', () => {
  const rows = parseQueue(['CLUSTER: other', 'Welcome | back', queueLine('12', '0', 'a|b|~|c')]);
  expect(rows).toMatchObject([{ name: 'a|b|~|c', workDir: '/home/a b' }]);
});

test('tasks are found in their own row or in the pending range, and a heterogeneous job by its leader', () => {
  const index = new RowIndex(parseQueue(['12_[3-9:3,20%2]', '12_2', '13+0', '13+1'].map((id) => queueLine(id, '0'))));
  expect(['12_2', '12_6', '12_20', '12_4', '13'].map((id) => index.get(id)?.id)).toEqual([
    '12_2',
    '12_[3-9:3,20%2]',
    '12_[3-9:3,20%2]',
    undefined,
    '13+0',
  ]);
});

test('sacct names who cancelled, and has ranges of tasks before 23.02', () => {
  const rows = parseAccounting([
    '12_[3-9%2]|~|CANCELLED by 1000|~|0:0|~|1700000000|~|None|~|1700000009|~|None assigned|~|/w|~|n',
  ]);
  expect(rows).toMatchObject([
    { id: '12_[3-9%2]', state: 'CANCELLED', nodeList: '', start: undefined, end: 1700000009 },
  ]);
});

test("scontrol's free text is read whole, and cannot pose as a field", () => {
  const line =
    'JobId=15 ArrayJobId=12 ArrayTaskId=3 JobName=a JobState=COMPLETED UserId=u(1) GroupId=g(1) JobState=RUNNING Reason=None ' +
    'Restarts=2 ExitCode=0:0 ReqNodeList=(null) NodeList=n1 WorkDir=/a b StdErr=/a b/e StdIn=/dev/null StdOut=/a b/o Power= ';
  expect(parseShownJobs([line])).toMatchObject([
    { id: '12_3', rawId: '15', state: 'RUNNING', restarts: 2, nodeList: 'n1', workDir: '/a b', output: '/a b/o' },
  ]);
});

test('ranges round-trip', () => {
  const sets = fc.uniqueArray(fc.nat(60)).map((numbers) => numbers.sort((a, b) => a - b));
  fc.assert(
    fc.property(sets, (numbers) => void expect(expandRanges(compressRanges(numbers))).toEqual(numbers)),
    { seed: 1 },
  );
});
