import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser, Page, Response } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Cluster, Job, Run } from '../../src/index.js';
import { startBrowser } from '../dashboard/browser.js';
import { button, fitsWidth, logOf, narrow, openPage, shows, stateIs } from '../dashboard/page.js';
import { serve } from '../dashboard/serve.js';
import { startCluster, type TestCluster } from '../support/cluster.js';
import { newUser, type User, until } from '../support/user.js';

let lab: TestCluster;
let browser: Browser;
let user: User;
let cluster: Cluster;
let dashboard: Awaited<ReturnType<typeof serve>>;
let outOfTime: Run;
const complaints: string[] = [];

const open = (query = {}, options = {}) => openPage(browser, dashboard.url, { query, options, complaints });
const openRun = ({ id }: { id: string }, options = {}) => open({ on: 'lab', run: id }, options);
const submit = (job: Job, options = {}) =>
  cluster.submit({ workdir: false, memory: '100M', ...job }, { cwd: user.project, ...options });
const started = (run: Run) => until(async () => (await run.status()).usage, `${run.id} to start`);
const awaitGate = (name: string) => `until [ -e ${join(lab.home, name)} ]; do sleep 0.2; done`;
const openGate = (name: string) => writeFileSync(join(lab.home, name), '');
const rowsOf = async (page: Page) =>
  (await logOf(page).locator('> div').allTextContents()).map((row) => row.trim()).filter(Boolean);
const held = { sbatch: { hold: true } };

beforeAll(async () => {
  // The tests fill the GPU nodes, and the last asks Slurm about the first job.
  [lab, browser] = await Promise.all([startCluster({ slurmConf: ['MinJobAge=3600', 'KillWait=30'] }), startBrowser()]);
  user = await newUser(lab);
  [cluster, dashboard] = await Promise.all([user.connect(), serve(user)]);
  // Slurm looks for jobs that are over their limit only twice a minute, so this one waits beside the other tests.
  outOfTime = await submit({ name: 'endless', run: 'sleep 600', sbatch: { nodelist: 'cpu01' } });
  await started(outOfTime);
  await lab.sh(`scontrol update job=${outOfTime.snapshot.slurmIds[0]} EndTime=now+2`);
});

afterAll(() => expect(complaints).toEqual([]));

