// Things that only one process may get, however the processes interleave.
import { describe, expect, test } from 'vitest';
import { newStore } from './store.js';

const claim = (slurmId, reason = '') => `store_claim_chunk outcome runs/a 1 0 ${slurmId} ${reason}; echo $outcome`;
const close = `stop_submission jobs runs/a 1; echo "cancel \${jobs[*]##*/}"`;

function storeWithRun() {
  const store = newStore();
  store.addRun('a');
  return store;
}

describe('a chunk', () => {
  test('goes to the first job, which may ask again', async () => {
    const store = storeWithRun();
    expect(await store.output([claim(7), claim(8), claim(7)].join('\n'))).toBe('claimed\ntaken\nclaimed');
    expect(store.read('runs/a/queued.1.0')).toBe('7 0 None ;\n');
    expect(store.read('index')).toBe('a 7 ;\n');
  });

  test('goes to a duplicate that claims it at the last moment', async () => {
    const store = storeWithRun();
    const rival = store.before('ln', '*queued.1.0', claim(8));
    expect(await store.output(claim(7))).toBe('taken');
    expect(rival()).toBe('claimed');
    expect(store.list('runs/a')).toEqual(['path', 'plan.1', 'queued.1.0', 'run.json']);
  });

  test('keeps the pending reason when the job is quicker than its submitter', async () => {
    const store = storeWithRun();
    const job = store.before('ln', '*queued.1.0', claim(7));
    expect([await store.output(claim(7, 'Priority')), job()]).toEqual(['claimed', 'claimed']);
    expect(store.read('runs/a/queued.1.0')).toBe('7 0 None ;\n7 0 Priority ;\n');
    expect(store.read('index')).toBe('a 7 ;\n');
  });

  test.for([
    ['hard links', []],
    ['no hard links', [{ code: 1, stderr: 'ln: failed to create hard link: Operation not permitted\n' }]],
  ])('goes to one of many jobs, on a file system with %s', async ([, answers]) => {
    const store = storeWithRun();
    store.replay('ln', ...answers);
    const output = await store.output(`for job in {1..12}; do { ${claim('$job')} $job; } & done; wait`);
    const winners = output.split('\n').filter((line) => line.startsWith('claimed'));
    expect(winners).toEqual([`claimed ${store.read('runs/a/queued.1.0').split(' ')[0]}`]);
  });

  test('is unseen while the claim of another host cannot be read', async () => {
    const store = storeWithRun();
    store.replay('ln', { code: 1, stderr: 'ln: failed to create hard link: File exists\n' });
    expect(await store.output(claim(7))).toBe('unseen');
  });

  test('is unwritable on a full disk', async () => {
    const store = storeWithRun();
    store.replay('ln', { code: 1, stderr: 'ln: failed to create hard link: Disk quota exceeded\n' });
    expect(await store.output(claim(7))).toBe('unwritable');
    expect(store.has('index')).toBe(false);
  });

  test('is not claimed for a retry that is taken back at the last moment', async () => {
    const store = storeWithRun();
    store.write({ 'runs/a/plan.2': 'chunk 0 \n' });
    store.before('ln', '*queued.2.0', 'store_withdraw_submission staging/rival a 2');
    expect(await store.output('store_claim_chunk outcome runs/a 2 0 7; echo $outcome')).toBe('unwritable');
    expect(store.has('runs/a/queued.2.0')).toBe(false);
  });
});

describe('closing a submission', () => {
  test('shuts out a job that is just starting', async () => {
    const store = storeWithRun();
    const canceller = store.before('ln', '*queued.1.0', close);
    expect(await store.output(claim(7))).toBe('taken');
    expect(canceller()).toBe('cancel ');
  });

  test('finds a job that starts at the last moment', async () => {
    const store = storeWithRun();
    const job = store.before('ln', '*queued.1.0', claim(7));
    expect([await store.output(close), job()]).toEqual(['cancel 7', 'claimed']);
  });

  test('closes only the chunks that have no job', async () => {
    const store = newStore();
    store.addRun('a', [['chunk', ['0 0-1', '2 0-1']]], { 'queued.1.0': '7 0 None ;\n' });
    expect(await store.output(close)).toBe('cancel 7');
    expect(store.read('runs/a/queued.1.1')).toBe('none 0 None ;\n');
  });
});

