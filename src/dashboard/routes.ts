import { readFile } from 'node:fs/promises';
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { timeout } from 'hono/timeout';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type ErrorCode, SortieError } from '../core/errors.js';
import type { TaskRef } from '../runs/types.js';
import { jobFromFlags } from '../spec/flags.js';
import { accessControl } from './access-control.js';
import type { Action, Problem, RunChanges } from './api-types.js';
import type { ActionParameters, ClusterView } from './cluster-view.js';
import type { KnownRuns } from './known-runs.js';
import { problemOf } from './problem.js';

const RUN = '/api/runs/:cluster/:id';
const STATUS_CODES: Partial<Record<ErrorCode, ContentfulStatusCode>> = {
  usage: 400,
  invalid_job: 400,
  not_found: 404,
  unknown_cluster: 404,
  refused: 409,
  conflict: 409,
  ended: 409,
  internal: 500,
  timeout: 504,
};
const RESPONSE_TIMEOUT_MS = 2000;
const STILL_WAITING: Problem = { code: 'timeout', message: 'The cluster has not answered yet.', hint: 'Ask again.' };

interface RouteOptions {
  token: string;
  views: ClusterView[];
  knownRuns: KnownRuns;
}

/** No route streams or waits long, because all tabs of a browser together get only six connections to a host. */
export async function makeRoutes({ token, views, knownRuns }: RouteOptions) {
  const [html, script, style] = await Promise.all([pageFile('index.html'), pageFile('app.js'), pageFile('app.css')]);
  const viewOf = (context: Context, name = context.req.param('cluster')) => {
    const view = views.find((each) => each.name === name);
    if (view) return view;
    throw new SortieError('unknown_cluster', `This dashboard shows no cluster named ${name}.`, {
      hint: `It shows ${views.map((each) => each.name).join(', ')}.`,
    });
  };

  return new Hono()
    .use(accessControl(token))
    .get(
      '/api/*',
      timeout(RESPONSE_TIMEOUT_MS, () => new HTTPException(504)),
    )
    .get('/', (c) => c.html(html.replaceAll('TOKEN', token)))
    .get('/app.js', (c) => c.body(script, 200, { 'Content-Type': 'text/javascript; charset=utf-8' }))
    .get('/app.css', (c) => c.body(style, 200, { 'Content-Type': 'text/css; charset=utf-8' }))
    .get('/api/runs', (c) => {
      for (const view of views) view.poller.refresh();
      if (booleanParameter(c, 'failures')) for (const view of views) view.failures.refresh();
      const clusters = views.map((view) => ({ ...view.poller.health, readingFailures: view.failures.isReading }));
      return c.json({ ...knownRuns.changesAfter(c.req.query('after')), clusters } satisfies RunChanges);
    })
    .get(RUN, async (c) => c.json(await viewOf(c).status(c.req.param('id'))))
    .get(`${RUN}/samples`, async (c) => c.json(await viewOf(c).samples(c.req.param('id'), oneTask(c))))
    .get(`${RUN}/results`, async (c) => c.json(await viewOf(c).results(c.req.param('id'))))
    .get(`${RUN}/dependents`, async (c) => c.json(await viewOf(c).dependents(c.req.param('id'), actionParameters(c))))
    .get(`${RUN}/size`, async (c) => c.json(await viewOf(c).sizeOfRun(c.req.param('id'))))
    .get(`${RUN}/diff/:otherCluster/:otherId`, async (c) => {
      const { id, otherCluster, otherId } = c.req.param();
      return c.json(await viewOf(c).diff(id, viewOf(c, otherCluster), otherId));
    })
    .get(`${RUN}/log`, async (c) => {
      const [rank, attempt] = ['rank', 'attempt'].map((name) => numberParameter(c, name));
      const selection = { task: oneTask(c), rank, attempt, group: c.req.query('group') };
      return c.json(await viewOf(c).log(c.req.param('id'), selection, c.req.query('after')));
    })
    .post(`${RUN}/:action{(?:cancel|retry|extend|release)}`, async (c) =>
      c.json(await viewOf(c).act(c.req.param('id'), c.req.param('action') as Action, actionParameters(c))),
    )
    .get('/api/inventory/:cluster', async (c) => c.json(await viewOf(c).inventory()))
    .get('/api/sizes/:cluster', async (c) => c.json(await viewOf(c).sizesInStore()))
    .onError((thrown, c) => {
      const error = thrown instanceof HTTPException ? STILL_WAITING : problemOf(thrown);
      return c.json({ error }, STATUS_CODES[error.code] ?? 502);
    });
}

/** The build puts the page beside the bundle. */
const pageFile = (name: string) => readFile(new URL(`dashboard/${name}`, import.meta.url), 'utf8');

/** A plain number is always a task's number, since that is what the page sends. Other text is as for `--task`. */
const taskRef = (text: string): TaskRef => (/^\d{1,9}$/.test(text) ? Number(text) : text);

function oneTask(context: Context): TaskRef | undefined {
  const text = context.req.query('task');
  return text === undefined ? undefined : taskRef(text);
}

function actionParameters(context: Context): ActionParameters {
  return {
    task: context.req.queries('task')?.map(taskRef),
    prune: booleanParameter(context, 'prune'),
    children: booleanParameter(context, 'children'),
    sweep: jobFromFlags({ sweep: context.req.queries('sweep') }).sweep,
  };
}

function booleanParameter(context: Context, name: string): boolean | undefined {
  const text = context.req.query(name);
  if (text === undefined) return undefined;
  if (/^(1|true|0|false|)$/.test(text)) return !/0|false/.test(text);
  throw new SortieError('usage', `${name}: ${JSON.stringify(text)} is not true or false.`, {
    hint: `Write ${name}=true.`,
  });
}

function numberParameter(context: Context, name: string): number | undefined {
  const text = context.req.query(name);
  if (text === undefined) return undefined;
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new SortieError('usage', `${name}: ${JSON.stringify(text)} is not a whole number.`, {
    hint: `Write it like ${name}=3.`,
  });
}