describe('a log', () => {
  test('redraws progress bars that are wider than the page', async () => {
    const run = await submit({
      name: 'bars',
      run: `bar() { printf '\\r%s %03d%% %0*d end' "$1" "$2" "$3" 0; }
        for n in 1 2 3; do bar phone $n 61; done; echo
        bar wide 1 126; ${awaitGate('bars')}
        for n in 2 3 4; do bar wide $n 126; sleep 0.3; done; echo
        for n in 1 2 3; do bar outer $n 140; echo; bar inner $n 160; printf '\\e[A'; done; printf '\\n\\nfinished\\n'`,
    });
    const pages = await Promise.all([openRun(run), openRun(run, narrow)]);
    for (const page of pages) await shows(logOf(page), 'wide 001%');
    openGate('bars');
    for (const page of pages) {
      await shows(logOf(page), 'finished');
      const rows = (await rowsOf(page)).map((row) => row.replace(/ 0+ end$/, ''));
      expect(rows).toEqual(['phone 003%', 'wide 004%', 'outer 003%', 'inner 003%', 'finished']);
      expect(await fitsWidth(page)).toBe(true);
      await page.getByLabel('Log output').press('ArrowRight');
      await page.waitForFunction('document.querySelector(".log-screen").scrollLeft > 0');
    }
  });

  test('of many redraws has all its lines, or says that it does not', async () => {
    const run = await submit({
      name: 'epochs',
      sweep: { epochs: [30, 60] },
      run: `echo starting
        for epoch in $(seq $epochs); do
          printf "\\repoch $epoch: %04d/1000 [##############################] loss=0.1234" $(seq 1000)
          printf '\\nvalidated %s\\n' $epoch
        done`,
    });
    await run.wait();
    const page = await openRun(run);
    await shows(logOf(page), 'validated 30');
    await page.getByLabel('Log output').press('Home');
    await shows(logOf(page), /^starting\s*epoch 1: 1000.1000.*validated 1\s*epoch 2: 1000/);
    expect(await page.getByText('Only the end').count()).toBe(0);
    await button(page, 'Task 1: completed').click();
    await shows(page.locator('.log-note'), `Only the end of the log is shown. sortie logs ${run.id} --task 1`);
  });

  test('that was chosen while out of sight follows, until the user scrolls up', async () => {
    const run = await submit({
      name: 'follow',
      sweep: { n: [0, 1] },
      run: `echo '{"n": 1}' >"$SORTIE_RESULT"; seq -f "task $n line %g" 100; [ $n = 1 ] || exit 0
        for step in $(seq 9); do ${awaitGate('step$step')}; seq -f "step $step line %g" 30; done`,
    });
    const page = await openRun(run, { viewport: { width: 600, height: 700 } });
    /** Resolves once the page has written the step's output, and asks for more. */
    const passGate = async (step: number) => {
      const hasOutput = async (answer: Response) =>
        (await answer.text().catch(() => '')).includes(`step ${step} line 30`);
      const output = page.waitForResponse(hasOutput);
      openGate(`step${step}`);
      await output;
      await page.waitForRequest(/\/log\?/);
    };
    // A terminal that is out of sight takes its new size only when the browser is idle. The test says when that is.
    await page.evaluate('window.idleWork = []; requestIdleCallback = (work) => idleWork.push(work); null');
    await button(page, 'Task 0: completed').click();
    await page.getByLabel('Log of task 0').waitFor();
    await button(page, 'Task 1: running').click();
    await page.getByLabel('Log of task 1').locator('.log:not(:has(.log-silence))').waitFor();
    await passGate(1);
    await passGate(2);
    await page.evaluate('for (const work of idleWork.splice(0)) work({ timeRemaining: () => 50 })');
    await button(page, 'Log').click();
    await passGate(3);
    await shows(logOf(page), 'step 3 line 30');
    await page.getByLabel('Log output').press('Home');
    await button(page, 'Jump to the end').waitFor();
    await passGate(4);
    expect((await rowsOf(page))[0]).toBe('task 1 line 1');
    await button(page, 'Jump to the end').click();
    openGate('step5');
    await shows(logOf(page), 'step 5 line 30');
  });
});

