// Handing chunks to Slurm: each exactly once, whatever sbatch answers.
import { describe, expect, test } from 'vitest';
import { sbatch, scancel, scontrol, squeue } from './slurm-answers.js';
import { newStore } from './store.js';

const threeChunks = ['chunk', ['0 0-9', '10 0-9', '20 0-4']];
const feed = (run) => `feed_run outcome _ ${run}; echo $outcome`;
const enqueue = (neverStarts = '') => `load_plan runs/a/plan.1
  enqueue_chunks outcome complaint "$CTX_STORE/runs/a" 1 '${neverStarts}'
  echo "$outcome"`;

function storeWhereSbatchSays(...answers) {
  const store = newStore();
  store.replay('sbatch', ...answers);
  store.replay('scontrol', scontrol.job('PENDING', 'Priority'));
  store.replay('scancel', scancel.done);
  return store;
}

const jobsOf = (store, run) =>
  store
    .list(`runs/${run}`)
    .filter((name) => name.startsWith('queued.'))
    .map((name) => store.read(`runs/${run}/${name}`).split(' ')[0]);

const optionOfEachCall = (store, name) => store.calls('sbatch').map((call) => call.match(`--${name}=(\\S+)`)?.[1]);

describe('a sweep', () => {
  test('is queued up to the limit, and the rest is fed in later', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7), sbatch.overLimit, sbatch.queued(8), sbatch.queued(9));
    store.addRun('a', [threeChunks]);
    expect(await store.output(feed('a'))).toBe('full');
    expect(jobsOf(store, 'a')).toEqual(['7']);
    expect(await store.output(`${feed('a')}; ${feed('a')}`)).toBe('queued\nqueued');
    expect(jobsOf(store, 'a')).toEqual(['7', '8', '9']);
    expect(optionOfEachCall(store, 'array')).toEqual(['0-9', '0-9', '0-9', '0-4']);
  });

  test('with `parallel` has each chunk wait for the one before', async () => {
    const store = storeWhereSbatchSays(...[7, 8, 9].map(sbatch.queued));
    store.addRun('a', [threeChunks, ['parallel', 2]]);
    await store.output(feed('a'));
    expect(optionOfEachCall(store, 'array')).toEqual(['0-9%2', '0-9%2', '0-4%2']);
    expect(optionOfEachCall(store, 'dependency')).toEqual([undefined, 'afterany:7', 'afterany:8']);
  });

  test('that two tasks feed at once keeps one job for the chunk, and cancels the other', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(8), sbatch.queued(9));
    store.addRun('a', [['chunk', ['0 0-9', '10 0-9']]], { 'queued.1.0': '7 0 None ;\n' });
    const rival = store.before('ln', '*queued.1.1', feed('a'));
    expect([await store.output(feed('a')), rival()]).toEqual(['queued', 'queued']);
    expect(jobsOf(store, 'a')).toEqual(['7', '9']);
    expect(store.calls('scancel')).toEqual(['8']);
  });

  test('does not queue a chunk again whose claim a purge has taken', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(8), sbatch.queued(9));
    store.addRun('a', [threeChunks], { 'tasks/0/work/checkpoint': '' });
    await store.output(feed('a'));
    expect([jobsOf(store, 'a'), store.read('runs/a/journal')]).toEqual([['none', '8', '9'], 'lost 1 0 ;\n']);
  });

  test('that is cancelled is not fed', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    store.addRun('a', [threeChunks], { journal: 'cancelling 1 1700000000 all ;\n' });
    expect(await store.output(feed('a'))).toBe('cancelled');
    expect(store.calls('sbatch')).toEqual([]);
  });

  test('that is cancelled while sbatch runs has the new job taken back', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    store.addRun('a', [threeChunks]);
    store.before('sbatch', '*', "commit_cancel a 1 all '' ''");
    await store.output(feed('a'));
    expect(jobsOf(store, 'a')).toEqual(['none', 'none', 'none']);
    expect(store.calls('scancel')).toEqual(['7']);
  });
});

