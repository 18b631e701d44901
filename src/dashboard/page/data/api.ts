import type { RunStatus } from '../../../client/types.js';
import type { Problem } from '../../protocol.js';

export type Query = Record<string, string | number | undefined>;
export type RunKey = Pick<RunStatus, 'cluster' | 'id'>;

export const token = new URLSearchParams(location.search).get('token') ?? '';

const STOPPED: Problem = {
  code: 'closed',
  message: 'The dashboard does not answer.',
  hint: 'If it has stopped, run `sortie dashboard` and open the new URL. Your runs carry on.',
};

/** Resolves to the body, and rejects with a Problem. */
export async function request(path: string, options: RequestInit = {}): Promise<string> {
  const stopped = () => Promise.reject(STOPPED);
  const response = await fetch(`api/${path}`, { ...options, headers: { Authorization: `Bearer ${token}` } }).catch(
    stopped,
  );
  const body = await response.text().catch(stopped);
  if (response.ok) return body;
  // Another dashboard, with another token, may have taken the port.
  throw response.headers.get('Content-Type')?.includes('json') ? JSON.parse(body).error : STOPPED;
}

export function queryText(query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [[name, `${value}`]],
  );
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

export const runPath = ({ cluster, id }: RunKey, part = '', query: Query = {}): string =>
  `runs/${encodeURIComponent(cluster)}/${encodeURIComponent(id)}${part && `/${part}`}${queryText(query)}`;