describe('a failed sweep', () => {
  let run: Run;
  beforeAll(async () => {
    run = await submit({
      name: 'scores',
      sweep: { seed: [0, 1, 2] },
      run: `case $seed in
        0) echo '{"total": 12345.6, "accuracy": 0.99989, "loss": 0.123456781}' ;;
        1) echo '{"total": 12348.6, "accuracy": 0.99994, "loss": 0.123456789}' ;;
        2) echo "ModuleNotFoundError: No module named 'einops'" >&2; exit 1 ;;
      esac >"$SORTIE_RESULT"`,
    });
    await run.wait();
  });

  test('shows results that differ as different, on the axis too', async () => {
    const page = await openRun(run);
    await page.getByLabel('Result to plot').selectOption('accuracy');
    await page.getByRole('img', { name: 'accuracy against seed' }).waitFor();
    const cells = await page.locator('td.result').allTextContents();
    expect(cells.join(' ').trim()).toBe('12345.6 0.99989 0.12345678 12348.6 0.99994 0.12345679');
    const ticks = () => page.locator('.result-plot g text').allTextContents();
    expect(await ticks()).toEqual(['0.99988', '0.9999', '0.99992', '0.99994']);
    await page.getByLabel('Result to plot').selectOption('total');
    await page.getByRole('img', { name: 'total against seed' }).waitFor();
    expect(await ticks()).toEqual(['12345', '12346', '12347', '12348', '12349']);
  });

  test("is found by what its log names, and by a task's Slurm id", async () => {
    const page = await open();
    for (const search of ['einops', `${run.snapshot.slurmIds[0]}_2`]) {
      await page.getByLabel('Search runs').fill('nothing-like-this');
      await shows(page.locator('.empty'), 'No run matches');
      await page.getByLabel('Search runs').fill(search);
      await shows(page.getByRole('status'), /^1 run$/);
      expect(await page.locator('.rows strong').allTextContents()).toEqual(['scores']);
    }
  });

  test('waits for output while its retry is queued, as does a job', async () => {
    const job = await submit({ name: 'once', run: 'echo ModuleNotFoundError; false' });
    await job.wait();
    for (const each of [run, job]) {
      const page = await openRun(each);
      await page.locator('.log').scrollIntoViewIfNeeded();
      await shows(logOf(page), 'ModuleNotFoundError');
      await each.retry({ changes: held });
      await shows(page.locator('.log-silence'), 'Waiting for output');
      await until(async () => (await rowsOf(page)).length === 0, 'the old output to go');
      await page.getByRole('combobox', { name: 'Attempt' }).selectOption('1');
      await shows(logOf(page), 'ModuleNotFoundError');
    }
  });
});

describe('the dialog', () => {
  const alsoStopped = async (page: Page, action: string) => {
    await button(page, action).click();
    await shows(page.getByRole('dialog'), 'This also stops');
    const texts = await page.locator('.also-stopped li').allTextContents();
    await button(page, 'Go back').click();
    return texts.map((text) => text.replace(/ \S+$/, '')).sort();
  };

  test('names the runs that need a job or a task', async () => {
    const sweep = { n: [1, 2] };
    const pipeline = await submit({
      name: 'steps',
      jobs: {
        align: { ...held, sweep, run: 'true' },
        call: { sweep, after: { ref: 'align', on: 'each' }, run: 'true' },
        merge: { after: 'call', run: 'true' },
        tidy: { after: { ref: 'align', on: 'end' }, run: 'true' },
      },
    });
    await submit({ name: 'report', after: pipeline.id, run: 'true' });
    const page = await openRun(pipeline.snapshot.jobs.align);
    const call = 'call, in the tasks that depend on it';
    expect(await alsoStopped(page, 'Cancel')).toEqual([call, 'merge', 'report']);
    expect(await alsoStopped(page, 'Cancel task')).toEqual([call, 'merge', 'report']);
    expect(await alsoStopped(page, 'Prune task')).toEqual([call]);
    expect(await alsoStopped(await openRun(pipeline), 'Cancel')).toEqual(['report']);
  });

  test('names the runs inside an allocation', async () => {
    const allocation = await cluster.up({ name: 'desk', workdir: false, memory: '400M' }, { cwd: user.project });
    await submit({ name: 'inside', run: 'sleep 600' }, { in: 'desk' });
    expect(await alsoStopped(await openRun(allocation), 'Release')).toEqual(['inside']);
    await allocation.cancel();
  });

  test('says that a cancel waits for a silent cluster, and so does the page after it', async () => {
    const run = await submit({ name: 'outage', run: 'echo working; sleep 600' });
    const page = await openRun(run);
    await shows(logOf(page), 'working');
    await shows(page.locator('.live'), 'live');
    await button(page, 'Cancel').click();
    const waiting = 'Waiting for lab to answer';
    lab.link.freeze();
    try {
      await button(page, 'Cancel run').click();
      await shows(page.getByRole('dialog'), waiting);
      await button(page, 'Close').click();
      await shows(page.locator('main > .notice'), /Waiting for lab to answer.*cancel outage/);
      await shows(page.locator('.live'), 'waiting for lab');
    } finally {
      lab.link.thaw();
    }
    await stateIs(page, 'cancelled');
    await page.getByText(waiting).waitFor({ state: 'detached' });
  });
});

