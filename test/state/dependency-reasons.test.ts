// The words for a run that was cancelled for a dependency, and for a pipeline that did not complete.
import { describe, expect, test } from 'vitest';
import { parseReport } from '../../src/state/evidence.js';
import { Knowledge } from '../../src/state/knowledge.js';
import { statusOf } from '../../src/state/status.js';

const started = 'start 1 1 100 1 0 n 1 0';
const exited = (code) => [started, `exit 1 200 ${code} exited final 1`];
const blamed = (run) => [`note 1 ${run}`, 'exit 1 200 130 unmet final 1'];
const cancelledBySlurm = (id) =>
  `slurm ${JSON.stringify({ id, state: 'CANCELLED', exitCode: 0, signal: 0, nodeList: '', workDir: '', reason: 'DependencyNeverSatisfied' })}`;

/** A run's part of the agent's report. Its Slurm id is 7. `tasks` has the events of each task of a sweep. */
function run(id, { needs = {}, events = [], tasks, journal = [], live = true, header = {} } = {}) {
  const chunks = [{ offset: 0, indices: tasks ? `0-${tasks.length - 1}` : '' }];
  const submission = { firstAttempt: 1, chunks, request: {}, roles: [] };
  submission.needs = Object.entries(needs).map(([needed, on]) => ({ id: needed, on }));
  const files = [
    `run.json:${JSON.stringify({ format: 1, id, name: id.replace(/-id$/, ''), kind: tasks ? 'sweep' : 'job', ...header })}`,
    `round.1:50 ${JSON.stringify(submission)}`,
    'queued.1.0:7 0 None ;',
    ...events.map((line) => `events:${line} ;`),
    ...(tasks ?? []).flatMap((lines, task) => lines.map((line) => `tasks/${task}/events:${line} ;`)),
    ...journal.map((line) => `journal:${line} ;`),
  ];
  return [`#run ${id}\n#folder ${id}`, live ? `#live ${id}` : '', ...files.map((file) => `./${id}/${file}`)].join('\n');
}

function statusIn(id, ...runs) {
  const knowledge = new Knowledge();
  knowledge.learn(parseReport(['#now 300', ...runs].join('\n')));
  return statusOf(knowledge.stateOf(id), { cluster: 'lab', store: '/store', home: '/home' });
}

function pipeline(jobs) {
  const ids = Object.fromEntries(Object.keys(jobs).map((name) => [name, `${name}-id`]));
  const parts = Object.entries(jobs).map(([name, job]) => run(ids[name], { ...job, header: { pipeline: 'flow' } }));
  return statusIn('flow', run('flow', { header: { kind: 'pipeline', jobs: ids } }), ...parts);
}

describe('an unmet dependency', () => {
  test.for([
    ['success', { events: exited(3) }, 'Cancelled: it needed `a` to succeed, and `a` failed.'],
    ['success', { journal: ['cancelled 1 90 all'] }, 'Cancelled: it needed `a` to succeed, and `a` was cancelled.'],
    [
      'success',
      { events: [started, 'exit 1 200 0 checkpointed final 1'] },
      'Cancelled: it needed `a` to succeed, and `a` reached its time limit.',
    ],
    ['failure', { events: exited(0) }, 'Cancelled: it needed `a` to fail, and `a` succeeded.'],
  ])('on %s says what was needed and what happened (%#)', ([on, needed, reason]) => {
    const status = statusIn('b', run('a', needed), run('b', { needs: { a: on } }));
    expect(status).toMatchObject({ state: 'cancelled', exitCode: 130, reason });
  });

  test('on end does not exist', () => {
    expect(statusIn('b', run('a', { events: exited(3) }), run('b', { needs: { a: 'end' } })).state).toBe('pending');
  });

  test('on each names the task', () => {
    const needed = run('a', { tasks: [exited(0), exited(3)] });
    const waiting = run('b', { needs: { a: 'each' }, tasks: [exited(0), []], journal: [cancelledBySlurm('7_1')] });
    expect(statusIn('b', needed, waiting).reason).toBe(
      '1 of 2 tasks did not complete. Task 1: Cancelled: it needed task 1 of `a` to succeed, and that task failed.',
    );
  });

  test('is the one that the job blamed, even when that run has since been removed or has succeeded', () => {
    const waiting = run('b', { needs: { other: 'success', a: 'success' }, events: blamed('a'), live: false });
    const reason = 'Cancelled: it needed `a` to succeed, and `a` did not.';
    expect(statusIn('b', waiting).reason).toBe(reason);
    expect(statusIn('b', run('a', { events: exited(0) }), waiting).reason).toBe(reason);
  });

  test.for([
    [{ '#12': 'success', c: 'end' }, 'Cancelled: it needed job 12 to succeed, and job 12 did not.'],
    [
      { '#12': 'success', c: 'failure' },
      'Cancelled: it needed job 12 to succeed and `c` to fail, and one of them did not.',
    ],
    [{}, 'Cancelled: a job that it depended on did not end in the way that it needed.'],
  ])('that only Slurm saw is described no further than is known (%#)', ([needs, reason]) => {
    expect(statusIn('b', run('b', { needs, journal: [cancelledBySlurm('7')] })).reason).toBe(reason);
  });

  test('keeps the words of a stored verdict', () => {
    const reason = 'It was cancelled because a, which it waited for, did not end as it needed.';
    const verdict = `verdict 1 ${JSON.stringify({ state: 'cancelled', exitCode: 130, reason, time: 200 })}`;
    const stored = run('b', { needs: { a: 'success' }, journal: [verdict], live: false });
    expect(statusIn('b', stored)).toMatchObject({ state: 'cancelled', done: true, reason });
  });
});

describe("a pipeline's reason", () => {
  const oneOfFourFails = { tasks: [exited(0), exited(1), exited(0), exited(0)] };

  test('follows a failure to every job that it stopped', () => {
    const status = pipeline({
      align: oneOfFourFails,
      call: { needs: { 'align-id': 'success' } },
      merge: { needs: { 'call-id': 'success' } },
    });
    expect(status.reason).toBe('`align` failed (1 of 4 tasks), so `call` and `merge` were cancelled.');
    expect(status.jobs.call.reason).toBe('Cancelled: it needed `align` to succeed, and `align` failed.');
  });

  test('blames a success where a job waited for a failure', () => {
    const status = pipeline({ train: { events: exited(0) }, alarm: { needs: { 'train-id': 'failure' } } });
    expect(status.reason).toBe('`train` succeeded, so `alarm` was cancelled.');
  });

  test('counts the tasks that lost their partners', () => {
    const call = { needs: { 'align-id': 'each' }, tasks: [exited(0), blamed('align-id'), exited(0), exited(0)] };
    expect(pipeline({ align: oneOfFourFails, call }).reason).toBe(
      '`align` failed (1 of 4 tasks), so 1 of 4 tasks of `call` was cancelled.',
    );
  });

  test('keeps unrelated endings apart', () => {
    const status = pipeline({
      first: { events: exited(3) },
      report: { needs: { 'first-id': 'end' }, events: exited(4) },
      byHand: { needs: { 'first-id': 'success' }, journal: ['cancelled 1 90 all'] },
    });
    expect(status.reason).toBe('`first` failed (exit code 3). `report` failed (exit code 4). `byHand` was cancelled.');
  });

  test('is absent while nothing has failed', () => {
    expect(pipeline({ first: { events: exited(0) }, second: { events: [started] } }).reason).toBeNull();
  });
});
