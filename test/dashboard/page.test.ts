import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sharedCluster, type TestCluster } from '../support/cluster.js';
import { newUser, type User } from '../support/user.js';
import { startBrowser } from './browser.js';
import { button, fitsWidth, logOf, narrow, openPage, shows, stateIs } from './page.js';
import { serve } from './serve.js';

let lab: TestCluster;
let browser: Browser;
let user: User;
let dashboard: Awaited<ReturnType<typeof serve>>;
const complaints: string[] = [];

beforeAll(async () => {
  [lab, browser] = await Promise.all([sharedCluster(), startBrowser()]);
  user = await newUser(lab);
  dashboard = await serve(user);
});

afterAll(() => expect(complaints).toEqual([]));

const open = (query = {}, options = {}) => openPage(browser, dashboard.url, { query, options, complaints });

async function submit(job: { name: string; [key: string]: unknown }, command = ['run']) {
  const file = `${crypto.randomUUID()}.json`;
  user.write({ [file]: JSON.stringify({ workdir: false, memory: '100M', ...job }) });
  return user.json([...command, file, '-d']);
}

test('a run appears, starts, logs in colour, and is cancelled and retried from the page', async () => {
  const name = '<img src=x onerror=alert(1)>';
  const page = await open({ q: 'onerror' });
  await shows(page.locator('.empty'), /No runs yet|No run matches/);
  const run = await submit({
    name,
    sbatch: { hold: true },
    run: `printf '<i>attempt %s</i> \\e[32mgreen\\e[0m\\nbar 10%%' "$SORTIE_ATTEMPT"
      until [ -e go ]; do sleep 0.2; done; printf '\\rbar 99%%\\n'; sleep 600`,
  });
  const row = page.locator('.rows a');
  await shows(row, 'pending');
  expect(await row.locator('strong').textContent()).toBe(name);
  await row.click();
  await shows(page.getByLabel('Why'), /held/i);
  await lab.sh(`scontrol release ${run.slurmIds[0]}`);
  await stateIs(page, 'running');
  await shows(logOf(page), /<i>attempt 1<\/i> green.*bar 10%/);
  expect(await logOf(page).locator('.xterm-fg-2').textContent()).toBe('green');
  expect(await page.locator('img, i').count()).toBe(0);
  await lab.sh(`touch ${run.directory}/go`);
  await shows(logOf(page), 'bar 99%');
  expect(await logOf(page).textContent()).not.toContain('10%');
  await page.getByRole('img', { name: 'Memory over time' }).waitFor();
  expect(await page.getByLabel('Job as submitted').textContent()).toContain('memory: 100M');

  await button(page, 'Cancel').click();
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(await user.json(['status', run.id])).toMatchObject([{ state: 'running', reason: null }]);
  await button(page, 'Cancel').click();
  await button(page, 'Cancel run').click();
  await stateIs(page, 'cancelled');

  await button(page, 'Retry').click();
  await button(page, 'Retry run').click();
  await stateIs(page, 'pending');
  await lab.sh(`scontrol release ${(await user.json(['status', run.id]))[0].slurmIds[0]}`);
  await shows(logOf(page), 'attempt 2');
  await shows(page.getByLabel('Attempts'), /Attempt 1.*Attempt 2/);
  await page.getByRole('combobox', { name: 'Attempt' }).selectOption('1');
  await shows(logOf(page), 'attempt 1');
});

test('a sweep has a grid, sortable results, a plot and a log for each task', async () => {
  const run = await submit({
    name: 'search',
    sweep: { width: [2, 10, 9, 4] },
    run: 'echo "width is $width"; [ $width != 4 ]; echo "{\\"area\\": $((width * width))}" >"$SORTIE_RESULT"',
  });
  await user.sortie(['wait', run.id]);
  const page = await open({ on: 'lab', run: run.id }, narrow);
  await button(page, 'Task 3: failed').waitFor();
  await shows(logOf(page), 'width is 4');
  await button(page, 'Task 3: failed').press('ArrowLeft');
  await shows(logOf(page), 'width is 9');

  const areas = () => page.locator('td.result').allTextContents();
  await button(page, 'area').click();
  await expect.poll(areas, { timeout: 60_000 }).toEqual(['4', '81', '100', '']);
  await button(page, 'area').click();
  await page.reload();
  await page.getByRole('img', { name: 'area against width' }).waitFor();
  expect(await areas()).toEqual(['100', '81', '4', '']);
  const points = await page.locator('.result-plot circle').all();
  const [two, ten, nine] = await Promise.all(points.map((point) => point.boundingBox()));
  expect([two.x < nine.x, nine.x < ten.x, two.y > nine.y, nine.y > ten.y]).toEqual([true, true, true, true]);
  expect(await fitsWidth(page)).toBe(true);
});