test('two runs show their command, note and size, and are compared side by side', async () => {
  const train = (accuracy: string) =>
    `head -c 3M /dev/urandom >model.pt\necho '{"accuracy": ${accuracy}}' >"$SORTIE_RESULT"\n`;
  const job = { workdir: '.', run: ['bash', 'train.sh'] };
  user.write({ 'train.sh': train('0.99989') });
  const first = await submit({ ...job, name: 'baseline', note: 'For <b>table 2</b>', params: { lr: '0.1' } });
  user.write({ 'train.sh': train('0.99994'), 'new é.txt': '<i>new</i>\n' });
  const second = await submit({ ...job, name: 'variant', memory: '200M', params: { lr: '0.2' } });
  await Promise.all([first.wait(), second.wait()]);

  const page = await open({ q: 'table train.sh' }, narrow);
  await page.locator('.rows a', { hasText: 'For <b>table 2</b>' }).click();
  await shows(page.locator('.run-head'), 'For <b>table 2</b>');
  await shows(page.getByLabel('Command'), 'bash train.sh');
  await shows(page.getByLabel('Details'), /Size3(\.\d)? MB in \d+ files/);
  await button(page, 'Compare').click();
  await page.locator('.rows a', { hasText: 'variant' }).click();
  await shows(page.locator('.differs'), /^accuracy0\.999890\.99994$/);
  await shows(page.locator('.differs'), /^lr0\.10\.2$/);
  await shows(page.locator('.patch-row'), /^memory: 100Mmemory: 200M$/);
  await shows(page.locator('.patch-row'), /^echo.*0\.99989.*echo.*0\.99994/);
  expect(await page.locator('.patch summary').allTextContents()).toEqual(['(settings)', 'new é.txtadded', 'train.sh']);
  expect(await page.locator('main :is(b, i)').count()).toBe(0);
  expect(await fitsWidth(page)).toBe(true);
  await page.getByRole('link', { name: 'Swap' }).click();
  await shows(page.locator('.patch summary'), 'new é.txtremoved');
  const missing = await dashboard.api(`runs/lab/${first.id}/diff/lab/nothing-aaaaaa`);
  expect(missing).toMatchObject({ error: { code: 'not_found' } });

  await page.keyboard.press('d');
  await shows(page.locator('.sizes tr'), /^baseline.* 3(\.\d)? MB\d+completedFor <b>table 2/);
  await shows(page.locator('.sizes tr'), /^uploads/);
  expect(await fitsWidth(page)).toBe(true);
});

test('the jobs that a run has submitted stand below it, and are cancelled with it on request', async () => {
  const run = await submit({
    name: 'driver',
    run: 'for n in 1 2; do sbatch -H -J part$n --wrap true; done; sleep 600',
  });
  const page = await open();
  await until(async () => {
    const names = await page.locator('.rows strong').allTextContents();
    return names.join().includes('driver,part1,part2') && (await page.locator('.row.child').count()) === 2;
  }, 'the jobs below their run');
  await page.locator('.row.child').first().click();
  await page.getByLabel('Details').getByRole('link', { name: run.id }).click();
  await shows(page.getByLabel('Submitted jobs'), /pendingpart1.*pendingpart2/);
  await button(page, 'Cancel').click();
  await page.getByLabel('Also cancel the 2 live jobs').check();
  await button(page, 'Cancel run').click();
  await shows(page.getByLabel('Submitted jobs'), /cancelled.*cancelled/);
});