describe('sbatch', () => {
  test.for([
    ['badPartition', 'refused'],
    ['overLimit', 'refused'],
    ['controllerDown', 'unreached'],
    ['timedOut', 'unreached'],
  ])('answering %s leaves the chunk %s', async ([answer, outcome]) => {
    const store = storeWhereSbatchSays(sbatch[answer]);
    store.addRun('a');
    expect(await store.output(`${enqueue()}; echo "$complaint"`)).toBe(`${outcome}\n${sbatch[answer].stderr.trim()}`);
    expect(jobsOf(store, 'a')).toEqual([]);
  });

  test.for(['7;lab\n', 'Submitted batch job 7\n', 'Your balance: 300 hours\n7\n'])(
    "behind a site's wrapper that prints %j gives the job's id",
    async (stdout) => {
      const store = storeWhereSbatchSays({ stdout });
      store.addRun('a');
      await store.output(enqueue());
      expect(store.read('runs/a/queued.1.0')).toBe('7 0 Priority ;\n');
    },
  );

  test.for([
    ['timed out', sbatch.timedOut],
    ['was killed', { code: 137 }],
    ['a wrapper ran over a lost connection', { code: 255, stderr: 'Connection to head closed by remote host.\n' }],
  ])('that %s is not called again if the job is in the queue', async ([, answer]) => {
    const store = storeWhereSbatchSays(answer);
    store.addRun('a');
    store.replay('squeue', squeue.jobs([6, `${store.path}/runs/another`], [7, `${store.path}/runs/a`]));
    expect(await store.output(`${enqueue()}; ${enqueue()}`)).toBe('unreached\nqueued');
    expect(jobsOf(store, 'a')).toEqual(['7']);
    expect(store.calls('sbatch')).toHaveLength(1);
  });

  test('that never reached the controller is called again, without a look at the queue', async () => {
    const store = storeWhereSbatchSays(sbatch.controllerDown, sbatch.queued(7));
    store.addRun('a');
    expect(await store.output(`${enqueue()}; ${enqueue()}`)).toBe('unreached\nqueued');
    expect(store.calls('squeue')).toEqual([]);
  });

  test('that queued a job which can never start has it taken back', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    store.replay('scontrol', scontrol.job('PENDING', 'PartitionTimeLimit'));
    store.addRun('a');
    expect(await store.output(`${enqueue('^Partition')}; echo $complaint`)).toBe('refused\nPartitionTimeLimit');
    expect(store.calls('scancel')).toEqual(['7']);
  });

  test("that queued a job for several partitions keeps it, since Slurm's reason is about one", async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    store.replay('scontrol', { stdout: 'JobId=7 JobState=PENDING Reason=PartitionTimeLimit Partition=main,gpu X=1\n' });
    store.addRun('a');
    expect(await store.output(enqueue('^Partition'))).toBe('queued');
  });

  test('that queued a job whose id cannot be stored has it taken back', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    store.replay('ln', { code: 1, stderr: 'ln: failed to create hard link: No space left on device\n' });
    store.addRun('a');
    expect(await store.output(enqueue())).toBe('unrecorded');
    expect(store.calls('scancel')).toEqual(['7']);
  });
});

describe('a run that waits for another', () => {
  function addQueuedRun(store, run, slurmIds) {
    const claims = slurmIds.map((slurmId, chunk) => [`queued.1.${chunk}`, `${slurmId} 0 None ;\n`]);
    store.addRun(run, [['chunk', slurmIds.map(() => '0 0-9')]], Object.fromEntries(claims));
    store.replay('scontrol', scontrol.job('PENDING', 'Priority', run));
  }

  const waitingPlan = (need, chunks = ['0 ']) => [
    ['chunk', chunks],
    ['need', need],
  ];

  test.for([
    ['success', [5], 'afterok:5'],
    ['success', [5, 6], 'afterok:5,afterok:6'],
    ['failure', [5], 'afternotok:5'],
    ['failure', [5, 6], 'afterany:5,afterany:6'],
    ['end', [5, 'none'], 'afterany:5'],
    ['each-late', [5], 'afterany:5'],
  ])('on %s of the jobs %j depends on %s', async ([condition, slurmIds, dependency]) => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    addQueuedRun(store, 'needed', slurmIds);
    store.addRun('a', waitingPlan(`${condition} needed`));
    await store.output(feed('a'));
    expect(optionOfEachCall(store, 'dependency')).toEqual([dependency]);
  });

  test.for([
    ['has given its id to another job', scontrol.job('RUNNING', 'None', 'another')],
    ['has forgotten it', scontrol.forgotten],
  ])('goes by the record of a job when Slurm %s', async ([, answer]) => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    addQueuedRun(store, 'needed', [5]);
    store.replay('scontrol', answer);
    store.addRun('a', waitingPlan('success needed'));
    await store.output(feed('a'));
    expect([optionOfEachCall(store, 'dependency'), store.has('runs/a/unproven.1')]).toEqual([[undefined], true]);
  });

  test('is not queued while Slurm does not say whose the id is', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    addQueuedRun(store, 'needed', [5]);
    store.replay('scontrol', squeue.timedOut);
    store.addRun('a', waitingPlan('success needed'));
    expect([await store.output(feed('a')), store.calls('sbatch')]).toEqual(['unreached', []]);
  });

  test('on each pairs their chunks', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7), sbatch.queued(8));
    addQueuedRun(store, 'needed', [5, 6]);
    store.addRun('a', waitingPlan('each needed', ['0 0-9', '10 0-9']));
    await store.output(feed('a'));
    expect(optionOfEachCall(store, 'dependency')).toEqual(['aftercorr:5', 'aftercorr:6']);
  });

  test('is not queued if it needs the success of a chunk that was closed', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(7));
    addQueuedRun(store, 'needed', [5, 'none']);
    store.addRun('a', waitingPlan('success needed'));
    expect(await store.output(enqueue())).toBe('deferred');
    expect(store.calls('sbatch')).toEqual([]);
  });

  // A site's wrapper may lose sbatch's exit code.
  test.for([1, 0])('leaves out a job that Slurm has forgotten, when sbatch exits with %i', async (code) => {
    const store = storeWhereSbatchSays({ ...sbatch.badDependency, code }, sbatch.queued(7));
    store.replay('scontrol', scontrol.forgotten, scontrol.job('RUNNING'));
    store.addRun('a', waitingPlan(['success #5', 'success #6']));
    expect(await store.output(enqueue())).toBe('queued');
    expect(optionOfEachCall(store, 'dependency')).toEqual(['afterok:5,afterok:6', 'afterok:6']);
  });

  test('is queued by whoever queues the rest of that run', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(5), sbatch.queued(7));
    store.addRun('needed');
    store.addRun('a', waitingPlan('success needed'));
    expect(await store.output(`${enqueue()}; ${feed('needed')}`)).toBe('deferred\nqueued');
    expect(jobsOf(store, 'a')).toEqual(['7']);
    expect(store.list('runs/needed/waiters')).toEqual([]);
  });

  test('is not forgotten if that happens just before it joins the waiters', async () => {
    const store = storeWhereSbatchSays(sbatch.queued(5), sbatch.queued(7));
    store.replay('scontrol', scontrol.job('PENDING', 'Priority', 'needed'));
    store.addRun('needed');
    store.addRun('a', waitingPlan('success needed'));
    store.before('mkdir', '*waiters', feed('needed'));
    expect(await store.output(enqueue())).toBe('queued');
    expect(optionOfEachCall(store, 'dependency')).toEqual([undefined, 'afterok:5']);
  });
});