test("a pipeline's jobs are in order and lead to their own pages", async () => {
  const jobs = { last: { after: ['first'], run: 'true' }, first: { run: 'no-such-program' } };
  const run = await submit({ name: 'steps', jobs });
  const page = await open({ on: 'lab', run: run.id });
  await shows(page.locator('.steps a'), /^first.*failed/);
  expect(await page.locator('.steps li strong').allTextContents()).toEqual(['first', 'last']);
  await page.locator('.steps a').first().click();
  await shows(page.getByLabel('Why'), /code 127.*command not found/);
});

test('an allocation shows its groups and is released', async () => {
  const run = await submit({ name: 'dev', groups: { workers: { nodes: 2, run: 'sleep 600' } } }, ['up', 'dev']);
  const page = await open({ on: 'lab', run: run.id });
  await shows(page.getByLabel('Groups', { exact: true }), /workers.pu0\d.*pu0\d/);
  await button(page, 'Release').click();
  await button(page, 'Release nodes').click();
  await shows(page.getByLabel('Why'), 'You released it.');
  expect(await user.json(['status', run.id])).toMatchObject([{ done: true }]);
});

test('a long list is searched and walked by keyboard, with its filters in the URL', async () => {
  const run = await submit({ name: 'old', experiment: 'history', run: 'true' });
  await user.sortie(['wait', run.id]);
  const copies = await lab.sh(`cd ${run.directory}/../.. && for n in {100..399}; do
    cp -r ${run.id} old-aaa$n; done; for n in {100..399}; do
    grep -rl ${run.id} old-aaa$n | xargs sed -i s/${run.id}/old-aaa$n/g; done`);
  expect(copies.stderr).toBe('');
  // The history is read when a dashboard starts.
  dashboard = await serve(user);
  const page = await open({}, narrow);
  await page.getByLabel('Experiment').selectOption('history');
  await shows(page.getByRole('status'), /^301 runs$/);
  expect(await page.locator('.rows li').count()).toBeLessThan(50);
  await page.evaluate('scrollTo(0, document.body.scrollHeight)');
  await page.locator('.rows li[aria-posinset="301"]').waitFor();
  expect(await fitsWidth(page)).toBe(true);

  await page.getByLabel('Experiment').blur();
  await page.keyboard.type('/AAA25');
  await page.getByRole('button', { name: /^completed/i }).click();
  await page.reload();
  await shows(page.getByRole('status'), /^10 runs$/);
  expect(Object.fromEntries(new URL(page.url()).searchParams)).toMatchObject({ q: 'AAA25', state: 'completed' });
  const second = await page.locator('.rows small').nth(1).textContent();
  for (const key of ['j', 'j', 'j', 'k', 'Enter']) await page.keyboard.press(key);
  await shows(page.locator('.run-head'), second.split(' ')[0]);
  await page.keyboard.press('Escape');
  await shows(page.getByRole('status'), /^10 runs$/);
});

test('it shows free GPUs, keeps the chosen theme, and says when the dashboard has stopped', async () => {
  const page = await open({ view: 'clusters' }, { ...narrow, colorScheme: 'dark' });
  await shows(page.locator('.totals li'), /Free a100 GPUs\d of 6/);
  expect(await page.locator('.nodes tbody tr').count()).toBe(4);
  expect(await fitsWidth(page)).toBe(true);
  const background = () => page.evaluate('getComputedStyle(document.querySelector("header")).backgroundColor');
  expect(await background()).not.toBe('rgb(255, 255, 255)');
  await button(page, 'Switch to the light theme').click();
  await page.reload();
  await page.locator('.totals').waitFor();
  expect(await background()).toBe('rgb(255, 255, 255)');

  dashboard.command.kill('SIGINT');
  expect((await dashboard.command.ended).code).toBe(0);
  await shows(page.getByRole('alert'), 'Disconnected');
  expect(await page.locator('.nodes tbody tr').count()).toBe(4);
});
