// The label `keep`, also while `label` and `rm` cross.
import { expect, test } from 'vitest';
import { labelLines } from '../../src/state/labels.js';
import { storeWithRuns } from './store.js';

const [A, B, C] = ['a-aaaaaa', 'b-bbbbbb', 'c-cccccc'];
const KEEP = labelLines({ keep: true });
const records = (runs: string[]) => runs.map((run) => `${run} 1 ${run}`).join(' ');
const removeNamed = (...runs) => `commit_remove delete '' ${records(runs)}`;
const removeByFilter = (...runs) => `commit_remove delete 0 ${records(runs)}`;
const refusal = { code: 1, stderr: expect.stringContaining(`!conflict\t${A} is labelled --keep.`) };

test('the last label counts, and a note cannot pass for one', async () => {
  const store = storeWithRuns({
    [A]: { journal: labelLines({ keep: false }) + KEEP + labelLines({ note: '{"keep":false} ;' }) },
    [B]: { journal: KEEP + labelLines({ keep: false }) + labelLines({ note: `\n${KEEP}` }) },
  });
  expect(await store.run(removeNamed(B, A))).toMatchObject(refusal);
  expect(await store.run(`commit_remove_files '.*' '' ${records([A])}`)).toMatchObject(refusal);
  expect(store.list('runs')).toEqual([A, B]);
  expect(await store.output(removeByFilter(A, B))).toBe(`${A}\t${A} is labelled --keep.`);
  expect(store.list('runs')).toEqual([A]);
});

test('a label holds after a line that a full disk cut short', async () => {
  const store = storeWithRuns({ [A]: { journal: 'label {"note":"cut' } });
  await store.output(`commit_label ${A} 1 '${KEEP}'`);
  expect(await store.run(removeNamed(A))).toMatchObject(refusal);
});

test('a filter leaves what a kept run links to', async () => {
  const store = storeWithRuns({ [A]: { journal: KEEP, linked: `${B}\n` }, [B]: {}, [C]: {} });
  expect(await store.output(removeByFilter(B, C))).toBe(`${B}\t${A} links to it, and is labelled --keep.`);
  expect(store.list('runs')).toEqual([A, B]);
});

test('nothing goes if the labels cannot be read', async () => {
  const store = storeWithRuns({ [A]: { journal: KEEP } });
  store.replay('grep', { code: 2, stderr: `grep: runs/${A}/journal: Input/output error\n` });
  const { stderr } = await store.run(removeNamed(A));
  expect(stderr).toContain('cannot read which runs are labelled');
  expect(store.list('runs')).toEqual([A]);
});

test('a label that comes while rm asks Slurm saves the run', async () => {
  const store = storeWithRuns({ [A]: {} });
  store.before('squeue', '*', `store_add_labels ${A} '${KEEP}'`);
  expect(await store.run(removeNamed(A))).toMatchObject(refusal);
  expect(store.list('runs')).toEqual([A]);
});

test.for([
  ['a whole run', 1],
  ['a damaged run', 0],
])('a label that comes after the last look of rm is reported as too late for %s', async ([, submission]) => {
  const store = storeWithRuns({ [A]: {} });
  const label = store.before('mv', '*/removed.*', `REMOVAL_WAIT_SECONDS=-1; commit_label ${A} 1 '${KEEP}'`);
  await store.output(`commit_remove delete '' ${A} ${submission} ${A}`);
  expect([label(), store.list('runs')]).toEqual([A, []]);
});
