import type { RunStatus } from '../../../state/types.js';
import type { Problem } from '../../api-types.js';

export type Query = Record<string, string | number | string[] | undefined>;
export type RunKey = Pick<RunStatus, 'cluster' | 'id'>;

export const token = new URLSearchParams(location.search).get('token') ?? '';

const SERVER_STOPPED: Problem = {
  code: 'closed',
  message: 'The dashboard does not answer.',
  hint: 'If it has stopped, run `sortie dashboard` and open the new URL. Your runs carry on.',
};

/** Resolves to the body, and rejects with a Problem. */
export async function request(path: string, options: RequestInit = {}): Promise<string> {
  const stopped = () => Promise.reject(SERVER_STOPPED);
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(stopped);
  const body = await response.text().catch(stopped);
  if (response.ok) return body;
  // An error that is not JSON means that another dashboard, with another token, has taken the port.
  throw response.headers.get('Content-Type')?.includes('json') ? JSON.parse(body).error : SERVER_STOPPED;
}

export function queryText(query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [value].flat().map((item) => [name, `${item}`]),
  );
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

export const runPath = ({ cluster, id }: RunKey, part = '', query: Query = {}): string =>
  `runs/${encodeURIComponent(cluster)}/${encodeURIComponent(id)}${part && `/${part}`}${queryText(query)}`;

export const keyOf = ({ cluster, id }: RunKey): string => `${cluster}/${id}`;

export function parseKey(key: string): RunKey {
  const slash = key.lastIndexOf('/');
  return { cluster: key.slice(0, Math.max(0, slash)), id: key.slice(slash + 1) };
}