test('GPUs on a node with no free CPU or memory are not usable now', async () => {
  // Each needs its whole node, so nothing else may be left there.
  await lab.sh('scancel --nodelist=gpu01,gpu02');
  const take = (options: string) => lab.sh(`sbatch -J full ${options} -o /dev/null --wrap 'sleep 600'`);
  await take('-w gpu01 -c "$(sinfo -h -n gpu01 -o %c)" --mem=100M --gres=gpu:1');
  await take('-w gpu02 --mem="$(sinfo -h -n gpu02 -o %m)"');
  await until(async () => (await lab.sh('squeue -h -n full -o %t')).stdout === 'R\nR\n', 'the nodes to be full');
  expect(await cluster.gpus()).toEqual([
    { cluster: 'lab', type: 'a100', total: 6, free: 0, unusable: 5 },
    { cluster: 'lab', type: 'v100', total: 2, free: 0, unusable: 2 },
  ]);
  expect((await user.sortie(['gpus'])).stdout).toMatch(/NOT USABLE NOW\na100 +0 +6 +5 idle on nodes with no free CPU/);
  const page = await open({ view: 'clusters' });
  await shows(page.locator('.totals li'), /Free a100 GPUs0 of 65 idle but not usable now/);
  await shows(page.locator('.nodes tr'), /gpu01.*0 of 4 a1003 not usable now/);
});

describe('a long list', () => {
  const name = 'resnet50-on-imagenet-with-warmup-and-cosine-decay-and-label-smoothing-seed';
  beforeAll(async () => {
    const submissions = `for n in $(seq 70); do sbatch -H -J ${name}$n -o /dev/null --wrap true; done`;
    expect((await lab.sh(submissions)).stderr).toBe('');
  });
  const focused = (page: Page) => page.locator('.rows li:has(a:focus)');

  test('opens again at the run that was left, and Esc leaves the search box', async () => {
    const page = await open({ q: 'resnet' });
    await shows(page.getByRole('status'), /^70 runs$/);
    await page.keyboard.press('/');
    await page.keyboard.press('Escape');
    expect(await page.locator('input:focus').count()).toBe(0);
    expect(await page.getByLabel('Search runs').inputValue()).toBe('resnet');
    for (let row = 1; row <= 55; row++) {
      await page.locator(`.rows li[aria-posinset="${row}"]`).waitFor({ state: 'attached' });
      await page.keyboard.press('j');
    }
    const before = await focused(page).boundingBox();
    for (const goBack of [() => page.keyboard.press('Escape'), () => page.goBack()]) {
      await page.keyboard.press('Enter');
      await shows(page.locator('.run-head'), `${name}16`);
      await goBack();
      expect(await focused(page).getAttribute('aria-posinset')).toBe('55');
      expect(await focused(page).boundingBox()).toEqual(before);
    }
  });

  test.for([{}, narrow])('shows the end of a long name, and all of it in a tooltip: %o', async (options) => {
    const page = await open({ q: 'seed7' }, options);
    await shows(page.getByRole('status'), /^2 runs$/);
    for (const end of ['seed7', 'seed70']) {
      const whole = page.getByTitle(name.replace(/seed$/, end), { exact: true });
      await page.locator(`.rows strong [data-end$="smoothing-${end}"]`).waitFor();
      const [box, column] = await Promise.all([whole.boundingBox(), page.locator('.row-name').first().boundingBox()]);
      expect(box.x + box.width).toBeLessThanOrEqual(column.x + column.width);
      expect(await whole.innerText()).toBe(name.replace(/seed$/, end));
    }
  });
});

test('a run that asked for no time shows the limit that ended it', async () => {
  const { state, slurmIds } = await outOfTime.wait();
  expect(state).toBe('timeout');
  const shown = await lab.sh(`scontrol show job ${slurmIds[0]}`);
  const minutes = Number(/TimeLimit=00:(\d+):00/.exec(shown.stdout)[1]);
  const page = await openRun(outOfTime);
  await shows(page.getByLabel('Why'), 'It reached its time limit');
  expect(await page.getByLabel('Usage').locator('header').textContent()).toContain(` of ${minutes}m`);
});
