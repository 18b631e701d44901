import { expect, test } from 'vitest';
import { startBrowser } from '../dashboard/browser.js';
import { serve } from '../dashboard/serve.js';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const [lab, browser] = await Promise.all([sharedCluster(), startBrowser()]);

test('the dashboard extends a sweep, and prunes and retries its tasks', async () => {
  const user = await newUser(lab);
  const { api, url } = await serve(user);
  const { id } = await user.json(['run', '--sweep', 'n=a,bad', '--task-id', 'n', '--', 'test', '{n}', '!=', 'bad']);
  const path = `runs/lab/${id}`;
  for (const query of [
    'cancel?prune=true',
    'retry?prune=1',
    'extend?task=0',
    'cancel?task=z',
    'cancel?task=0&prune=no',
  ]) {
    expect(await api(`${path}/${query}`, 'POST')).toMatchObject({ error: { code: 'usage' } });
  }

  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const confirm = (name: string) => page.getByRole('dialog').getByRole('button', { name }).click();
  await page.goto(`${url}&${new URLSearchParams({ on: 'lab', run: id, task: 'bad' })}`);
  await button('Prune task').click();
  await confirm('Prune task');
  await button('Task 1 (bad): pruned').waitFor();
  await button('Extend').click();
  await page.getByLabel('New values').fill('n=a');
  await confirm('Extend sweep');
  await page.getByText('has all these rows already').waitFor();
  await page.getByLabel('New values').fill('n=a,c\n');
  await confirm('Extend sweep');
  await button('Task 2 (c): completed').click();
  await button('Retry task').click();
  await confirm('Retry task');
  await page.getByRole('dialog').waitFor({ state: 'detached' });

  expect(await api(`${path}/retry?task=a`, 'POST')).toMatchObject({ attempt: 4 });
  expect(await user.sortie(['wait', id])).toMatchObject({ code: 0 });
  expect((await user.json(['status', id]))[0].tasks).toMatchObject([
    { id: 'a', attempt: 2 },
    { id: 'bad', attempt: 1, pruned: true },
    { id: 'c', attempt: 2 },
  ]);
});