describe('a key', () => {
  const claimKey = (run, endedRun = '') => `store_claim_key holder k ${run} ${endedRun}; echo $holder`;

  function storeWithRuns() {
    const store = newStore();
    for (const run of ['a', 'b', 'c']) store.addRun(run);
    return store;
  }

  test('stays with its run until that is named as ended, or removed', async () => {
    const steps = [claimKey('a'), claimKey('b'), claimKey('b', 'a'), 'rm -r runs/b', claimKey('c')];
    expect(await storeWithRuns().output(steps.join('\n'))).toBe('a\na\nb\nc');
  });

  test('goes to one of two runs that claim it at once', async () => {
    const store = storeWithRuns();
    const rival = store.before('ln', '*k.1', claimKey('b'));
    expect([await store.output(claimKey('a')), rival()]).toEqual(['b', 'b']);
  });

  test('goes to one of two runs that both replace an ended one', async () => {
    const store = storeWithRuns();
    await store.output(claimKey('a'));
    const rival = store.before('ln', '*k.2', claimKey('c', 'a'));
    expect([await store.output(claimKey('b', 'a')), rival()]).toEqual(['c', 'c']);
  });
});

describe('the right to list the queue', () => {
  const claimListing = 'store_claim_listing outcome age 4 5; echo $outcome';

  test('goes to one of two sessions', async () => {
    const store = newStore();
    const rival = store.before('ln', '*asking.4', claimListing);
    expect([await store.output(claimListing), rival()]).toEqual(['taken', 'claimed']);
  });

  test.for([
    [-10, 'taken'],
    [-100, 'claimed'],
    [3600, 'claimed'],
  ])('that was claimed at %i s from now is %s', async ([seconds, outcome]) => {
    const earlierClaim = `echo "$(($(date +%s) + ${seconds})) 5" >asking.4`;
    expect(await newStore().output(`${earlierClaim}; ${claimListing}`)).toBe(outcome);
  });

  test('is noted by a job that is queued meanwhile, since that listing may lack it', async () => {
    const store = storeWithRun();
    store.write({ queue: '4 1700000000\n' });
    await store.output(`${claimListing}; ${claim(7)}`);
    expect(store.read('runs/a/queued.1.0')).toBe('7 5 None ;\n');
  });
});

describe('a shared build', () => {
  const build = (name, ending = 'true') => `fill() { mkdir "$1" && echo ${name} >"$1/by" && ${ending}; }
    store_build_once built "$CTX_STORE/envs/e" fill && cat "$built/by" || echo "status $?"`;

  test('is made by one of two jobs that start at once', async () => {
    const store = newStore();
    const rival = store.before('mkdir', '*e/1.build', build('rival'));
    expect([await store.output(build('first')), rival()]).toEqual(['rival', 'rival']);
    expect(store.list('envs/e')).toEqual(['1', '1.build', 'ready']);
  });

  test('that failed leaves nothing to use, and the next job tries again', async () => {
    const store = newStore();
    expect(await store.output(build('first', 'return 3'))).toBe('status 3');
    expect(store.list('envs/e')).toEqual(['1.build']);
    expect(await store.output(build('second'))).toBe('second');
  });

  test('that a purge has deleted is made again', async () => {
    const store = newStore();
    store.write({ 'envs/e/ready': '1\n', 'envs/e/1.build/beat': 'stopped\n' });
    expect(await store.output(build('again'))).toBe('again');
  });
});

test.for([
  ['read', 119, ': >runs/a/queued.1.0'],
  // A folder in the draft's place stops root too.
  ['write', 120, 'mkdir "runs/a/.draft.$HOSTNAME.$BASHPID"'],
])('a job that can never %s its claim fails with %i, and runs nothing', async ([, code, fault]) => {
  const store = storeWithRun();
  const job = `${fault}; CLAIM_PATIENCE_SECONDS=0 SLURM_JOB_ID=7 main_job "$CTX_STORE/runs/a" 1 0`;
  expect([(await store.run(job)).code, store.has('runs/a/events')]).toEqual([code, false]);
});

test.for(['host_key', 'host_key.pub'])("the jobs' SSH host key survives the purge of %s", async (file) => {
  const store = newStore();
  await store.output(`commit_host_key; rm ssh/${file}`);
  const [given, ofPrivateHalf] = (await store.output('commit_host_key; ssh-keygen -y -f ssh/host_key')).split('\n');
  expect(given.trim()).toBe(ofPrivateHalf.trim());
});
