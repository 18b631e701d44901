import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { ClusterSet } from '../api/cluster-set.js';
import { SortieError } from '../core/errors.js';
import { ClusterView } from './cluster-view.js';
import { KnownRuns } from './known-runs.js';
import { makeRoutes } from './routes.js';

interface DashboardOptions {
  /** The default is any free one. */
  port?: number;
  /** Says which clusters to show. The dashboard opens sessions of its own, which never prompt. */
  clusters: ClusterSet;
  onNote?: (text: string) => void;
}

interface Dashboard {
  /** It holds the token. */
  url: string;
  close(): Promise<void>;
}

/** Serves the page on the loopback address. Clusters are polled only while a page is open. */
export async function startDashboard({ port = 0, clusters, onNote }: DashboardOptions): Promise<Dashboard> {
  const knownRuns = new KnownRuns();
  const views = (await clusters.names()).map((name) => new ClusterView(name, clusters, knownRuns, onNote));
  // A cluster with bad settings is shown as a problem on the page, unless there is no other.
  const located = await Promise.allSettled(views.map((view) => view.connection.locate()));
  if (located.every((each) => each.status === 'rejected')) throw located[0]?.reason;

  const token = randomBytes(24).toString('base64url');
  const routes = await makeRoutes({ token, views, knownRuns });
  const server = createServer(getRequestListener(routes.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === 'EADDRINUSE' ? 'another program has it' : cause.message;
    throw new SortieError('usage', `Cannot listen on port ${port}: ${why}.`, {
      hint: 'Choose another, or leave --port out to get a free one.',
      cause,
    });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await Promise.all(views.map((view) => view.close()));
    },
  };
}
