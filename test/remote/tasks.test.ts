// Which submission has each task of a sweep that has grown, and what a job that waited for it concludes.
import { expect, test } from 'vitest';
import { newStore } from './store.js';

const exit = (submission: number, code = 0) => `exit 1 5 ${code} exited final ${submission} log=0 ;\n`;

/** Task 1 has changed and task 3 is new in the second submission of `a`. The run `b` waits for it. */
function grownSweep(files: Record<string, string>, ownFiles: Record<string, string> = {}) {
  const store = newStore();
  const tasks = {
    params: '0\tn=0\n1\tn=1\n2\tn=2\n',
    'params.2': '1\tn=9\n3\tn=3\n',
    'plan.2': 'chunk 0 1,3\nbeside 1\n',
  };
  const ends = [exit(1), exit(2), exit(1), exit(2)].map((line, task) => [`tasks/${task}/events`, line]);
  store.addRun('a', [['chunk', '0 0-2']], { ...tasks, ...Object.fromEntries(ends), ...files });
  store.addRun('b', [['has_pairs', true]], ownFiles);
  const resultOf = (task = '') =>
    store.output(`enter_run "$CTX_STORE/runs/b" 1; sleep() { ((SECONDS += 100)); }
      find_run_result found "$CTX_STORE/runs/a" ${task}; echo $found`);
  return { store, resultOf };
}

test('a task belongs to the last submission that lists it', async () => {
  const { store } = grownSweep({ journal: 'pruned 1 1-2 ;\n' });
  const script = `store_list_tasks found runs/a; printf '%s\\n' "\${found[@]}"
    for number in 0 1; do store_is_replaced runs/a 1 $number && echo "replaced $number"; done
    store_open_submissions found runs/a; echo "\${found[*]}"`;
  expect(await store.output(script)).toBe('1 0\n2 1 3\nreplaced 1\n1 2');
});

test.each([
  ['all tasks have completed', {}, 'success'],
  ['a task of the earlier submission has failed', { 'tasks/2/events': exit(1, 3) }, 'failure'],
  ['that task is pruned', { 'tasks/2/events': exit(1, 3), journal: 'pruned 1 2 ;\n' }, 'success'],
  ['a changed task has completed only with its old values', { 'tasks/1/events': exit(1) }, 'failure'],
  [
    'a task has failed again after it was pruned',
    { 'tasks/1/events': exit(2, 1), journal: 'pruned 1 1 ;\n' },
    'failure',
  ],
])('where %s, the sweep counts as it should', async (_, files, expected) => {
  expect(await grownSweep(files).resultOf()).toBe(expected);
});

test('a task waits for its partner, and does not start if the list of pairs is gone', async () => {
  const failed = { 'tasks/2/events': exit(1, 3) };
  const { resultOf } = grownSweep(failed, { 'pairs.1': '0 other 1\n0 a 2\n2 a 0\n' });
  expect([await resultOf('0'), await resultOf('1'), await resultOf('2')]).toEqual(['failure', 'success', 'success']);
  expect(await grownSweep(failed).resultOf('0')).toBe('failure');
});

test.each([
  ['is taken back', 'store_withdraw_submission staging/x a 2; rm -r staging/x', 'runs'],
  ['stands', 'rm -r staging/x', ''],
  ['has lost its submitter', '((SECONDS += 1000))', ''],
])('a task that starts while an extension replaces it waits until that %s', async (_, meanwhile, expected) => {
  const { store } = grownSweep({ 'queued.1.0': '7 0 None ;\n' });
  store.write({ 'staging/x/a/packs/program.sh': '' });
  const script = `sleep() { ${meanwhile}; }; supervise() { echo runs; exit; }
    SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=1 main_job "$CTX_STORE/runs/a" 1 0`;
  expect(await store.output(script)).toBe(expected);
});

test('a submission that is taken back leaves the secrets of live tasks, and no verdict for the next', async () => {
  const { store } = grownSweep({ secrets: 'A=1\n', journal: 'pruned 1 2 ;\nverdict 2 {} ;\npruned 2 3 ;\n' });
  await store.output('store_withdraw_submission staging/x a 2');
  expect(store.list('runs/a').filter((name) => /2$|secrets/.test(name))).toEqual(['secrets']);
  expect(store.read('runs/a/journal')).toBe('pruned 1 2 ;\n');
});