describe('a cancel', () => {
  const typesInJournal = (store) => store.read('runs/a/journal').match(/^\w+/gm);

  test.for([
    ['done', 0, ['cancelling', 'cancelled']],
    ['alreadyEnded', 0, ['cancelling', 'cancelled']],
    ['forgotten', 0, ['cancelling', 'cancelled']],
    ['controllerDown', 1, ['cancelling', 'uncancelled']],
  ])('that scancel answers with %s exits with %i', async ([answer, code, types]) => {
    const store = storeWhereSbatchSays();
    store.replay('scancel', scancel[answer]);
    store.addRun('a', undefined, { 'queued.1.0': '7 0 None ;\n' });
    expect(await store.run("commit_cancel a 1 all '' ''")).toMatchObject({ code });
    expect(store.calls('scancel')).toEqual(['7']);
    expect(typesInJournal(store)).toEqual(types);
  });

  test('names a job once, even if two targets have it', async () => {
    const store = storeWhereSbatchSays();
    store.addRun('a', undefined, { 'queued.1.0': '7 0 None ;\n' });
    await store.output("commit_cancel a 1 all 7 '' a 1 all '' '' '' '' all '8_[1-3] 8_[1-3]' ''");
    expect(store.calls('scancel')).toEqual(['7 8_[1-3]']);
  });

  test('of many jobs asks Slurm once, and spares those of other runs, submissions and tools', async () => {
    const store = storeWhereSbatchSays();
    const folder = '/another/path/to/runs/a';
    const others = [
      [2, '/s/runs/b'],
      [3, folder, 'slurm.2.0.%j.out'],
      [4, `${folder}/work`, 'slurm-%j.out'],
      [5, folder, 'slurm-%j.out'],
    ];
    store.replay('squeue', squeue.jobs(['1_[0-3]', folder], ...others));
    store.addRun('a');
    await store.output("commit_cancel a 1 all '1 2 3 4 5 6' ''");
    expect([store.calls('scancel'), store.calls('squeue').length, store.calls('scontrol')]).toEqual([['1'], 1, []]);
  });

  test('fails, and cancels nothing, while Slurm does not say whose the id is', async () => {
    const store = storeWhereSbatchSays();
    store.replay('scontrol', squeue.timedOut);
    store.addRun('a', undefined, { 'queued.1.0': '7 0 None ;\n' });
    expect(await store.run("commit_cancel a 1 all '' ''")).toMatchObject({ code: 1 });
    expect(store.calls('scancel')).toEqual([]);
  });

  test("of a duplicate spares the run's own job", async () => {
    const store = storeWhereSbatchSays();
    store.addRun('a', undefined, { 'queued.1.0': '71 0 None ;\n' });
    await store.output('commit_drop_duplicate a 71; commit_drop_duplicate a 7');
    expect(store.calls('scancel')).toEqual(['7']);
  });
});
