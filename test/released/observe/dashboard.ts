// The dashboard's routes: the status, the content type and the JSON fields of each answer.
import { serve } from '../../dashboard/serve.js';
import { sharedCluster } from '../../support/cluster.js';
import { newUser, until } from '../../support/user.js';
import { cliOf } from '../releases.js';
import { fieldsOf } from './fields.js';

export async function observeDashboard(build: string) {
  const user = await newUser(await sharedCluster(), { cli: cliOf(build) });
  const untilSampled = 'until grep -qs . ../attempt.*/usage.*; do sleep 0.2; done';
  const work = `echo "task $n"; echo '{"loss": 1}' > $SORTIE_RESULT; ${untilSampled}; [ $n = 1 ]`;
  const [sweep, allocation] = await Promise.all([
    user.json(['run', '--sweep', 'n=1,2', '--', 'sh', '-c', work]),
    user.json(['up', 'dev', '--detach', '--sbatch', 'hold']),
  ]);
  const held = await user.json(['run', '--detach', '--sbatch', 'hold', '--', 'true']);
  const { url, token, api } = await serve(user);
  const facts: string[] = [];

  const request = (method: string, path: string, headers = { Authorization: `Bearer ${token}` }) =>
    until(async () => {
      const response = await fetch(url.origin + path, { method, headers });
      // 504 means that the cluster has not answered yet.
      return response.status !== 504 && response;
    }, path);
  const see = async (route: string, { id = sweep.id, describe = fieldsOf } = {}) => {
    const [method, path] = route.split(' ');
    const response = await request(method, path.replace(':cluster', 'lab').replace(':id', id));
    const type = response.headers.get('content-type').split(';')[0];
    facts.push(`${route} answers ${response.status} ${type}`);
    if (type === 'application/json') facts.push(...describe(route, await response.json()));
  };
  // What a run looks like just after an action depends on timing.
  const afterAction = (route, { id, state, done, error }) => fieldsOf(route, error ? { error } : { id, state, done });
  const onlyTheSweep = (route, answer) =>
    fieldsOf(route, { ...answer, runs: answer.runs.filter(({ id }) => id === sweep.id) });

  for (const path of ['/', '/app.js', '/app.css']) await see(`GET ${path}`);
  facts.push(`GET /?token=TOKEN answers ${(await request('GET', `/?token=${token}`, {})).status}`);
  facts.push(`GET / without the token answers ${(await request('GET', '/', {})).status}`);

  await until(async () => (await api('runs')).runs.some(({ id }) => id === sweep.id), 'the list of runs');
  await see('GET /api/runs', { describe: onlyTheSweep });
  const { cursor } = await api('runs');
  facts.push(`GET /api/runs?after=CURSOR has reset ${(await api(`runs?after=${cursor}`)).reset}`);

  const run = '/api/runs/:cluster/:id';
  await see(`GET ${run}`);
  await see(`GET ${run}/samples?task=0`);
  await see(`GET ${run}/results`);
  await see(`GET ${run}/log`);
  await see('GET /api/inventory/:cluster');
  for (const name of ['task', 'rank', 'attempt']) await see(`GET ${run}/log?${name}=text`);
  await see('GET /api/runs/:cluster/nothing-abcdef');
  await see('GET /api/inventory/nowhere');

  const logOfTask = `runs/lab/${sweep.id}/log?task=1`;
  const log = await until(async () => {
    const piece = await api(logOfTask);
    return piece.ended && piece;
  }, 'the whole log');
  facts.push(`GET ${run}/log?task=1 has the text ${JSON.stringify(log.text)}`);
  const rest = await api(`${logOfTask}&after=${log.cursor}`);
  facts.push(`GET ${run}/log?after=CURSOR has the text ${JSON.stringify(rest.text)}`);

  await see(`POST ${run}/cancel`, { id: held.id, describe: afterAction });
  await see(`POST ${run}/release`, { id: allocation.id, describe: afterAction });
  await see(`POST ${run}/retry`, { describe: afterAction });
  return facts;
}
